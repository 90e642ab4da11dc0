"""Deciding whether a column holds numbers, dates or text, and reading it so.

Each distinct cell is parsed once. Every function gives the values and a remark for the account.
"""

import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from relufit._util.wording import quoted
from relufit.tables.cells import BOOLEANS, Cells
from relufit.tables.dates import (
    ISO_DATE,
    ORDERS,
    Readings,
    customary_orders,
    parse_date,
    parse_day_number,
)
from relufit.tables.levels import read_levels
from relufit.tables.numerals import CLOCK_UNITS, Number, parse_number

FEW_WORDS = 5
SAMPLE_CELLS = 500
PERCENT_REMARK = "read 5% as 5"
_YES_NO = BOOLEANS | {"yes": 1.0, "no": 0.0}
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def read_any(cells: Cells) -> tuple[Any, str]:
    """Numbers or dates if every cell is one. Text if many are not, and an error if a few are."""
    filled = cells.filled
    if not filled:
        levels, remark = read_levels(cells)
        return (levels, remark) if len(levels.categories) else read_numbers(cells)
    if all(cells.distinct[k].lower() in BOOLEANS for k in filled):
        return read_numbers(cells)
    if (moments := _iso_dates(cells)) is not None:
        return moments, ""
    parsed = _parse_numbers(cells)
    numbers = _without_names(parsed)
    if _is_mostly(cells, numbers):
        return _to_numbers(cells, numbers, guessed=True)
    dates = _parse_dates(cells)
    if _is_mostly(cells, dates):
        return _to_dates(cells, dates, guessed=True)
    units = {number.unit for number in parsed.values()}
    if len(parsed) > 4 * FEW_WORDS >= 4 * len(units) and _is_mostly(cells, parsed):
        return _to_numbers(cells, parsed, guessed=True)  # which refuses the mix of units
    levels, remark = read_levels(cells)
    if 2 * cells.counts[list(numbers)].sum() >= cells.counts[filled].sum():
        remark = "read a mix of numbers and words as text"
    return levels, remark


def read_numbers(cells: Cells) -> tuple[np.ndarray, str]:
    answers = {k: _YES_NO.get(cells.distinct[k].lower()) for k in cells.filled}
    numbers = {k: Number(value, value) for k, value in answers.items() if value is not None}
    return _to_numbers(cells, _without_names(_parse_numbers(cells), 1) | numbers, guessed=False)


def read_dates(cells: Cells) -> tuple[np.ndarray, str]:
    if (moments := _iso_dates(cells)) is not None:
        return moments, ""
    dates = _parse_dates(cells)
    numerals = {k: day for k in cells.filled if (day := parse_day_number(cells.distinct[k]))}
    values, remark = _to_dates(cells, dates | numerals, guessed=False)
    return values, "read numbers as dates" if numerals else remark


def _parse_numbers(cells: Cells) -> dict[int, Number]:
    return _parse_all(cells, parse_number)


def _parse_dates(cells: Cells) -> dict[int, Readings]:
    return _parse_all(cells, parse_date)


