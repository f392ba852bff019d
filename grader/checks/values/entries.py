"""Single entries that are neither numbers nor text: what is missing, dates and durations."""

import datetime
import math
import re
from typing import Any

import numpy as np

MISSING = "\ue000"  # among text, what NaN is among numbers; a character that no script uses
TIME_MARK = "\u2009"  # ends a date or a duration. It is a space, so only a strict matcher tells them from text
TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
DURATION = re.compile(rf"(-?\d{{1,9}}) days (\d\d):(\d\d):(\d\d(?:\.\d{{6}})?){TIME_MARK}")


def is_a(value: object, *names: str) -> bool:
    """By the name of a class, so that its library need not be imported."""
    return any(kind.__name__ in names for kind in type(value).__mro__)


def is_missing(item: object) -> bool:
    if isinstance(item, (float, np.floating)):
        return math.isnan(item)
    if isinstance(item, (np.datetime64, np.timedelta64)):
        return bool(np.isnat(item))
    return item is None or type(item).__name__ in ("NAType", "NaTType", "MaskedConstant")


def is_time(item: object) -> bool:
    return isinstance(item, TIMES) or type(item).__name__ == "Period"


def is_wordlike(item: object) -> bool:
    """Whether it is held as text. A band of `pd.cut` is."""
    is_band = type(item).__name__ == "Interval" and type(item).__module__.startswith("pandas")
    return isinstance(item, str) or is_band or is_time(item)


def as_word(item: Any) -> str:
    if is_missing(item):
        return MISSING
    if is_time(item):
        return _spelt_time(item) + TIME_MARK
    return str.__str__(item) if isinstance(item, str) else str(item)


def _spelt_time(item: Any) -> str:
    """One spelling for each moment or length of time, to the microsecond, whatever its type and unit."""
    if isinstance(item, np.datetime64):
        item = item.astype("datetime64[us]").item()
    elif isinstance(item, np.timedelta64):
        item = item.astype("timedelta64[us]").item()
    elif type(item).__name__ == "Period" and (item.end_time - item.start_time).days < 1:
        item = item.start_time
    if isinstance(item, datetime.timedelta):
        minutes, seconds = divmod(item.seconds, 60)
        return f"{item.days} days {datetime.time(*divmod(minutes, 60), seconds, item.microseconds)}"
    if isinstance(item, datetime.datetime):
        return datetime.datetime.isoformat(item, " ").removesuffix(" 00:00:00")
    return str(item)


def seconds_in(word: str) -> float | None:
    """Of a duration, whose spelling does not sort as it does."""
    if not (parts := DURATION.fullmatch(word)):
        return None
    days, hours, minutes, seconds = map(float, parts.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def as_label(key: Any) -> str:
    """Keys that are equal in Python are spelt alike."""
    if isinstance(key, tuple):
        return f"({', '.join(map(as_label, key))})"
    if is_missing(key) or (isinstance(key, str) and key == MISSING):
        return "nan"
    if is_wordlike(key):
        return as_word(key).removesuffix(TIME_MARK)
    return str(int(key) if isinstance(key, (float, np.floating)) and key.is_integer() else key)
