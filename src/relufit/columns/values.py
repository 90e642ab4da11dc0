"""Reading a column's cells as numbers, as dates or as levels. Each distinct cell is parsed once."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relufit._util.wording import quoted
from relufit.columns import dates
from relufit.columns.cells import BOOLEANS, GAPS, SURE_GAPS, Cells, folded
from relufit.columns.choices import Choice
from relufit.columns.numerals import CURRENCY, Number, is_word, parse_number

TRUTHS = BOOLEANS | {"yes": 1.0, "no": 0.0}
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first", "my": "as month and year"}
_SHAPES = str.maketrans("23456789", "1" * 8)
MANY_CELLS = 500


class Values(NamedTuple):
    """One per row: floats, datetime64, or places in `levels` with -1 for a gap."""

    array: np.ndarray
    unit: str = ""
    remark: str = ""  # what was assumed
    levels: tuple[str, ...] | None = None


def numbers_in(cells: Cells) -> dict[int, Number]:
    """The filled cells that are numbers."""
    typed = {k: Number(value, value) for k, value in cells.typed.items()}
    parsed = ((k, typed.get(k) or parse_number(cells.distinct[k])) for k in cells.filled)
    return {k: number for k, number in parsed if number}


def as_numbers(
    cells: Cells, numbers: Mapping[int, Number] | None = None, guessed: bool = False
) -> Values:
    if numbers is None:
        answers = {k: TRUTHS.get(cells.distinct[k].lower()) for k in cells.filled}
        numbers = numbers_in(cells) | {k: Number(x, x) for k, x in answers.items() if x is not None}
        if len({number.unit for number in numbers.values()}) > 1:
            numbers = {
                k: n for k, n in numbers.items() if " " in cells.distinct[k] or not is_word(n.unit)
            }
    _refuse_strays(cells, numbers, "numbers", guessed)
    # A bare zero fits any unit. $5 and 5 are the same amount, but 5% and 5 may not be.
    units = {k: number.unit for k, number in numbers.items() if number.unit or number.value()}
    is_money = any(map(CURRENCY.fullmatch, set(units.values())))
    unit = _one_unit(cells, {k: unit for k, unit in units.items() if unit or not is_money}, "units")
    doubts = [k for k, n in numbers.items() if n.with_point != n.with_comma and n.mark is None]
    mark = _decimal_mark(cells, numbers, doubts)
    array = np.full(len(cells.distinct), np.nan)
    array[list(numbers)] = [number.value(mark) for number in numbers.values()]
    remark, thousands = "", "," if mark == "." else "."
    if unit:
        remark = f"read {unit} as seconds" if ":" in unit else f"dropped the unit {quoted(unit)}"
    elif any(thousands in cells.distinct[k] for k in doubts):
        remark = f"read 1{thousands}000 as a thousand"
    return Values(array[cells.codes], unit, "read 5% as 5" if unit == "%" else remark)


def as_uniform_numbers(cells: Cells) -> Values | None:
    """What `as_numbers` gives for many cells of one form, such as $1,234.50, but sooner. Or None.

    Cells that differ only in their nonzero digits are read alike. So one cell of each such shape
    is parsed in full, and if dropping the unit and the marks gives their values, it gives all.
    """
    texts = cells.texts
    if cells.typed or len(texts) < MANY_CELLS or not parse_number(texts[0]):
        return None
    joined = "\n".join(texts)
    with suppress(ValueError):  # the caller's own reading then finds the fault, and its line
        shapes = joined.translate(_SHAPES).split("\n")
        places = list(dict(zip(shapes, range(len(texts)), strict=True)).values())
        few = replace(cells, distinct=[texts[k] for k in places], codes=np.arange(len(places)))
        numbers = numbers_in(few)
        (unit,) = {number.unit for number in numbers.values()}
        read = as_numbers(few, numbers)
        mark = _decimal_mark(few, numbers, [])
        for dropped in (unit, "," if mark == "." else ".", *" '\u00a0\u202f"):
            joined = joined.replace(dropped, "")
        plain = np.array(joined.replace(mark, ".").split("\n"), float) + 0.0  # no negative zero
        if np.array_equal(plain[places], read.array):
            array = np.full(len(cells.distinct), np.nan)
            array[cells.filled] = plain
            return read._replace(array=array[cells.codes])
    return None


def as_dates(cells: Cells, spellings: Sequence[str], guessed: bool = False) -> Values:
    """`spellings` stand for the filled cells."""
    array = np.full(len(cells.distinct), dates.NO_DATE)
    if iso := dates.iso_dates(spellings) if spellings else (array[:0], ""):
        array[cells.filled], unit = iso
        return Values(array[cells.codes], unit)
    readings, zones = dates.parse_dates(spellings)
    places, fits = np.array(cells.filled), {key: ~np.isnat(r) for key, r in readings.items()}
    is_date = np.any(list(fits.values()), axis=0)
    if not is_date.any() and dates.DATE.fullmatch(spellings[0]):
        raise cells.refusal(f"has {cells.at(places[0])}, which is no whole date", cells.as_text)
    _refuse_strays(cells, set(places[is_date].tolist()), "dates", guessed)
    order = str(cells.habits.options.dates)
    if order not in fits or not fits[order][~np.all(list(fits.values()), axis=0)].any():
        order = _date_order(cells, spellings, readings)
    if not fits[order].all():
        cell = cells.at(cells.filled[fits[order].argmin()])
        raise cells.refusal(f"has {cell}, which is no date when read {_ORDERS[order]}")
    unit = _one_unit(cells, {k: z for k, z in zip(cells.filled, zones, strict=True) if z}, "zones")
    array[places] = readings[order]
    was_clear = all(fit.all() for fit in fits.values())
    return Values(array[cells.codes], unit, "" if was_clear else f"read dates {_ORDERS[order]}")


def as_levels(cells: Cells) -> Values:
    """Steel and STEEL are one level, but short codes such as Aa and aa may differ by case alone."""
    gaps = SURE_GAPS | cells.declared_gaps
    if "" not in cells.distinct:  # or else empty cells are its gaps, and None and NA are levels
        are_codes = all(re.fullmatch("[A-Z]{2}", cell) for cell in cells.distinct)
        gaps |= {cell.lower() for cell in cells.habits.gaps} & GAPS | (
            {""} if are_codes else {"na"}
        )
    texts = [
        None if cell.lower() in gaps else unicodedata.normalize("NFC", " ".join(cell.split()))
        for cell in cells.distinct
    ]
    before, commonest = len(set(texts)), dict[str, str]()
    for _, text, k in sorted((-cells.counts[k], t, k) for k, t in enumerate(texts) if t):
        is_plain = text.islower() or text.isupper() or text.istitle() or " " in text
        if is_plain and (len(text) > 3 or text.lower() in ("yes", "no")):
            texts[k] = commonest.setdefault(folded(text).removesuffix("."), text)
    return spread_levels(cells, texts, "merged spellings of one level" * (len(set(texts)) < before))


def spread_levels(cells: Cells, texts: Sequence[str | None], remark: str = "") -> Values:
    """`texts` has the level of each distinct cell, or None for a gap."""
    levels = tuple(sorted(set(filter(None, texts))))
    places: dict[str | None, int] = {level: k for k, level in enumerate(levels)}
    return Values(
        np.array([places.get(t, -1) for t in texts], int)[cells.codes], "", remark, levels
    )


def _refuse_strays(cells: Cells, values: Collection[int], kind: str, guessed: bool) -> None:
    if strays := [k for k in cells.filled if k not in values]:
        others, line = int(cells.counts[strays].sum()) - 1, cells.line(strays[0])
        choices = [Choice("it is a gap", "missing", cells.distinct[strays[0]][:200])]
        choices += [cells.as_text] * guessed
        if values and others < 3:
            choices.append(Choice("that row is no data", "skip_row", line))
            choices += [Choice("it is the header", "header_row", line)] * bool(
                line < min(cells.lines[0] + 9, cells.lines[-1])
            )
        more = f" (and {others:,} more such cell{'s' * (others > 1)})" if others else ""
        holds = "holds" if guessed else "must hold"
        raise cells.refusal(f"{holds} {kind}, but has {cells.at(strays[0])}{more}", *choices)


def _one_unit(cells: Cells, units: Mapping[int, str], plural: str) -> str:
    first, unit = next(iter(units.items()), (0, ""))
    if (other := next((k for k in units if units[k] != unit), None)) is not None:
        raise cells.refusal(
            f"mixes {plural}: {cells.at(first)} and {cells.at(other)}", cells.as_text
        )
    return unit


def _decimal_mark(cells: Cells, numbers: Mapping[int, Number], doubts: list[int]) -> str:
    habits = cells.habits
    proofs = {number.mark: k for k, number in reversed(list(numbers.items())) if number.mark}
    if habits.options.decimal and (
        against := [k for m, k in proofs.items() if m != habits.decimal]
    ):
        given = f"--decimal {habits.options.decimal}"
        raise cells.refusal(f"has {cells.at(against[0])}, which is no number with {given}")
    if len(proofs) == 2:
        both = f"{cells.at(proofs['.'])} and {cells.at(proofs[','])}"
        raise cells.refusal(f"mixes decimal marks: {both}", cells.as_text)
    if mark := next(iter(proofs), habits.decimal):
        return mark
    # 1.234 is a plain decimal, except after semicolons or beside whole numbers such as 950.
    has_wholes = sum(bool(number.with_point) for number in numbers.values()) > len(doubts)
    for k in doubts:
        if (
            "," in cells.distinct[k]
            or habits.separator == ";"
            or (has_wholes and habits.separator != ",")
        ):
            point, comma = (f"that is {numbers[k].value(mark):g}" for mark in ".,")
            choices = Choice(point, "decimal", "point"), Choice(comma, "decimal", "comma")
            raise cells.refusal(f"has {cells.at(k)}", *choices)
    return "."


def _date_order(cells: Cells, spellings: Sequence[str], readings: dict[str, np.ndarray]) -> str:
    """The order that fits most cells. With dots the day comes first; with / never the year."""
    fits = {order: int((~np.isnat(moments)).sum()) for order, moments in readings.items()}
    best = [order for order in fits if fits[order] == max(fits.values())]
    unclear = np.any([np.isnat(moments) for moments in readings.values()], axis=0)
    mark = re.search(r"\d([./-])", spellings[unclear.argmax()])
    customary = {".": ["dmy"], "/": ["dmy", "mdy"]}.get(mark[1] if mark else "", best)
    first, *others = [order for order in best if order in customary] or best

    def choice(order: str, k: int) -> Choice:
        return Choice(f"that is {readings[order][k].item():%d %B %Y}", "dates", order)

    # Mar-01 may be a day with no year, unless some cell's number is no day.
    if best == ["my"] and all(
        re.search(r"\D(0[1-9]|[12]\d|3[01])$|\D\d$", cell) for cell in spellings
    ):
        k = int((~np.isnat(readings["my"])).argmax())
        raise cells.refusal(f"has {cells.at(cells.filled[k])}", choice("my", k), cells.as_text)
    for other in others:
        if (differs := abs(readings[first] - readings[other]) > np.timedelta64(0, "s")).any():
            k = int(differs.argmax())
            raise cells.refusal(
                f"has {cells.at(cells.filled[k])}", choice(first, k), choice(other, k)
            )
    return first
