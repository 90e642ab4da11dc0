"""What a model does with its inputs, found by changing them in background rows.

An effect is a partial dependence: the mean prediction when every row is given the same value.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from relufit.columns.columns import Key
from relufit.report.subject import Subject, subject_of

FEW_VALUES = 12
PAIR_CANDIDATES = 8
CLOSE_CORRELATION = 0.7
IMPORTANCE_CELLS = 50_000_000  # bounds the work on a model with thousands of inputs


def importance(model: Any, X: Any = None, output: Key = 0) -> dict[str, float]:
    """Each input's share of the model's variation, largest first: the fit's own, if it has one."""
    subject = subject_of(model, X, output=output)
    return {subject.columns[j].name: share for j, share in ranked_inputs(subject).items()}


def strongest_pairs(
    model: Any, X: Any = None, count: int = 4, output: Key = 0
) -> dict[tuple[str, str], float]:
    """Pairs of inputs by the share of the prediction's variance that needs both at once."""
    subject = subject_of(model, X, output=output)
    pairs = list(ranked_pairs(subject, list(ranked_inputs(subject))).items())[:count]
    return {(subject.columns[i].name, subject.columns[j].name): share for (i, j), share in pairs}


def ranked_inputs(subject: Subject) -> dict[int, float]:
    kept = subject.network.facts.get("importance")
    # The fit keeps one ranking for all outputs together.
    if kept and (subject.network.n_outputs == 1 or subject.cells is None):
        shares = np.array([kept.get(column.name, 0.0) for column in subject.columns], float)
    else:
        rows = subject.background[: max(IMPORTANCE_CELLS // len(subject.columns) ** 2, 8)]
        base = subject.predicted[: len(rows)]
        changes = (_swapped(subject, rows, [j]) - base for j in range(len(subject.columns)))
        shares = np.array([np.mean(change**2) for change in changes])
    shares = shares / (shares.sum() or 1)
    return {int(j): float(shares[j]) for j in np.argsort(-shares, kind="stable")}


def ranked_pairs(subject: Subject, inputs: Sequence[int]) -> dict[tuple[int, int], float]:
    """Among the first few `inputs`. Mixed differences cancel all that either input does alone."""
    rows = subject.background
    varied = [j for j in inputs[:PAIR_CANDIDATES] if len(grid(subject, j, 2)) > 1]
    base = subject.predicted
    alone = {j: _swapped(subject, rows, [j]) for j in varied}
    shares = {}
    for i, j in combinations(varied, 2):
        mixed = base - alone[i] - alone[j] + _swapped(subject, rows, [i, j])
        shares[i, j] = float(np.mean(mixed**2) / 4 / (base.var() or 1))
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def companions(subject: Subject, inputs: Sequence[int]) -> dict[int, int]:
    """For each of `inputs` that moves closely with another in the user's rows, that other."""
    numeric = [j for j in inputs if subject.columns[j].kind != "text"]
    if subject.cells is None or len(subject.cells) < 30 or len(numeric) < 2:
        return {}
    ranks = np.column_stack([_centred_ranks(subject.background[:, j]) for j in numeric])
    closeness = abs(ranks.T @ ranks) - np.eye(len(numeric))
    nearest = zip(numeric, closeness.argmax(axis=1), closeness.max(axis=1), strict=True)
    return {j: numeric[k] for j, k, correlation in nearest if correlation > CLOSE_CORRELATION}


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """With ties alike and gaps in the middle, scaled to length 1."""
    known = np.sort(values[~np.isnan(values)])
    ranks = known.searchsorted(values, "left") + known.searchsorted(values, "right") - len(known)
    ranks[np.isnan(values)] = 0
    return ranks / (np.linalg.norm(ranks) or 1)


def _swapped(subject: Subject, rows: np.ndarray, columns: list[int]) -> np.ndarray:
    """Predictions when each row takes these columns from its neighbour."""
    changed = rows.copy()
    changed[:, columns] = np.roll(rows[:, columns], 1, axis=0)
    return subject.evaluate(changed)


def grid(subject: Subject, j: int, count: int) -> np.ndarray:
    """About `count` cells at which to draw column j: its commonest levels, or a range of values."""
    column = subject.columns[j]
    seen = None if subject.cells is None else subject.cells[:, j]
    if column.kind == "text":
        if seen is None:
            return np.arange(min(len(column.levels), count), dtype=float)
        counts = np.bincount(seen[seen >= 0].astype(int), minlength=len(column.levels))
        return np.sort(np.argsort(-counts, kind="stable")[:count]).astype(float)
    values = np.empty(0) if seen is None else seen[~np.isnan(seen)]
    if len(values) < 30 and column.low < column.high:  # too few rows to show the range
        return np.linspace(column.low, column.high, count)
    distinct = np.unique(values) if len(values) else np.array([column.fill])
    is_alone = len(subject.columns) == 1
    if len(distinct) <= (1 if is_alone else min(count, FEW_VALUES)):
        return distinct
    # A few far-off values would squeeze all the others into a corner.
    low, high = np.quantile(values, [0.005, 0.995])
    if is_alone or not 0 < high - low < np.ptp(values) / 1.5:
        low, high = distinct[0], distinct[-1]
    # Even steps, and more where the rows crowd.
    crowded = np.quantile(values, np.linspace(0, 1, count // 2)[1:-1], method="nearest")
    return np.union1d(np.linspace(low, high, count * 2 // 3 + 1), np.clip(crowded, low, high))


def dependence(subject: Subject, columns: list[int], points: np.ndarray, rows: int) -> np.ndarray:
    """(points, rows): predictions with `columns` set to each point in turn."""
    background = subject.background[: 1 if len(columns) == len(subject.columns) else rows]
    cells = np.tile(background, (len(points), 1))
    cells[:, columns] = np.repeat(points.reshape(len(points), -1), len(background), axis=0)
    values = subject.evaluate(cells).reshape(len(points), len(background))
    if len(columns) < len(subject.columns):
        # A few rows give the shape. The level comes from all of them, so that plots agree.
        values += subject.predicted.mean() - subject.predicted[:rows].mean()
    return values
