"""Patching a library as it is imported, whether ahead of a run or by the notebook."""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def patch_with(library: str, *patches: str) -> None:
    """Import the modules `patches` right after `library`. They must be in this folder, which a notebook can read."""
    _finder.patches.setdefault(library, []).extend(patches)


class Finder:
    def __init__(self) -> None:
        self.patches: dict[str, list[str]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self.patches else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            package, _, attribute = name.rpartition(".")
            if package:  # Python does this only after we return, and a patch may need it
                setattr(sys.modules[package], attribute, module)
            for patch in self.patches[name]:
                importlib.import_module(patch)

        vars(spec.loader)["exec_module"] = execute_and_patch
        return spec


_finder = Finder()
sys.meta_path.insert(0, _finder)
