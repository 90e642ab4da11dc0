"""Rows that sum up other rows. A row is one only if its label and its arithmetic both say so."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import partial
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
_HINTS = ("tota", "sum", "somme", "gesamt", "overall", "合")  # quicker to look for than _SUM
_STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("mean", "average", "avg", "mittelwert"), np.nanmean),
    **dict.fromkeys(("min", "minimum"), np.nanmin),
    **dict.fromkeys(("max", "maximum"), np.nanmax),
    **dict.fromkeys(("std", "stdev", "sd", "std dev"), partial(np.nanstd, ddof=1)),
    "median": np.nanmedian,
    "count": lambda rows, axis: (~np.isnan(rows)).sum(axis),
}
Loaded = Sequence[np.ndarray | Cells]
Labels = dict[str, list[int]]  # the rows that carry each


def total_rows(
    columns: Loaded, lines: np.ndarray, habits: Habits, known: Collection[str]
) -> list[int]:
    """The places of totals and closing statistics. A label `known` to a model is a level."""
    kept, last = np.isin(lines, habits.options.keep_row), len(lines) - 1
    labels = {
        k: rows for k, rows in _labels(columns).items() if not (k in known or any(kept[rows]))
    }
    with warnings.catch_warnings(action="ignore"):  # columns of gaps, and overflow
        towers = last > 3 and not kept[last] and _towers(_numbers(columns, -100, habits), 1.02)
        if not (labels or towers):
            return []
        numbers = _numbers(columns, 0, habits)
        agreeing = _Sheet(columns, numbers, labels).agreeing()
        # Rows that only looked like totals are among those that a true total counts.
        labels = {k: rows for k, rows in labels.items() if agreeing[k] or _group_name(k) == ""}
        agreeing = (sheet := _Sheet(columns, numbers, labels)).agreeing()
        least = 1 if sum(agreeing.values()) >= SURE else SURE
        found = {row for k, rows in labels.items() if agreeing[k] >= least for row in rows}
        if towers and last not in found and sheet.ends_with_sums(int(lines[last]), habits):
            found.add(last)
    return sorted(found)


def _labels(columns: Loaded) -> Labels:
    """A total's label may stand anywhere, and a statistic's once, near the end."""
    labels: Labels = {}
    for cells in (column for column in columns if isinstance(column, Cells)):
        text, closing = "\n".join(cells.distinct).lower(), set(cells.codes[-CLOSING_ROWS:].tolist())
        for k in range(len(cells.distinct)) if any(hint in text for hint in _HINTS) else closing:
            label = folded(cells.distinct[k][:80]).strip(" :.*")
            is_statistic = label in _STATISTICS and k in closing and cells.counts[k] == 1
            is_rare = 2 * cells.counts[k] <= len(cells.codes)  # or else it describes the data
            if is_statistic or (is_rare and _TOTAL.fullmatch(label)):
                rows = np.flatnonzero(cells.codes == k).tolist()
                labels[label] = sorted({*labels.get(label, ()), *rows})
    return labels


def _group_name(label: str) -> str | None:
    """North in North total, nothing in a plain Total or Subtotal, and None for a statistic."""
    parts = _TOTAL.fullmatch(label)
    return "".join(parts.groups("")) if parts else None


def _numbers(columns: Loaded, first: int, habits: Habits) -> np.ndarray:
    """(rows from `first`, columns), with NaN for whatever is no number."""

    def number(cells: Cells, k: int) -> float:
        parsed = parse_number(cells.distinct[k])
        return cells.typed.get(k, parsed.value(habits.decimal) if parsed else np.nan)

    def numbers(column: np.ndarray | Cells) -> np.ndarray:
        if isinstance(column, Cells):
            present, codes = np.unique(column.codes[first:], return_inverse=True)
            return np.array([number(column, k) for k in present.tolist()])[codes]
        return column[first:] if column.dtype.kind == "f" else np.full(len(column[first:]), np.nan)

    return np.column_stack([*map(numbers, columns)])


def _towers(numbers: np.ndarray, factor: float) -> bool:
    """Whether half of the last row's numbers exceed all those above by this factor."""
    exceeds = abs(numbers[-1]) > factor * np.nanmax(abs(numbers[:-1]), axis=0, initial=0)
    return bool(2 * exceeds.sum() >= _filled(numbers[-1]))


def _filled(figures: np.ndarray) -> int:
    return max(int((~np.isnan(figures)).sum()), 1)


