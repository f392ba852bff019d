"""Importing this makes tqdm's notebook bar count without widgets. It shows nothing, as a widget saves no text."""

import io
from typing import Any

import tqdm.autonotebook
import tqdm.notebook
import tqdm.std


class Unseen(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


class Bar(tqdm.std.tqdm):  # type: ignore[misc]
    def __init__(self, *arguments: Any, display: bool = True, **options: Any) -> None:
        super().__init__(*arguments, **(options | {"file": Unseen()}))


vars(tqdm.notebook).update(tqdm=Bar, tqdm_notebook=Bar)
vars(tqdm.autonotebook).update(tqdm=Bar, trange=tqdm.notebook.trange)  # `tqdm.auto` builds on it
