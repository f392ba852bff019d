"""A hand-in whose name, text and outputs all try to run a script or fetch something."""

import json

from corpus import notebook, save
from support import SWAPPED

HOSTILE = """<script>document.title = 'ran'</script><img src=x onerror="document.title = 'ran'">
<img src="http://mock.invalid/a.png"><a href="javascript:document.title = 'ran'">link</a>
<style>body { display: none }</style>
<iframe src="http://mock.invalid/"></iframe><meta http-equiv="refresh" content="0; url=http://mock.invalid/">
<svg xmlns="http://www.w3.org/2000/svg" onload="document.title = 'ran'"/></div></section><!-- notebook -->"""
NAME = "<img src=x onerror=document.title='ran'>"


def hand_in_hostile(folder):
    shows = f"""from IPython.display import *
text = {HOSTILE!r}
display(HTML(text), Markdown(text), Javascript("document.title = 'ran'"))
display(SVG(text[text.index('<svg'):].split('</div>')[0]))
print(text); raise ValueError(text)"""
    document = notebook([*SWAPPED, "import matplotlib.pyplot as plt\nplt.title('決定境界')", shows])
    private = save(folder / "private.png", [])
    prose = f"重み $w_1^2$\n\n![]({private}) ![](http://mock.invalid/b.png) $\\href{{javascript:a}}{{<b>}}$"
    document["cells"].append({"cell_type": "markdown", "source": f"{prose}\n\n{HOSTILE}"})
    save(folder / "in" / NAME / "chapter8.ipynb", []).write_text(json.dumps(document), encoding="utf-8")
