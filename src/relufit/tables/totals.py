"""Rows that sum up other rows. A row is one only if its label and its arithmetic both say so."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from relufit._util.wording import quoted
from relufit.columns.cells import Cells, Habits, folded
from relufit.columns.choices import Choice, TableError
from relufit.columns.numerals import parse_number

CLOSING_ROWS = 10
SURE = 3  # columns that agree; Max may be a name, and have the largest value by chance

_SUM = "tota(?:ls?|le|al|ux)|sum|summe|somme|suma|gesamt(?:summe)?|overall|合[计計]"
_TOTAL = re.compile(rf"(?:(.*?) )??(?:grand )?(?:sub-? ?)?(?:{_SUM})\b[ :]*(.*)")
_STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("mean", "average", "avg", "mittelwert"), np.nanmean),
    **dict.fromkeys(("min", "minimum"), np.nanmin),
    **dict.fromkeys(("max", "maximum"), np.nanmax),
    **dict.fromkeys(("std", "stdev", "sd", "std dev"), lambda x, axis: np.nanstd(x, axis, ddof=1)),
    "median": np.nanmedian,
    "count": lambda x, axis: (~np.isnan(x)).sum(axis),
}
Loaded = Sequence[np.ndarray | Cells]


def total_rows(
    columns: Loaded, lines: np.ndarray, habits: Habits, known: Collection[str]
) -> list[int]:
    """The places of totals and closing statistics. A label `known` to a model is a level."""
    kept = np.isin(lines, habits.options.keep_row)
    labels = {
        k: rows for k, rows in _labels(columns).items() if k not in known and not kept[rows].any()
    }
    is_data, last = np.ones(len(lines), bool), len(lines) - 1
    is_data[[row for rows in labels.values() for row in rows]] = False
    with warnings.catch_warnings(action="ignore"):  # columns of gaps, and overflow
        tail = _numbers(columns, slice(-100, None), habits)
        towers = abs(tail[-1]) > 1.02 * np.nanmax(abs(tail[:-1]), axis=0, initial=0)
        is_suspect = (
            last > 3 and not kept[-1] and 2 * towers.sum() >= max((~np.isnan(tail[-1])).sum(), 1)
        )
        if not (labels or is_suspect):
            return []
        numbers = _numbers(columns, slice(None), habits)
        data = numbers[is_data]
        whole = (
            np.nansum(data, 0) / ((abs(data) > 0).sum(0) > 1),
            np.nanmean(data, 0) / (len(data) > 2),
        )
        agreeing = {
            label: _statistic_agrees(label, numbers[rows[0]], data)
            if label in _STATISTICS
            else _sums_agree(label, rows, columns, numbers, is_data, *whole)
            for label, rows in labels.items()
        }
        least = 1 if sum(agreeing.values()) >= SURE else SURE
        found = sorted({row for k, rows in labels.items() if agreeing[k] >= least for row in rows})
        if is_suspect and last not in found:
            label = next((k for k in labels if labels[k] == [last]), "")
            found += [last] * _ends_with_sums(
                columns, numbers, is_data, label, int(lines[-1]), habits
            )
    return found


def _labels(columns: Loaded) -> dict[str, list[int]]:
    """The rows that carry each label: a total's anywhere, and a statistic's once, near the end."""
    labels: dict[str, list[int]] = {}
    for cells in (column for column in columns if isinstance(column, Cells)):
        text, closing = "\n".join(cells.distinct).lower(), set(cells.codes[-CLOSING_ROWS:].tolist())
        has_totals = any(
            hint in text for hint in ("tota", "sum", "somme", "gesamt", "overall", "合")
        )
        for k in range(len(cells.distinct)) if has_totals else closing:
            label = folded(cells.distinct[k]).strip(" :.*")
            is_statistic = label in _STATISTICS and k in closing and cells.counts[k] == 1
            is_rare = 2 * cells.counts[k] <= len(cells.codes)  # or else it describes the data
            if is_statistic or (is_rare and _TOTAL.fullmatch(label)):
                labels.setdefault(label, []).extend(np.flatnonzero(cells.codes == k).tolist())
    return labels


def _numbers(columns: Loaded, rows: slice, habits: Habits) -> np.ndarray:
    """(rows, columns), with NaN for whatever is no number."""

    def numbers(column: np.ndarray | Cells) -> np.ndarray:
        if isinstance(column, np.ndarray):
            return column[rows] if column.dtype.kind == "f" else np.full(len(column[rows]), np.nan)
        present, codes = np.unique(column.codes[rows], return_inverse=True)
        parsed = [(k, parse_number(column.distinct[k])) for k in present.tolist()]
        return np.array(
            [column.typed.get(k, n.value(habits.decimal) if n else np.nan) for k, n in parsed]
        )[codes]

    return np.column_stack([*map(numbers, columns)])


def _slack(figures: np.ndarray) -> np.ndarray:
    """Half of the last digit that each shows."""
    digits = np.array([len(f"{x:.9f}".rstrip("0").partition(".")[2]) for x in figures])
    return np.maximum(0.5 * 10.0**-digits, 1e-9 * abs(figures))


def _statistic_agrees(label: str, figures: np.ndarray, data: np.ndarray) -> int:
    """In how many columns, if in half of them. A mean with decimals is SURE."""
    if len(data) < 2:
        return 0
    hits = abs(_STATISTICS[label](data, axis=0) - figures) <= _slack(figures)
    is_mean = (
        _STATISTICS[label] is np.nanmean and len(data) > 2 and (hits & (figures % 1 > 0)).any()
    )
    return (SURE if is_mean else int(hits.sum())) * bool(
        2 * hits.sum() >= (~np.isnan(figures)).sum()
    )


def _sums_agree(
    label: str,
    rows: list[int],
    columns: Loaded,
    numbers: np.ndarray,
    is_data: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
) -> int:
    """SURE if each row holds the sums of the table or of its group, and 1 if that is one row."""
    name = "".join(_TOTAL.findall(label)[0])  # of the group, as in North total
    for row in rows:
        figures, slack = numbers[row], _slack(numbers[row])
        filled = max((~np.isnan(figures)).sum(), 1)
        is_mean = (abs(means - figures) <= slack).sum() >= max(filled, 2)
        if is_mean and not name and (figures % 1 > 0).any():
            continue
        slack = np.where(
            figures % 1 > 0, 4 * slack, np.minimum(2e-3 * abs(figures), 3)
        )  # as terms are rounded
        if (abs(sums - figures) <= slack).any():
            continue
        group = []
        for above in reversed(range(row)):
            texts = (folded(c.distinct[c.codes[above]]) for c in columns if isinstance(c, Cells))
            if not (name in texts if name else is_data[above]) and (is_data[above] or not name):
                break
            group += [above] * bool(is_data[above])
        hits = ((abs(np.nansum(numbers[group], 0) - figures) <= slack) & (figures != 0)).sum()
        if 2 * hits < filled or (len(group) == 1 and (hits < filled or len(rows) == 1)):
            return int(hits == filled and len(rows) == 1)
    return SURE


def _ends_with_sums(
    columns: Loaded, numbers: np.ndarray, is_data: np.ndarray, label: str, line: int, habits: Habits
) -> bool:
    """An empty label marks a total too. A label without the sums, or sums with none, is a doubt."""
    value, above = numbers[-1], numbers[:-1][is_data[:-1]]
    doubles = value == 2 * numbers[-2]  # as in 1, 1, 2, 4, 8
    sums = (
        np.isclose(np.nansum(above, 0), value, 1e-9, 0) & ((abs(above) > 0).sum(0) > 3) & ~doubles
    )
    filled = int((~np.isnan(value)).sum())
    texts = [
        c.distinct[c.codes[-1]]
        for c, x in zip(columns, value, strict=True)
        if isinstance(c, Cells) and np.isnan(x)
    ]
    has_sums = sums.sum() == filled or 2 * sums.sum() >= max(filled, 4)
    is_blank = "" in texts or (np.isnan(value) & ~np.isnan(above).any(axis=0)).any()
    if has_sums and is_blank and sums.sum() > 1:
        return True
    if has_sums and not any(texts):
        doubt = "has no label, but holds"
    elif (
        re.fullmatch(f"(grand )?({_SUM})", label)
        and (abs(value) > 2 * np.nanmax(abs(above), 0, initial=0)).any()
    ):
        doubt = f"is labelled {quoted(label)}, but does not hold"
    else:
        return False
    choices = [Choice("it is a total", "skip_row", line), Choice("it is data", "keep_row", line)]
    raise TableError(
        f"{habits.line_word.title()} {line} {doubt} the sums of the rows above it.", choices
    )
