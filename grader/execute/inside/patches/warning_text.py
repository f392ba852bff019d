"""Warnings, which students see in their feedback, without this machine's paths."""

import os
import warnings
from pathlib import Path

from grader.execute.sandbox.paths import PACKAGE_FOLDERS

OURS = str(Path(__file__).parents[3]) + os.sep

real_format = warnings.formatwarning


def install() -> None:
    warnings.formatwarning = _format


def _format(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
) -> str:
    if filename.startswith(OURS):  # a patch stands between the notebook and the library, and took the blame
        return f"{category.__name__}: {message}\n"
    return real_format(message, category, filename, lineno, line).replace(filename, _short(filename), 1)


def _short(filename: str) -> str:
    parts = Path(filename).parts
    starts = [position + 1 for position, part in enumerate(parts) if part in PACKAGE_FOLDERS]
    return "/".join(parts[max(starts, default=-1) :])
