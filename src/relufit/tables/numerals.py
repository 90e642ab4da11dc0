"""Numbers as people write them: thousands marks, either decimal mark, signs, units, durations."""

import re
from typing import NamedTuple

_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("\u2212\u2012\u2013\u2010\u2011\uff0d", "-")
    | dict.fromkeys("\u00a0\u202f\u2009\u2007", " ")
    | {"\u2019": "'", "\uff0e": ".", "\uff0c": ",", "\uff0b": "+", "\uff05": "%"}
    | dict.fromkeys("\u200b\u200e\u200f\ufeff")
)
_CURRENCY = (
    r"(?:[A-Z]{1,2}(?=\$))?[$\u00a2-\u00a5\u0e3f\u20a0-\u20bf\uffe5]"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|kr\.?|z\u0142"
)
_MONEY = re.compile(_CURRENCY)
_NUMBER = re.compile(
    rf"""'?(?P<lead>[(+\- ]*)(?P<before>{_CURRENCY})?(?P<inner>[(+\- ]*)
    (?P<digits>\d(?:[\d.,' ]*[\d.])?|[.,]\d+)(?P<exponent>[eE][+-]?\d+|[dD][+-]\d+)?
    (?P<tail>[)-]?)\ *(?P<after>%|{_CURRENCY}|(?:[^\W\d_]|°)[\w/°·]{{0,9}})?(?P<end>\)?)'?""",
    re.VERBOSE,
)
# Most cells, which need none of the above: whole, or with a point that is no thousands mark.
_PLAIN = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]+(?:\.[0-9]+)?")
_NEGATIVE_SIGNS = {"": False, "+": False, "-": True, "()": True}
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?([ap]m)?", re.IGNORECASE)
_INFINITY = re.compile(r"([+-]?)(?:inf(?:inity)?|∞)", re.IGNORECASE)
CLOCK_UNITS = ("h:mm", "h:mm:ss", "m:ss")


def _digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two before the last group are the Indian way: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}([{thousands}' ])(?:(?:\d{{3}}\2)*|(?:\d\d\2)+)\d{{3}}"
    return re.compile(rf"(\d*|{grouped})(?:[{decimal}](\d*))?")


_WITH_POINT, _WITH_COMMA = _digits_pattern(".", ","), _digits_pattern(",", ".")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None if it cannot be."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves, if it can be read only one way."""
        return "." if self.with_comma is None else "," if self.with_point is None else None

    @property
    def is_ambiguous(self) -> bool:
        return self.mark is None and self.with_point != self.with_comma

    @property
    def is_money(self) -> bool:
        return bool(_MONEY.fullmatch(self.unit))

    @property
    def has_word(self) -> bool:
        """Whether its unit is a word, so that the cell may be a name such as 2nd or 1Story."""
        return self.unit not in ("", "%", *CLOCK_UNITS) and not self.is_money

    @property
    def likely(self) -> float:
        """The value of a cell on its own: with a decimal point, unless that cannot be."""
        return self.value(self.mark or ".") or 0.0

    def value(self, mark: str) -> float | None:
        return self.with_point if mark == "." else self.with_comma


def parse_number(cell: str) -> Number | None:
    """The number in a stripped cell, or None."""
    if len(cell) > 80:
        return None
    if _PLAIN.fullmatch(cell):
        return Number(float(cell), None if "." in cell else float(cell))
    cell = cell if cell.isascii() else cell.translate(_PLAIN_FORMS)
    parts = _NUMBER.fullmatch(cell)
    if parts is None:
        return _parse_special(cell)
    lead, before, inner, digits, exponent, tail, after, end = parts.groups("")
    negative = _NEGATIVE_SIGNS.get((lead + inner + tail + end).replace(" ", ""))
    if negative is None or (before and after):
        return None
    sign, exponent = "-" * negative, exponent and "e" + exponent[1:]
    with_point = _value(_WITH_POINT, sign, digits, exponent)
    with_comma = _value(_WITH_COMMA, sign, digits, exponent)
    if with_point is None and with_comma is None:
        return None
    return Number(with_point, with_comma, before or after)


def _value(pattern: re.Pattern[str], sign: str, digits: str, exponent: str) -> float | None:
    if (parts := pattern.fullmatch(digits)) is None:
        return None
    whole, thousands, fraction = parts.groups("")
    if thousands and exponent:
        return None
    return float(f"{sign}0{whole.replace(thousands, '')}.{fraction}{exponent}")


def _parse_special(cell: str) -> Number | None:
    """An infinity, or a time of day or duration in seconds."""
    if infinity := _INFINITY.fullmatch(cell):
        value = float(infinity[1] + "inf")
        return Number(value, value)
    if (clock := _CLOCK.fullmatch(cell)) is None:
        return None
    first, second, third, fraction, half = clock.groups("")
    part = float(fraction.replace(",", ".") or 0)
    if fraction and not third:
        seconds, unit = 60 * int(first) + int(second) + part, "m:ss"
    else:
        seconds = 3600 * hour_of_day(int(first), half) + 60 * int(second) + int(third or 0) + part
        unit = "h:mm:ss" if third else "h:mm"
    return Number(seconds, seconds, unit)


def hour_of_day(hour: int, half: str) -> int:
    """`half` is am, pm or empty."""
    return hour % 12 + 12 * (half[0] in "pP") if half else hour
