"""Parse a date and time in any of the formats that trading platforms and spreadsheets use."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from fieldlift.errors import InputError

MONTHS = "january february march april may june july august september october november december"
MONTH = {name[:n]: i for i, name in enumerate(MONTHS.split(), 1) for n in (3, 4, 9)}
OFFSET = re.compile(r"z|(?:utc|gmt)|(?:utc|gmt)? ?([+-]) ?(\d{1,2})(?::?([0-5]\d))?", re.IGNORECASE)
TIME = r"(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?|(\d\d)(\d\d)(\d\d)|(\d{1,2})(?= ?[ap])"
DAY = (
    r"\d{1,4}[-./] ?\d{1,2}[-./] ?\d{1,4}\.?|\d{8}|\d{1,4}(?:st|nd|rd|th)?[-./ ]+[a-z]{3,9}[-./, ]+\d{1,4}|"
    r"[a-z]{3,9}[-./ ]+\d{1,2}(?:st|nd|rd|th)?[-./, ]+\d{2,4}"
)
TIMESTAMP = re.compile(
    rf"'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({DAY})"
    rf"(?:(?:t|,? (?:at |- )?|[;_,])(?:{TIME}) ?(?:([ap])\.?m\.?)? ?(.*))?"
)
SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")  # Spreadsheets count days since 1899.
EPOCH = re.compile(r"(1\d{9})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?")  # This is Unix time, from 2001 to 2033.

TimeOfDay = tuple[int, int, int, int]  # The parts are the hour, minute, second and microsecond.


class Day(NamedTuple):
    year: int
    month: int
    day: int
    ambiguous: bool = False  # If true, `month` and `day` are in the order written and may need swapping.
    short_year: bool = False


class Timestamp(NamedTuple):
    date: Day
    time: TimeOfDay | None
    zone: tzinfo | None


def parse_zone(name: str) -> tzinfo:
    """Parse an IANA zone name or an offset. UTC+2 means two hours ahead of UTC, as it does for brokers."""
    if zone := _offset(name.strip()):
        return zone
    wanted = name.strip().casefold().replace(" ", "_")
    for known in available_timezones():
        if known.casefold() == wanted:
            return ZoneInfo(known)
    raise InputError(f"Unknown --timezone {name!r}. Use a name like Europe/Athens or an offset like UTC+2.")


def parse_timestamp(cell: str) -> Timestamp | None:
    text = " ".join(cell.lower().split()) if len(cell) < 80 else ""
    match = TIMESTAMP.fullmatch(text)
    if not match:
        return _parse_numeric(text)
    date, hour, minute, second, fraction, *other_forms, am_pm, suffix = match.groups()
    day, zone = _parse_date(date), _offset(suffix) if suffix else None
    if not day or (suffix and not zone):
        return None
    if not hour:
        hour, minute, second = other_forms[0] or other_forms[3], other_forms[1], other_forms[2]
    if not hour:
        return Timestamp(day, None, None)
    hours = int(hour)
    if am_pm:
        if hours > 12 and am_pm == "a":
            return None
        hours = hours % 12 + (12 if am_pm == "p" else 0)
    return Timestamp(day, (hours, int(minute or 0), int(second or 0), _microseconds(fraction)), zone)


@lru_cache(maxsize=16384)
def _parse_date(text: str) -> Day | None:
    if text.isdecimal():
        return Day(int(text[:4]), int(text[4:6]), int(text[6:]))
    numbers = re.findall(r"\d+", text)
    name = re.search(r"[a-z]{3,}", text)
    year = numbers.pop(0 if len(numbers[0]) == 4 else -1)
    if len(year) not in (2, 4) or (name and name[0] not in MONTH):
        return None
    full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 70 else 1900)
    if name:
        return Day(full_year, MONTH[name[0]], int(numbers[0]))
    return Day(full_year, int(numbers[0]), int(numbers[1]), not text[:4].isdecimal(), len(year) == 2)


def _parse_numeric(text: str) -> Timestamp | None:
    if SERIAL.fullmatch(text):
        days = float(text.replace(",", "."))
        parsed = datetime(1899, 12, 30) + timedelta(seconds=round(days * 86400))
        time = None if text.isdecimal() else (parsed.hour, parsed.minute, parsed.second, 0)
        return Timestamp(Day(parsed.year, parsed.month, parsed.day), time, None)
    if match := EPOCH.fullmatch(text):
        parsed = datetime.fromtimestamp(int(match[1]), UTC)
        time = (parsed.hour, parsed.minute, parsed.second, _microseconds(match[2] or match[3]))
        return Timestamp(Day(parsed.year, parsed.month, parsed.day), time, UTC)
    return None


def _microseconds(digits: str | None) -> int:
    return int(digits[:6].ljust(6, "0")) if digits else 0


@lru_cache(maxsize=256)
def _offset(text: str) -> tzinfo | None:
    match = OFFSET.fullmatch(text)
    if not match or int(match[2] or 0) > 14:
        return None
    ahead = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-ahead if match[1] == "-" else ahead)
