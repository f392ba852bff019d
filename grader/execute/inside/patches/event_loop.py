"""One event loop for the whole notebook, as in a kernel, so that a task made in one cell can be awaited in the next.

Unlike a kernel's, it runs only in cells that await and between cells, so `asyncio.run` works too.
"""

import asyncio
import sys
from typing import Any

TURNS = 100  # of the loop between two cells: enough for tasks that wait for no clock

real_running_loop = asyncio.get_running_loop


def install(shell: Any) -> None:
    notebook = NotebookLoop(shell.user_ns)
    vars(asyncio).update(create_task=notebook.create_task, get_running_loop=notebook.get_running_loop)
    shell.loop_runner = notebook.run
    shell.events.register("pre_run_cell", notebook.before_cell)
    shell.events.register("post_run_cell", notebook.after_cell)


class NotebookLoop:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.loop: asyncio.AbstractEventLoop | None = None  # made on demand, as most notebooks need none

    def _open(self) -> asyncio.AbstractEventLoop:
        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)  # `asyncio.run` unsets it
        return self.loop

    def _current(self) -> asyncio.AbstractEventLoop:
        try:
            return real_running_loop()
        except RuntimeError:
            return self._open()

    def run(self, cell: Any) -> Any:
        return self._open().run_until_complete(cell)

    def create_task(self, coro: Any, **options: Any) -> Any:
        return self._current().create_task(coro, **options)

    def get_running_loop(self) -> asyncio.AbstractEventLoop:
        is_notebook = sys._getframe(1).f_globals is self.namespace  # a library must be told the truth
        return self._current() if is_notebook else real_running_loop()

    def before_cell(self, info: Any) -> None:
        if self.loop or "asyncio" in info.raw_cell:
            self._open()

    def after_cell(self, result: object) -> None:
        loop = self.loop
        for _ in range(TURNS):
            if loop is None or loop.is_closed() or loop.is_running() or not asyncio.all_tasks(loop):
                break
            loop.call_soon(loop.stop)
            loop.run_forever()
