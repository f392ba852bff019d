"""What a notebook's declarations may import. They run in grade's own Python, which may lack the course's libraries."""

import importlib.util
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grader.execute.environments.requirements import packages_for_our_python
from grader.execute.host.cleanup import temporary_folder
from grader.files import write_tree


@dataclass(frozen=True)
class Libraries:
    course: Path
    python: str | None
    solved_modules: dict[str, bytes]

    def borrow(self, imported: Iterable[str]) -> None:
        """If we lack one of these, the notebooks' libraries can be imported from now on, after our own."""
        packages = {name.partition(".")[0] for name in imported}
        if any(name not in sys.modules and not importlib.util.find_spec(name) for name in packages):
            sys.path += [each for each in packages_for_our_python(self.course, self.python) if each not in sys.path]

    @contextmanager
    def beside(self, files: dict[str, bytes]) -> Iterator[None]:
        """In a folder with these files. Its modules are forgotten afterwards: another assignment may have namesakes."""
        with temporary_folder() as folder, chdir(folder):
            write_tree(folder, files | self.solved_modules)
            known = set(sys.modules)
            sys.path.insert(0, str(folder))
            try:
                yield
            finally:
                sys.path.remove(str(folder))
                own = {name.removesuffix(".py").partition("/")[0] for name in files if name.endswith(".py")}
                for name in sys.modules.keys() - known:
                    if name.partition(".")[0] in own:
                        del sys.modules[name]


class Seeds:
    """A declaration that draws random numbers must draw the same ones in the handout and in every grading."""

    def __init__(self) -> None:
        random.seed(0)
        np.random.seed(0)
        self.has_seeded_torch = False

    def keep_up(self) -> None:
        if not self.has_seeded_torch and (torch := sys.modules.get("torch")):
            torch.manual_seed(0)
            self.has_seeded_torch = True
