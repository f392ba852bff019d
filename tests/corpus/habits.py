"""Cells that work on Colab or a laptop, and so must work here. Each prints 9."""

WORKING = {
    "tqdm.notebook": [
        "from tqdm.notebook import tqdm, trange\nprint(sum(tqdm([2, 4], desc='a')) + sum(trange(3, leave=False)))"
    ],
    "tqdm.auto": [
        "from tqdm.auto import tqdm\nwith tqdm(total=9) as bar:\n    bar.update(9); bar.set_postfix(a=1)\nprint(bar.n)"
    ],
    "a task awaited later": ["import asyncio\ntask = asyncio.create_task(asyncio.sleep(0.01, 9))", "print(await task)"],
    "a task that ends between cells": [
        "import asyncio\ntask = asyncio.get_running_loop().create_task(asyncio.sleep(0, 9))",
        "print(task.result())",
    ],
    "asyncio.run among tasks": [
        "import asyncio\nfour = asyncio.run(asyncio.sleep(0, 4))",
        "both = asyncio.gather(asyncio.sleep(0.01, four), asyncio.sleep(0, 5))",
        "print(sum(await both))",
    ],
    "Colab's page": [
        "from google.colab import output, widgets, files, data_table\nfrom google.colab.patches import cv2_imshow",
        "output.no_vertical_scroll(); files.upload_file('a.txt'); data_table.DataTable.max_columns = 5",
        "import google.colab.sheets\nwith output.use_tags('a'), widgets.TabBar(['a']).output_to(0):\n"
        "    print(data_table.DataTable(9, include_index=False))",
    ],
    "Colab's errors": [
        "from google.colab import output, userdata\ntry:\n    with output.temporary(): 1 / 0\n"
        "except userdata.SecretNotFoundError: pass\nexcept ZeroDivisionError: print(9)"
    ],
    "a command's output": ['lines = !echo 9\ntext = f"{lines=!r}"\nprint(*lines)'],
    "Colab's magics": [
        "%tensorflow_version 2.x\n%load_ext google.colab.data_table\n%unload_ext google.colab.data_table",
        "%load_ext tensorboard\n%tensorboard --logdir logs",
        "%%shell\nn=9\necho ${n}",
    ],
}
