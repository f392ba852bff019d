"""The Python that notebooks run on, and its libraries."""

import json
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grader.errors import GradeError
from grader.execute.sandbox.paths import PACKAGE_FOLDERS, package_folders

RECORDED = frozenset({"python", "ipython", "matplotlib", "numpy", "pandas", "scikit_learn", "scipy", "sympy"})
NEVER = (sys.maxsize,)
# Each with its title, its oldest version, the first that is too new, and both in words.
SUPPORTED = {
    "python": ("Python", (3, 10), NEVER, "3.10 or later"),
    "ipython": ("IPython", (7, 34), (10,), "7.34 to 9"),
    "numpy": ("NumPy", (1, 26), NEVER, "1.26 or later"),
}
DESCRIBE = "import json, sys; print(json.dumps([sys.executable, '%d.%d.%d' % sys.version_info[:3], sys.path]))"
ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Environment:
    python: str
    installed: dict[str, str]  # every library's version, and Python's
    folders: list[str]  # that hold the libraries
    is_own: bool = False
    listed: frozenset[str] = frozenset()  # the libraries that the course names

    @property
    def versions(self) -> dict[str, str]:
        """Those worth recording with a grade."""
        return {name: version for name, version in self.installed.items() if name in RECORDED or name in self.listed}


@cache
def own_environment() -> Environment:
    folders = package_folders()
    return Environment(sys.executable, _installed(platform.python_version(), folders), folders, is_own=True)


def existing_environment(python: str, title: str) -> Environment:
    """`python` is a program or an environment's folder. Nothing in it is changed."""
    program = shutil.which(interpreter_in(Path(python)) if Path(python).is_dir() else python)
    if program is None:
        raise GradeError(f"There is no Python at {python}.")
    try:
        command = [str(Path(program).absolute()), "-E", "-s", "-B", "-c", DESCRIBE]
        done = subprocess.run(
            command,
            cwd=Path(sys.executable).anchor,  # `-c` imports from the working folder, which may hold students' files
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ANSWER_SECONDS,
            check=True,
        )
        executable, version, path = json.loads(done.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError, TypeError):
        raise GradeError(f"{python} does not run as a Python.") from None
    folders = [entry for entry in path if Path(entry).name in PACKAGE_FOLDERS]
    installed = _installed(version, folders)
    _check(installed, title)
    return Environment(executable, installed, folders)


def interpreter_in(folder: Path) -> str:
    places = [folder / name for name in ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")]
    return str(next(filter(Path.exists, places), places[0]))


def _installed(python_version: str, folders: list[str]) -> dict[str, str]:
    """From the names of the libraries' folders: opening each one's metadata takes far longer."""
    infos = (info for folder in reversed(folders) for info in sorted(Path(folder).glob("*.*-info")))
    names = (info.stem.lower().partition("-") for info in infos)
    return {"python": python_version} | {name: version for name, _, version in names}


def _check(installed: dict[str, str], title: str) -> None:
    for name, (library, oldest, too_new, wanted) in SUPPORTED.items():
        version = installed.get(name, "")
        numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
        if not oldest <= numbers < too_new:
            found = f"{library} {version}" if version else f"no {library}"
            raise GradeError(f"{title} has {found}. Notebooks need {library} {wanted}.")
