"""The environment that a course's `reference/requirements.txt` asks for: built once with uv, and cached."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import platformdirs
from filelock import FileLock
from uv import find_uv_bin

from grader import files
from grader.errors import GradeError
from grader.execute.environments.environment import Environment, existing_environment, interpreter_in, own_environment

REQUIREMENTS = "reference/requirements.txt"
NEEDED = ["ipython<10", "numpy", "ipykernel"]  # the list's own versions of these win; `verify` needs the last
PYTHON_LINE = re.compile(r"^#\s*python\W{0,4}(\d+\.\d+(?:\.\d+)?)\s*$", re.IGNORECASE | re.MULTILINE)
NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
# What these lines name could change while the list stays the same, and would not reach a cluster or Gradescope.
LOCAL = re.compile(r"-[rce]|--(requirement|constraint|editable)|[.~/\\]|[A-Za-z]:[\\/]|[^-].*(\bfile:|@\s*[.~/])")


def environment_for(course: Path, python: str | None) -> Environment:
    """The named Python, or else the course's libraries, or else our own."""
    if python:
        return existing_environment(python, python)
    if (course / REQUIREMENTS).exists():
        return built_environment(course / REQUIREMENTS)
    return own_environment()


def packages_for_our_python(course: Path, python: str | None) -> list[str]:
    """The folders of the notebooks' libraries. For another Python than ours, the course's list is built once more."""
    ours, environment = own_environment(), environment_for(course, python)
    if environment.installed["python"].split(".")[:2] == ours.installed["python"].split(".")[:2]:
        return environment.folders
    return built_environment(course / REQUIREMENTS, on_ours=True).folders if (course / REQUIREMENTS).exists() else []


def built_environment(requirements: Path, *, on_ours: bool = False) -> Environment:
    text = read_requirements(requirements)
    lines = [line for raw in text.splitlines() if (line := re.sub(r"(^|\s)#.*", "", raw).strip())]
    names = frozenset(re.sub(r"[-.]", "_", name[0].lower()) for line in lines if (name := NAME.match(line)))
    if local := next(filter(LOCAL.match, lines), None):
        raise GradeError(f"{REQUIREMENTS} must list packages, and not other files or folders: {local}")
    if "python" in names:
        raise GradeError(f"In {REQUIREMENTS}, ask for a Python in a comment line, such as: # python 3.13")
    asked = PYTHON_LINE.search(text)
    folder = _cached([*lines, *NEEDED], asked[1] if asked and not on_ours else None)
    return replace(existing_environment(str(folder), f"The environment of {REQUIREMENTS}"), listed=names)


def read_requirements(requirements: Path) -> str:
    content = requirements.read_bytes()
    is_utf_16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell writes `pip freeze >`
    return content.decode("utf-16" if is_utf_16 else "utf-8-sig", errors="replace")


def _cached(lines: list[str], version: str | None) -> Path:
    recipe = (lines, version or sys.version_info[:2], sys.platform, platform.machine())
    home = (
        platformdirs.user_cache_path("grade") / "environments" / hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    )
    if folder := _finished(home):
        return folder
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if folder := _finished(home):  # another run built it while we waited
            return folder
        for unfinished in home.glob("build-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(prefix="build-", dir=home))  # a new name, as a killed run's uv may still write
        _build(folder, lines, version)
        files.replace(home / "finished", folder.name.encode())
        return folder


def _finished(home: Path) -> Path | None:
    """The build that ran to its end, unless its Python has been removed since."""
    try:
        folder = home / (home / "finished").read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
    return folder if Path(interpreter_in(folder)).exists() else None


def _build(folder: Path, lines: list[str], version: str | None) -> None:
    print(f"Installing the libraries of {REQUIREMENTS}. This is done once.", file=sys.stderr)
    no_python = f"Python {version or platform.python_version()}, for {REQUIREMENTS}, was not found and not downloaded."
    _uv(["venv", "--no-project", "--python", version or sys.executable, str(folder)], folder.parent, no_python)
    (folder / "requirements.txt").write_text("\n".join(lines), encoding="utf-8")
    install = ["pip", "install", "--python", interpreter_in(folder), "--requirement", "requirements.txt"]
    install += ["--index-strategy", "unsafe-best-match"]  # as pip reads --extra-index-url, which PyTorch's needs
    install.append("--compile-bytecode")  # a notebook cannot save what it compiles
    _uv(install, folder, f"The libraries of {REQUIREMENTS} could not be installed.")


def _uv(arguments: list[str], folder: Path, fault: str) -> None:
    environment = dict(os.environ)
    if environment.get("UV_LINK_MODE") == "symlink":  # the sandbox cannot follow links into uv's cache
        environment["UV_LINK_MODE"] = "copy"
    pyenv = Path(environment.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    inactive = map(str, sorted(pyenv.glob("versions/*/bin")))  # uv sees only the one that pyenv has switched on
    environment["PATH"] = os.pathsep.join([*os.get_exec_path(), *inactive])
    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise GradeError(f"{fault} uv says:\n{done.stderr.decode(errors='replace').strip()[-2000:]}")
