"""Dates in their usual spellings. A cell is cut into day, time and zone; pandas reads the day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from relufit.columns.numerals import parse_number

NO_DATE = np.datetime64("NaT", "us")

# A day's parts are joined by hyphens before these are tried. The clear ones need no --dates.
_CLEAR = "%Y-%m-%d %d-%b-%Y %d-%b-%y %b-%d-%Y %b-%d-%y %Y-%b-%d %b-%Y %Y-%b %Y-%m %m-%Y"
_BY_ORDER = {
    "dmy": "%d-%m-%Y %d-%m-%y",
    "mdy": "%m-%d-%Y %m-%d-%y",
    "ymd": "%y-%m-%d",
    "my": "%b-%y",
}
# Hours from UTC. Any other zone is kept as the column's unit, so that two are never mixed up.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_PART, _GAP = r"\d{1,4}(?:st|nd|rd|th)?", "[-/., ]{0,2}"
DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ +)?
    (\d{{4}}[-/.年]\ ?\d\d?[-/.月]\ ?\d\d?日? | \d\d?[-/.]\ ?\d\d?[-/.]\ ?(?:\d{{4}}|\d\d)
     | [12]\d{{3}}[-/]\d\d | \d\d?[-/](?:19|20)\d\d | \d{{4}}[- ]?q[1-4] | q[1-4][- ]?\d{{4}}
     | {_PART}{_GAP}{_MONTH}(?:{_GAP}{_PART})? | {_MONTH}{_GAP}{_PART}(?:[-/, ]{{1,2}}{_PART})?)
    (?:(?:[t:_]|,?\ +(?:at\ )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\ ?[ap]\.?m\.?)?)
       \ ?((?:z|utc|[a-z]{{1,3}}t)?(?:\ ?[+-]\d\d?(?::?\d\d)?)?))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
MONTH_DOT_YEAR = re.compile(r"(?:0[1-9]|1[0-2])\.(?:19|20)\d\d")
YEAR_DOT_MONTH = re.compile(r"(?:1[89]|20)\d\d\.(?:0?[1-9]|1[0-2])")


def iso_dates(cells: Sequence[str]) -> tuple[np.ndarray, str] | None:
    """The quick way for timestamps as programs write them: the moments, and their unit."""
    import pandas as pd

    if ISO_DATE.match(cells[0]) and min(map(len, cells)) >= 10:
        with suppress(ValueError, OverflowError):
            moments = pd.to_datetime(cells, format="ISO8601", utc=True).tz_localize(None)
            return moments.to_numpy("M8[us]"), "UTC" * bool(re.search("[Z+-]", cells[0][10:]))
    return None


def parse_dates(cells: Sequence[str]) -> tuple[dict[str, np.ndarray], Sequence[str]]:
    """Each cell's moment under each order of day, month and year (or NaT), and its zone's unit.

    >>> parse_dates(["1/2/24 10:00 CET"])[0]["mdy"].astype("M8[h]").astype(str).tolist()
    ['2024-01-02T09']
    """
    import pandas as pd

    parts = [found.groups("") if (found := DATE.fullmatch(c)) else ("", "", "") for c in cells]
    codes, spelled = pd.factorize(np.array([day for day, _, _ in parts], object))
    days = np.array([_hyphenated(day) for day in spelled], object)
    seconds, units = zip(*(_since_midnight(clock, zone) for _, clock, zone in parts), strict=True)
    times = np.round(np.array(seconds) * 1e6).astype("m8[us]")

    def read(formats: str, moments: np.ndarray) -> np.ndarray:
        for form in formats.split():
            if (left := np.isnat(moments)).any():
                moments[left] = pd.to_datetime(days[left], format=form, errors="coerce")
        return moments

    clear = read(_CLEAR, np.full(len(days), NO_DATE))
    return {
        key: read(forms, clear.copy())[codes] + times for key, forms in _BY_ORDER.items()
    }, units


def day_number_as_date(cell: str) -> str:
    """For a column that is known to hold dates: 20240131, or a spreadsheet's 45322."""
    if re.fullmatch(r"[0-9]{8}", cell):
        return f"{cell[:4]}-{cell[4:6]}-{cell[6:]}"
    if re.fullmatch(r"[1-9][0-9]{4}(\.[0-9]+)?", cell):
        return str(np.datetime64("1899-12-30") + np.timedelta64(round(float(cell) * 864e5), "ms"))
    return cell


def _hyphenated(day: str) -> str:
    day = day.lower()
    if quarter := re.search(r"q(\d)", day):
        return f"{day.replace(quarter[0], '').strip('- ')}-{3 * int(quarter[1]) - 2}"
    return "-".join(
        part[:3] if part.isalpha() else part for part in re.findall(rf"\d+|{_MONTH}", day)
    )


@lru_cache(maxsize=100_000)
def _since_midnight(clock: str, zone: str) -> tuple[float, str]:
    number = parse_number(clock or "0:00")
    seconds = number.value() if number and number.value() <= 86400 else np.nan
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        ahead = 3600 * int(offset[2]) + 60 * int(offset[3] or 0)
        return seconds + (ahead if offset[1] == "-" else -ahead), "UTC"
    if zone.lower() in _ZONES:
        return seconds - 3600 * _ZONES[zone.lower()], "UTC"
    return seconds, zone.upper()
