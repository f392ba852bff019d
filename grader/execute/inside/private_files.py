"""The files of an assignment's private/, which are in the run's folder only while a test runs."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

from grader.files import path_in, write_tree


class PrivateFiles:
    def __init__(self, folder: Path, files: dict[str, bytes]) -> None:
        self.folder, self.files = folder, files
        self.paths = [str(path_in(folder, name)) for name in files]
        self.modules: dict[str, ModuleType] = {}  # that tests have imported from them

    @contextmanager
    def lent(self) -> Iterator[None]:
        """A file of the student's that has one of their names steps aside."""
        if not self.files:
            yield
            return
        aside = {path: f"{path}.{os.urandom(8).hex()}" for path in self.paths if os.path.lexists(path)}
        for path, elsewhere in aside.items():
            os.rename(path, elsewhere)
        keeps_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with suppress(OSError):  # the notebook has put a file where a folder belongs, and the test will say so
                write_tree(self.folder, self.files)
            importlib.invalidate_caches()
            sys.modules.update(self.modules)
            yield
        finally:
            sys.dont_write_bytecode = keeps_no_bytecode
            self._take_back()
            for path, elsewhere in aside.items():
                os.replace(elsewhere, path)

    def _take_back(self) -> None:
        for name, module in list(sys.modules.items()):
            if getattr(module, "__dict__", {}).get("__file__") in self.paths:
                self.modules[name] = sys.modules.pop(name)
        for path in self.paths:
            with suppress(OSError):  # the test has removed it
                os.unlink(path)
