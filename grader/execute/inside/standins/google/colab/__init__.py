"""Stands in for Colab's own package. The assignment's data is all that Drive holds, and all that is uploaded."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from IPython.core.getipython import get_ipython


def _nothing(*_: object, **__: object) -> None:
    pass


def _mount(mountpoint: str, *_: object, **__: object) -> None:
    print(f"Mounted at {mountpoint}")


def _upload(*_: object, **__: object) -> dict[str, bytes]:
    """The files that the cell's saved output says were uploaded, or else all of them."""
    shell: Any = get_ipython()
    transcript = shell.job.transcripts.get(shell.channel.cell, "")
    names = [name for name in shell.job.uploads if f"Saving {name} to " in transcript] or shell.job.uploads
    return {name: Path("/content/drive", name).read_bytes() for name in names}


def _module(name: str, **members: Any) -> ModuleType:
    module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    vars(module).update(members)
    return module


drive = _module("drive", mount=_mount, flush_and_unmount=_nothing)
files = _module("files", upload=_upload, download=_nothing, view=_nothing)
auth = _module("auth", authenticate_user=_nothing)
output = _module("output", clear=_nothing, eval_js=_nothing, enable_custom_widget_manager=_nothing)
data_table = _module("data_table", enable_dataframe_formatter=_nothing, disable_dataframe_formatter=_nothing)
patches = _module("patches", cv2_imshow=_nothing)
runtime = _module("runtime", unassign=_nothing)
userdata = _module("userdata", get=lambda _: "")
