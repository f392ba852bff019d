"""One event loop for the whole notebook, as in a kernel, so that a task made in one cell can be awaited in the next.

Unlike a kernel's, it runs only in cells that await and between cells, so `asyncio.run` works too.
"""

import asyncio
import sys
from typing import Any

TURNS = 100  # of the loop between two cells: enough for tasks that wait for no clock

real_running_loop = asyncio.get_running_loop


def install(shell: Any) -> None:
    loop = asyncio.new_event_loop()

    def current_loop() -> asyncio.AbstractEventLoop:
        try:
            return real_running_loop()
        except RuntimeError:
            return loop

    def create_task(coro: Any, **options: Any) -> Any:
        return current_loop().create_task(coro, **options)

    def get_running_loop() -> asyncio.AbstractEventLoop:
        is_notebook = sys._getframe(1).f_globals is shell.user_ns  # a library must be told the truth
        return current_loop() if is_notebook else real_running_loop()

    def before_cell(*_: object) -> None:
        nonlocal loop
        if loop.is_closed():
            loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)  # `asyncio.run` unsets it

    def after_cell(*_: object) -> None:
        for _turn in range(TURNS):
            if loop.is_closed() or loop.is_running() or not asyncio.all_tasks(loop):
                break
            loop.call_soon(loop.stop)
            loop.run_forever()

    vars(asyncio).update(create_task=create_task, get_running_loop=get_running_loop)
    shell.loop_runner = lambda cell: loop.run_until_complete(cell)
    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)
