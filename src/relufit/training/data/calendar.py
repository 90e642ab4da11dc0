"""Which calendar inputs help: those whose pattern in some cycles predicts the other cycles.

An additive fit takes out the other columns, and a trend that is too stiff to follow the cycle.
What is left is averaged per cycle and part of the cycle, since rows close in time are not
independent. Each cycle is then predicted from the pattern of all the others, and the input is
offered to the race if the gain in squared error is clear. Held-out rows picked at random could not
tell, because there the date alone can follow any pattern.
"""

from collections.abc import Sequence

import numpy as np

from relufit.columns.calendar import CYCLES, WEEKDAYS, in_cycle
from relufit.columns.columns import Column

PARTS = {"hour": 24, "weekday": 7, "day of year": 12}
CLEARLY = 2.0  # standard errors
MOST_ROWS, MOST_COLUMNS, MOST_DATES, BINS, ROUNDS = 50_000, 100, 8, 10, 4
ReadColumn = tuple[Column, np.ndarray]


def calendar_columns(columns: Sequence[ReadColumn], targets: np.ndarray) -> list[ReadColumn]:
    """The helpful cycles of the date columns, as columns of their own with their cells."""
    dates = [own for own in columns if own[0].kind == "date"][:MOST_DATES]
    names, found = {column.name for column, _ in columns}, list[ReadColumn]()
    for date, seconds in dates:
        rows = np.flatnonzero(~np.isnan(seconds))
        rows = rows[np.argsort(seconds[rows], kind="stable")][:: len(rows) // MOST_ROWS + 1]
        # Ranks, so that one wild target decides nothing.
        y = np.column_stack([_bins(own, len(rows)) for own in targets[rows, :8].T]).astype(float)
        for cycle in CYCLES:
            others = [own for own in [*found, *columns] if own[0] is not date][:MOST_COLUMNS]
            terms = [_bins(cells[rows], None if c.levels else BINS) for c, cells in others]
            name = f"{date.name} ({cycle})"
            if len(rows) and name not in names and _helps(cycle, seconds[rows], y, terms):
                kind, levels = ("text", WEEKDAYS) if cycle == "weekday" else ("number", ())
                column = Column(name, kind, levels, date=date.name, cycle=cycle)  # type: ignore[arg-type]
                found.append((column, in_cycle(cycle, seconds)))
    return found


def _helps(cycle: str, seconds: np.ndarray, y: np.ndarray, terms: list[np.ndarray]) -> bool:
    turns = (seconds - seconds[0]) / CYCLES[cycle]
    phase = in_cycle(cycle, seconds)
    parts = (phase / 366.01 * PARTS[cycle] if cycle == "day of year" else phase).astype(int)
    if turns[-1] < 1.5 or np.ptp(parts) == 0:
        return False
    # The other columns come first, so that a weekday which the table has already is not added.
    left = y - y.mean(axis=0)
    knots = np.linspace(0, turns[-1], int(np.clip(turns[-1] / 1.5, 1, 20)) + 1)
    hats = np.column_stack([np.interp(turns, knots, row) for row in np.eye(len(knots))])
    solver = np.linalg.pinv(hats.T @ hats)
    for _ in range(ROUNDS):
        left = left - hats @ (solver @ (hats.T @ left))
        for term in terms:
            left = left - _means(term, left, damping=2)[term]
    cells, cell = np.unique(turns.astype(int) * PARTS[cycle] + parts, return_inverse=True)
    means, part = _means(cell, left), cells % PARTS[cycle]
    counts = np.bincount(part)[part, None]
    elsewhere = (_means(part, means, damping=1)[part] * (counts + 1) - means) / counts
    gains = (means**2 - (means - elsewhere) ** 2).sum(axis=1)
    return bool(gains.mean() > CLEARLY * gains.std() / np.sqrt(len(gains)) + 1e-4 * y.var(0).sum())


def _bins(values: np.ndarray, count: int | None) -> np.ndarray:
    """Each value's number among the distinct ones, or, if those are many, its quantile bin."""
    _, place, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if count is None or len(sizes) <= min(3 * count, 31):
        return place
    return ((np.cumsum(sizes) - sizes / 2) * count / len(values)).astype(int)[place]


def _means(groups: np.ndarray, y: np.ndarray, damping: float = 0) -> np.ndarray:
    """(groups, outputs), pulled towards 0 as if by `damping` more rows."""
    sums = np.column_stack([np.bincount(groups, own) for own in y.T])
    return sums / (np.bincount(groups) + damping)[:, None]
