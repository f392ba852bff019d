"""An assignment's settings that `grade import` and `grade review` write, and that the instructor may edit."""

from pathlib import Path
from typing import Annotated

import msgspec

from grader import files
from grader.errors import GradeError

SETTINGS = "settings.json"


class Settings(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None  # seconds for each cell
    students_edit: list[str] = []  # given files of which the student's version runs


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Settings) if path.exists() else Settings()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise GradeError(f"{path}: {error}") from None


def as_text(settings: Settings) -> bytes:
    return msgspec.json.format(msgspec.json.encode(settings)) + b"\n"


def write_settings(folder: Path, settings: Settings) -> None:
    files.replace(folder / SETTINGS, as_text(settings))
