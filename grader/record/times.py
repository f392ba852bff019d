"""Reading times as people and other tools write them, and spelling them for the record."""

import functools
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dateparser.date import DateData

# Hours from UTC. CST, IST and BST each name several zones, so they are left to a person.
ZONES = {
    "UTC": 0,
    "GMT": 0,
    "JST": 9,
    "KST": 9,
    "HKT": 8,
    "SGT": 8,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}


def time_of(text: str) -> datetime:
    """A bare date means its end, and a time without a zone is this machine's."""
    whole = text.strip()
    if len(whole) <= len("2027-01-15"):
        whole += "T23:59:59"
    try:
        return datetime.fromisoformat(whole).astimezone()
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time such as 2027-01-15 23:59") from None


def with_zone(text: str) -> str:
    return time_of(text).isoformat("T", "seconds") if text else ""


def sortable_time(text: str) -> str:
    return time_of(text).astimezone(UTC).isoformat("T", "seconds") if text else ""


def time_now() -> str:
    return datetime.now().astimezone().isoformat("T", "seconds")


def written_time(text: str) -> str:
    """Of a date with its month in words or its year first, in any language. Empty if it cannot be read."""
    time = _parser()(re.sub(r"[(（].*?[)）]", " ", text)).date_obj  # Japanese puts the weekday in brackets
    return with_zone(time.isoformat()) if time else ""


@functools.cache
def _parser() -> "Callable[[str], DateData]":
    from dateparser.date import DateDataParser

    parser = DateDataParser(settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})
    return functools.cache(parser.get_date_data)


def nbgrader_time(stamp: str) -> str:
    """From `timestamp.txt`, which holds a time such as `2027-01-15 14:59:00.1 UTC`. Without a zone it is in UTC."""
    text, _, zone = stamp.rpartition(" ")
    if not zone.isalpha():
        text, zone = stamp, "UTC"
    time = datetime.fromisoformat(text.strip())
    if time.tzinfo:
        return time.isoformat()
    if zone.upper() not in ZONES:
        raise ValueError(f"{zone} is not a known zone")
    return time.replace(tzinfo=timezone(timedelta(hours=ZONES[zone.upper()]))).isoformat()