def _slack(figures: np.ndarray) -> np.ndarray:
    """Half of the last digit that each shows."""
    digits = np.array([len(f"{x:.9f}".rstrip("0").partition(".")[2]) for x in figures])
    return np.maximum(0.5 * 10.0**-digits, 1e-9 * abs(figures))


class _Sheet:
    """A table's numbers, with the labelled rows set apart from the `data`."""

    def __init__(self, columns: Loaded, numbers: np.ndarray, labels: Labels) -> None:
        self.texts = {j: column for j, column in enumerate(columns) if isinstance(column, Cells)}
        self.numbers, self.labels = numbers, labels
        self.is_data = ~np.isin(np.arange(len(numbers)), [r for k in labels for r in labels[k]])
        self.data = numbers[self.is_data]
        has_terms = (abs(self.data) > 0).sum(axis=0) > 1
        self.sums = np.where(has_terms, np.nansum(self.data, axis=0), np.nan)

    def agreeing(self) -> dict[str, int]:
        """For each label, how many columns bear it out: none, a few, or SURE."""
        return {
            label: self._statistic(label, rows[0])
            if label in _STATISTICS
            else min(self._total(label, row, len(rows) > 1) for row in rows[:1000])
            for label, rows in self.labels.items()
        }

    def _statistic(self, label: str, row: int) -> int:
        """Half of the columns must agree. A mean with decimals is no chance."""
        figures, statistic = self.numbers[row], _STATISTICS[label]
        if len(self.data) < 2:
            return 0
        hits = abs(statistic(self.data, axis=0) - figures) <= _slack(figures)
        if 2 * hits.sum() < _filled(figures):
            return 0
        is_mean = statistic is np.nanmean and len(self.data) > 2
        return SURE if is_mean and (figures[hits] % 1 > 0).any() else int(hits.sum())

    def _total(self, label: str, row: int, recurs: bool) -> int:
        """It holds a sum of the whole table, or its means, or the sums of its group."""
        figures, name = self.numbers[row], _group_name(label)
        # The terms of a sum may have been rounded too.
        slack = np.where(figures % 1 > 0, 4 * _slack(figures), np.minimum(2e-3 * abs(figures), 3))
        if (abs(self.sums - figures) <= slack).any():
            return SURE
        group = self._group_above(row, name)
        hits = ((abs(np.nansum(self.numbers[group], 0) - figures) <= slack) & (figures != 0)).sum()
        if len(group) == 1 and hits == _filled(figures):  # so it may be a mere twin of that row
            return SURE if recurs else 1
        if len(group) > 1 and 2 * hits >= _filled(figures):
            return SURE
        return SURE if not (name or recurs) and self._statistic("mean", row) >= SURE else 0

    def _group_above(self, row: int, name: str | None) -> list[int]:
        """The rows of data right above that carry the name, or else back to the last label."""
        group = []
        for above in reversed(range(row)):
            texts = (folded(cells.distinct[cells.codes[above]]) for cells in self.texts.values())
            if self.is_data[above] and (not name or name in texts):
                group.append(above)
            elif self.is_data[above] or not name:
                break
        return group

    def ends_with_sums(self, line: int, habits: Habits) -> bool:
        """An empty label marks a total too. Sums with no label, or a Total without, is a doubt."""
        last, above = self.numbers[-1], self.numbers[:-1][self.is_data[:-1]]
        is_series = last == 2 * self.numbers[-2]  # as in 1, 1, 2, 4, 8
        is_sum = np.isclose(np.nansum(above, 0), last, 1e-9, 0) & ((abs(above) > 0).sum(0) > 3)
        sums = (is_sum & ~is_series).sum()
        has_sums = sums == _filled(last) or 2 * sums >= max(_filled(last), 4)
        texts = [c.distinct[c.codes[-1]] for j, c in self.texts.items() if np.isnan(last[j])]
        is_blank = "" in texts or (np.isnan(last) & ~np.isnan(above).any(axis=0)).any()
        if has_sums and is_blank and sums > 1:
            return True
        label = next((k for k, rows in self.labels.items() if rows == [len(self.numbers) - 1]), "")
        if has_sums and not any(texts):
            doubt = "has no label, but holds"
        elif _group_name(label) == "" and _towers(np.vstack([above, last]), 2):
            doubt = f"is labelled {quoted(label)}, but does not hold"
        else:
            return False
        cause = f"{habits.line_word.title()} {line} {doubt} the sums of the rows above it."
        skip, keep = (
            Choice("it is a total", "skip_row", line),
            Choice("it is data", "keep_row", line),
        )
        raise TableError(cause, [skip, keep])
