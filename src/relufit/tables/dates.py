"""Dates in their usual spellings."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from relufit.tables.numerals import hour_of_day

ORDERS = ("dmy", "mdy", "ymd")
# A cell's moment under each order of day, month and year that makes it a real date.
Readings = dict[str, datetime]

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(
    r"(?:t|,? +(?:at )?)(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|[a-z]{1,3}t)?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_DAY, _NAME, _GAP = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})", r"[-/., ]{0,2}"
_CLEAR_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<y>\d{4})([-/.]) ?(?P<m>\d{1,2})\2 ?(?P<d>\d{1,2})",
        r"(?P<y>\d{4})年(?P<m>\d{1,2})月(?P<d>\d{1,2})日",
        r"(?P<y>[12]\d{3})[-/](?P<m>\d\d)",
        r"(?P<m>\d{1,2})/(?P<y>(?:19|20)\d\d)",
        r"(?P<y>\d{4})[- ]?q(?P<q>[1-4])",
        r"q(?P<q>[1-4])[- ]?(?P<y>\d{4})",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}(?P<y>\d{{4}}|\d\d)",
        rf"{_NAME}{_GAP}(?P<y>\d{{4}}|(?<=-)\d\d)",
        rf"{_NAME}{_GAP}{_DAY}[-/, ]{{1,2}}(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}}){_GAP}{_NAME}(?:{_GAP}{_DAY})?",
    )
]


def parse_date(cell: str) -> Readings:
    """What a stripped cell may mean, in UTC if it gives its offset. Empty if it is no date."""
    if not 6 <= len(cell) <= 60:
        return {}
    if ISO_DATE.match(cell):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(cell)
            if moment.tzinfo is not None:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
            return dict.fromkeys(ORDERS, moment)
    day, since_midnight = _split_time(_WEEKDAY.sub("", " ".join(cell.lower().split())))
    readings = {}
    for order, (year, month, day_of_month) in _day_readings(day).items():
        with suppress(ValueError, OverflowError):
            readings[order] = datetime(_full_year(year), month, day_of_month) + since_midnight
    return readings


def parse_day_number(cell: str) -> Readings:
    """For a column that is known to hold dates: 20240131, or a spreadsheet's 45322."""
    if re.fullmatch(r"[0-9]{8}", cell):
        return parse_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}")
    if re.fullmatch(r"[1-9][0-9]{4}(\.[0-9]+)?", cell):
        return dict.fromkeys(ORDERS, datetime(1899, 12, 30) + timedelta(days=float(cell)))
    return {}


def _split_time(cell: str) -> tuple[str, timedelta]:
    if (time := _TIME.search(cell)) is None:
        return cell, timedelta()
    hour, minute, second, half, sign, zone_hours, zone_minutes = time.groups("")
    zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    local = timedelta(
        hours=hour_of_day(int(hour), half),
        minutes=int(minute),
        seconds=float(second.replace(",", ".") or 0),
    )
    return cell[: time.start()], local + zone if sign == "-" else local - zone


def _day_readings(day: str) -> dict[str, tuple[str, int, int]]:
    if parts := _YEAR_LAST.fullmatch(day):
        first, _, second, last = parts.groups()
        readings = {"dmy": (last, int(second), int(first)), "mdy": (last, int(first), int(second))}
        if len(first) == len(last) == 2:
            readings["ymd"] = (first, int(second), int(last))
        return readings
    for form in _CLEAR_FORMS:
        if parts := form.fullmatch(day):
            found = parts.groupdict()
            name = found.get("m") or str(3 * int(found["q"]) - 2)
            month = int(name) if name.isdigit() else _MONTH_NUMBERS.get(name, 0)
            return dict.fromkeys(ORDERS, (found["y"], month, int(found.get("d") or 1)))
    return {}


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (1900 if year >= 69 else 2000)


def customary_orders(cell: str) -> tuple[str, ...]:
    """The orders in which people write a date with this cell's punctuation."""
    parts = _YEAR_LAST.search(cell)
    return {".": ORDERS[:1], "/": ORDERS[:2]}.get(parts[2], ORDERS) if parts else ORDERS
