"""Stands in for Colab's own package. The assignment's data is all that Drive holds, and all that is uploaded.

The rest of the package serves Colab's web page, so any other module or name exists and does nothing.
"""

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from IPython.core.getipython import get_ipython


class Nothing:
    """It can be called, entered and asked for any attribute."""

    def __call__(self, *_: object, **__: object) -> "Nothing":
        return self

    def __getattr__(self, name: str) -> Any:
        return _idle_member(name)

    def __enter__(self) -> "Nothing":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return ""

    def _ipython_display_(self) -> None:
        pass


@functools.cache
def _idle_member(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return type(name, (Exception,), {}) if name.endswith("Error") else Nothing()


def _mount(mountpoint: str, *_: object, **__: object) -> None:
    print(f"Mounted at {mountpoint}")


def _upload(*_: object, **__: object) -> dict[str, bytes]:
    """The files that the cell's saved output says were uploaded, or else all of them."""
    shell: Any = get_ipython()
    transcript = shell.transcript()
    names = [name for name in shell.job.uploads if f"Saving {name} to " in transcript] or shell.job.uploads
    return {name: Path("/content/drive", name).read_bytes() for name in names}


def _upload_file(filename: str) -> None:
    """Saves one upload under this name. Data that has the name is there already."""
    if not Path(filename).exists() and len(uploads := _upload()) == 1:
        Path(filename).write_bytes(*uploads.values())


def _data_table(data: Any, *_: object, **__: object) -> Any:
    return data


vars(_data_table).update(formatter=Nothing(), max_rows=20_000, max_columns=20)

WORKING: dict[str, dict[str, Any]] = {
    "drive": {"mount": _mount},
    "files": {"upload": _upload, "upload_file": _upload_file},
    "data_table": {"DataTable": _data_table},
    "userdata": {"get": lambda _: ""},
}


class Modules:
    """Finds and makes every module below this one."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.startswith(f"{__name__}.") else None

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        working = WORKING.get(module.__name__.removeprefix(f"{__name__}."), {})
        vars(module).update(working, __getattr__=_idle_member)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")


sys.meta_path.append(Modules())