def _parse_all(cells: Cells, parse: Callable[[str], Any]) -> dict[int, Any]:
    """The cells that parse. If none in a wide sample does, the others are not tried."""
    sample = cells.filled[:: len(cells.filled) // SAMPLE_CELLS + 1]
    if not any(parse(cells.distinct[k]) for k in sample):
        return {}
    return {k: value for k in cells.filled if (value := parse(cells.distinct[k]))}


def _iso_dates(cells: Cells) -> np.ndarray | None:
    """The quick way for timestamps as programs write them."""
    filled = [cells.distinct[k] for k in cells.filled]
    if not filled or not all(map(ISO_DATE.match, filled)):
        return None
    try:
        moments = pd.to_datetime(filled, format="ISO8601", utc=True)
    except ValueError:
        return None
    return _spread_dates(cells, cells.filled, moments.tz_localize(None))


def _spread_dates(cells: Cells, places: list[int], moments: pd.DatetimeIndex) -> np.ndarray:
    values = np.full(len(cells.distinct), np.datetime64("NaT"), "datetime64[us]")
    values[places] = moments
    return values[cells.codes]


def _without_names(numbers: dict[int, Number], at_least: int = 3) -> dict[int, Number]:
    """A word after a number is its unit only if all the numbers have the same one."""
    if len({number.unit for number in numbers.values()}) == 1 and len(numbers) >= at_least:
        return numbers
    return {k: number for k, number in numbers.items() if not number.has_word}


def _is_mostly(cells: Cells, values: Collection[int]) -> bool:
    """Whether the cells that are not `values` look like strays among them."""
    strays = len(cells.filled) - len(values)
    share = cells.counts[list(values)].sum() / cells.counts[cells.filled].sum()
    few = strays <= min(FEW_WORDS, len(values)) and (share >= 0.5 or len(values) > 4 * strays)
    return share >= 0.9 or few


def _refuse_strays(cells: Cells, values: Collection[int], kind: str, guessed: bool) -> None:
    strays = [k for k in cells.filled if k not in values]
    if not strays:
        return
    others = int(cells.counts[strays].sum()) - 1
    more = f" (and {others:,} more such cell{'s' * (others > 1)})" if others else ""
    gap_option = f"--missing {shlex.quote(cells.distinct[strays[0]][:40])}"
    is_first = values and not others and cells.codes[0] == strays[0]
    raise ValueError(
        f"Column {quoted(cells.name)} {'holds' if guessed else 'must hold'} {kind}, but has "
        f"{cells.at(strays[0])}{more}. Correct it, or pass {gap_option} if it is a gap"
        + (f", or {cells.text_option} if the column is text." if guessed else ".")
        + " If that is the header, pass --header-row." * bool(is_first)
    )


def _to_numbers(
    cells: Cells, numbers: Mapping[int, Number], guessed: bool
) -> tuple[np.ndarray, str]:
    _refuse_strays(cells, numbers, "numbers", guessed)
    unit, mark = _common_unit(cells, numbers), _decimal_mark(cells, numbers)
    values = np.full(len(cells.distinct), np.nan)
    values[list(numbers)] = [number.value(mark) for number in numbers.values()]
    remark = ""
    if unit == "%":
        remark = PERCENT_REMARK
    elif unit in CLOCK_UNITS:
        remark = f"read {unit} as seconds"
    elif unit:
        remark = f"dropped the unit {quoted(unit)}"
    elif any(number.is_ambiguous for number in numbers.values()):
        thousands = "," if mark == "." else "."
        if any(thousands in cells.distinct[k] for k in numbers):
            remark = f"read 1{thousands}000 as a thousand"
    return values[cells.codes], remark


def _common_unit(cells: Cells, numbers: Mapping[int, Number]) -> str:
    firsts: dict[str, int] = {}
    for k, number in numbers.items():
        if number.unit or number.with_point != 0:  # a bare zero fits any unit
            firsts.setdefault(number.unit, k)
    units = [unit for unit in firsts if unit]
    # $5 and 5 are the same amount, but 5% and 5 may not be, nor 5 kg and 5, nor 5:00 and 5.
    is_money = len(units) == 1 and numbers[firsts[units[0]]].is_money
    if len(firsts) > 1 and not is_money:
        one, other, *_ = firsts.values()
        raise ValueError(
            f"Column {quoted(cells.name)} mixes units: {cells.at(one)} and {cells.at(other)}. "
            f"Write it in one unit, or pass {cells.text_option} if it is text."
        )
    return units[0] if units else ""


def _decimal_mark(cells: Cells, numbers: Mapping[int, Number]) -> str:
    proofs: dict[str, int] = {}
    for k, number in numbers.items():
        if number.mark is not None:
            proofs.setdefault(number.mark, k)
    habits = cells.table.habits
    if cells.options.decimal is not None and habits.decimal is not None:
        if against := [k for mark, k in proofs.items() if mark != habits.decimal]:
            raise ValueError(
                f"Column {quoted(cells.name)} has {cells.at(against[0])}, which is no number "
                f"with --decimal {cells.options.decimal}."
            )
        return habits.decimal
    if len(proofs) == 2:
        raise ValueError(
            f"Column {quoted(cells.name)} mixes decimal marks: {cells.at(proofs['.'])} and "
            f"{cells.at(proofs[','])}. Correct one, or pass {cells.text_option} if it is text."
        )
    if mark := next(iter(proofs), habits.decimal):
        return mark
    doubts = [k for k, number in numbers.items() if number.is_ambiguous]
    # 1.234 is a plain decimal, except after semicolons or beside whole numbers such as 950.
    has_wholes = any(n.with_point and not n.is_ambiguous for n in numbers.values())
    if habits.separator != ";" and not has_wholes:
        doubts = [k for k in doubts if "," in cells.distinct[k]]
    if doubts:
        number = numbers[doubts[0]]
        raise ValueError(
            f"Column {quoted(cells.name)} has {cells.at(doubts[0])}. Pass --decimal point if that "
            f"is {number.with_point:g}, or --decimal comma if it is {number.with_comma:g}."
        )
    return "."


def _to_dates(cells: Cells, dates: Mapping[int, Readings], guessed: bool) -> tuple[np.ndarray, str]:
    _refuse_strays(cells, dates, "dates", guessed)
    order = cells.options.dates or _date_order(cells, dates)
    if unfit := [k for k, readings in dates.items() if order not in readings]:
        raise ValueError(
            f"Column {quoted(cells.name)} has {cells.at(unfit[0])}, which is no date with the "
            f"{_ORDER_WORDS[order]}. Correct it, or give the order with --dates."
        )
    moments = pd.DatetimeIndex([readings[order] for readings in dates.values()], dtype="M8[us]")
    values = _spread_dates(cells, list(dates), moments)
    was_clear = all(_is_clear(readings) for readings in dates.values())
    return values, "" if was_clear else f"read dates {_ORDER_WORDS[order]}"


def _is_clear(readings: Readings) -> bool:
    return len(readings) == len(ORDERS) and len(set(readings.values())) == 1


def _date_order(cells: Cells, dates: Mapping[int, Readings]) -> str:
    """The one order that fits every cell, or else the one that fits most."""
    unclear = {k: readings for k, readings in dates.items() if not _is_clear(readings)}
    if not unclear:
        return ORDERS[0]
    fits = {order: sum(order in readings for readings in unclear.values()) for order in ORDERS}
    best = [order for order in ORDERS if fits[order] == max(fits.values())]
    customary = customary_orders(cells.distinct[next(iter(unclear))])
    first, *others = [order for order in best if order in customary] or best
    for k, readings in unclear.items():
        for other in others:
            if first in readings and readings.get(other, readings[first]) != readings[first]:
                raise ValueError(
                    f"Column {quoted(cells.name)} has {cells.at(k)}. Pass --dates {first} if that "
                    f"is {readings[first]:%d %B %Y}, or --dates {other} if it is "
                    f"{readings[other]:%d %B %Y}."
                )
    return first
