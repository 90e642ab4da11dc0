"""Numbers as people write them: thousands marks, either decimal mark, signs, units, durations."""

import re
from typing import NamedTuple

CLOCK_UNITS = ("h:mm", "h:mm:ss", "m:ss")

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2212\u2012\u2013\u2010\u2011\uff0d", "-")
    | dict.fromkeys("\u00a0\u202f\u2009\u2007", " ")
    | {"\u2019": "'", "\uff0e": ".", "\uff0c": ",", "\uff0b": "+", "\uff05": "%"}
    | dict.fromkeys("\u200b\u200e\u200f\ufeff")
)
CURRENCY = re.compile(
    r"(?:[A-Z]{1,2}(?=\$))?[$\u00a2-\u00a5\u0e3f\u20a0-\u20bf\uffe5]"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|kr\.?|z\u0142"
)
_NUMBER = re.compile(
    rf"""'?([(+\- ]*)({CURRENCY.pattern})?([(+\- ]*)
    (\d(?:[\d.,' ]*[\d.])?|[.,]\d+)([eE][+-]?\d+|[dD][+-]\d+)?
    (\)|-(?![^\W\d]))?\ *(%|{CURRENCY.pattern}|(?:[^\W\d_]|°)[\w/°·]{{0,9}})?(\)?)'?""",
    re.VERBOSE,
)
# Most cells need none of the above: they are whole, or have a point that is no thousands mark.
PLAIN = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
# With a decimal point, then comma. Groups of two before the last are the Indian way: 12,34,567.
_DIGITS = [
    re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}' ])(?:(?:\d{{3}}\2)*|(?:\d\d\2)+)\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, other in (".,", ",.")
]
_CLOCK = re.compile(
    r"(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?(?:([ap])\.?m\.?)?( [a-z]{1,4})?", re.I
)


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None if it cannot be."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves, if it can be read only one way."""
        return "." if self.with_comma is None else "," if self.with_point is None else None

    def value(self, mark: str | None = ".") -> float:
        """Its value with this decimal mark, or with the only one that it can have."""
        return (self.with_comma if (self.mark or mark) == "," else self.with_point) or 0.0


def is_word(unit: str) -> bool:
    """Whether a number with this after it may be a name, such as 2nd or 1Story."""
    return unit not in ("", "%") and ":" not in unit and not CURRENCY.fullmatch(unit)


def parse_number(cell: str) -> Number | None:
    """The number in a stripped cell, or None.

    >>> parse_number("(1,500 kg)")
    Number(with_point=-1500.0, with_comma=-1.5, unit='kg')
    """
    if len(cell) > 80:
        return None
    if PLAIN.fullmatch(cell):
        return Number(float(cell), None if "." in cell else float(cell))
    cell = cell if cell.isascii() else cell.translate(_TYPOGRAPHY).replace("∞", "inf")
    if parts := _NUMBER.fullmatch(cell):
        lead, before, inner, digits, exponent, tail, after, end = parts.groups("")
        sign = _SIGNS.get((lead + inner + tail + end).replace(" ", ""))
        if sign is None or (before and after):
            return None
        point, comma = (_value(form.fullmatch(digits), sign, exponent) for form in _DIGITS)
        return None if point is None and comma is None else Number(point, comma, before or after)
    if re.fullmatch(r"[+-]?inf(inity)?", cell, re.IGNORECASE | re.ASCII):
        return Number(float(cell), float(cell))
    if clock := _CLOCK.fullmatch(cell):
        first, second, third, fraction, half, zone = clock.groups("")
        hour = int(first) % 12 + 12 * (half in "pP") if half else int(first)
        whole, unit = 3600 * hour + 60 * int(second) + int(third or 0), CLOCK_UNITS[bool(third)]
        if fraction and not third:
            whole, unit = 60 * hour + int(second), "m:ss"
        seconds = whole + float(fraction.replace(",", ".") or 0)
        return Number(seconds, seconds, unit + zone)
    return None


def _value(parts: re.Match[str] | None, sign: str, exponent: str) -> float | None:
    if parts is None or (parts[2] and exponent):
        return None
    whole, thousands, fraction = parts.groups("")
    return float(f"{sign}0{whole.replace(thousands, '')}.{fraction}e{exponent[1:] or 0}")
