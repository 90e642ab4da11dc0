"""What a model does with its inputs, found by changing them in background rows.

An effect is a partial dependence: the mean prediction when every row is given the same value.
For an input that moves with others that would make rows that never occur, so its effect is an
accumulated local effect (Apley and Zhu, 2020): each small step in it is tried only on the rows
that lie at that step, and the mean changes are added up.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from relufit.columns.columns import Key
from relufit.network.importance import importance_shares, swapped
from relufit.report.subject import Subject, subject_of

FEW_VALUES = 12
PAIR_CANDIDATES, PAIR_ROWS = 8, 1000
PILOT_ROWS, MOST_EVALUATIONS = 64, 40_000
LOCAL_ROWS, NEAREST_ROWS = 5000, 5
MOST_CELLS = 5_000_000  # bounds the work on a model with hundreds of inputs


def importance(model: Any, X: Any = None, output: Key = 0) -> dict[str, float]:
    """Each input's share of the change that shuffling it brings, largest first.

    It is measured on the rows X. Without them it is what the fit measured on its own rows.

    >>> from relufit import Network
    >>> importance(Network.from_layers([([[0.0], [3.0]], [1.0])]), [[0, 5], [1, 7]])
    {'x1': 1.0, 'x0': 0.0}
    """
    subject = subject_of(model, X, output=output)
    return {subject.columns[j].name: share for j, share in ranked_inputs(subject).items()}


def strongest_pairs(
    model: Any, X: Any = None, count: int = 4, output: Key = 0
) -> dict[tuple[str, str], float]:
    """Pairs of inputs by the share of the prediction's variance that needs both at once.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> report.strongest_pairs(plane, X)
    {('x1', 'x0'): 0.0}
    """
    subject = subject_of(model, X, output=output)
    pairs = list(ranked_pairs(subject, list(ranked_inputs(subject))).items())[:count]
    return {(subject.columns[i].name, subject.columns[j].name): share for (i, j), share in pairs}


def ranked_inputs(subject: Subject, all_outputs: bool = False) -> dict[int, float]:
    kept = subject.network.facts.get("importance")
    if kept and subject.cells is None:
        shares = np.array([kept.get(column.name, 0.0) for column in subject.columns], float)
    else:
        shares = _shares(subject, None, all_outputs)
    return {int(j): float(shares[j]) for j in np.argsort(-shares, kind="stable")}


def ranked_groups(
    subject: Subject, alone: dict[int, float], all_outputs: bool = False
) -> dict[tuple[int, ...], float]:
    """The shares when inputs that move together are shuffled together; `alone` orders each."""
    groups = list(dict.fromkeys(tuple(k for k in alone if k in subject.group(j)) for j in alone))
    if len(groups) == len(alone):
        return {(j,): share for j, share in alone.items()}
    shares = _shares(subject, groups, all_outputs)
    return {groups[k]: float(shares[k]) for k in np.argsort(-shares, kind="stable")}


def _shares(
    subject: Subject, groups: Sequence[Sequence[int]] | None, all_outputs: bool
) -> np.ndarray:
    outputs = slice(None) if all_outputs else [subject.output]
    cells = subject.background if subject.cells is None else subject.cells
    return importance_shares(subject.network, cells, None, groups, outputs)


def ranked_pairs(subject: Subject, inputs: Sequence[int]) -> dict[tuple[int, int], float]:
    """Among the first few `inputs`. Mixed differences cancel all that either input does alone."""
    rows, base = subject.background[:PAIR_ROWS], subject.predicted[:PAIR_ROWS]
    varied = [j for j in inputs[:PAIR_CANDIDATES] if len(grid(subject, j, 2)) > 1]
    alone = {j: subject.evaluate(swapped(rows, [j])) for j in varied}
    shares = {}
    for i, j in combinations(varied, 2):
        mixed = base - alone[i] - alone[j] + subject.evaluate(swapped(rows, [i, j]))
        shares[i, j] = float(np.mean(mixed**2) / 4 / (base.var() or 1))
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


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


def dependence(
    subject: Subject, columns: list[int], points: np.ndarray, tolerance: float
) -> np.ndarray:
    """(points, rows): predictions with `columns` set to each point in turn.

    It takes the rows that bring the standard error of the mean curve's shape down to `tolerance`
    of the predictions' spread, as far as the table and MOST_EVALUATIONS allow.
    """

    def curves(rows: np.ndarray) -> np.ndarray:
        cells = np.tile(rows, (len(points), 1))
        cells[:, columns] = np.repeat(points.reshape(len(points), -1), len(rows), axis=0)
        return subject.evaluate(cells).reshape(len(points), len(rows))

    if len(columns) == len(subject.columns):
        return curves(subject.background[:1])
    values = curves(subject.background[:PILOT_ROWS])
    variance = (values - values.mean(axis=0)).var(axis=1).max() / (subject.predicted.var() or 1)
    most = min(MOST_EVALUATIONS, MOST_CELLS // len(subject.columns)) // len(points)
    count = int(min(variance / tolerance**2, most))
    values = np.hstack([values, curves(subject.background[PILOT_ROWS:count])])
    # The level comes from all rows, so that plots agree.
    return values + subject.predicted.mean() - subject.predicted[: values.shape[1]].mean()


def local_effect(subject: Subject, j: int, at: np.ndarray) -> np.ndarray:
    """The accumulated local effect of column j at the rising values `at`, around the mean."""
    rows = subject.background[: max(LOCAL_ROWS, MOST_EVALUATIONS // len(at))]
    rows = rows[~np.isnan(rows[:, j])]
    rows = rows[np.argsort(rows[:, j], kind="stable")]
    # A step with few rows of its own borrows the nearest on either side.
    starts = np.maximum(rows[:, j].searchsorted(at[:-1], "left") - NEAREST_ROWS, 0)
    stops = rows[:, j].searchsorted(at[1:], "right") + NEAREST_ROWS
    curve = np.zeros(len(at))
    for k, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        ends = np.tile(rows[start:stop], (2, 1, 1))
        ends[:, :, j] = at[k : k + 2, None]
        curve[k + 1] = curve[k] + np.mean(subject.evaluate(ends[1]) - subject.evaluate(ends[0]))
    return curve - np.interp(rows[:, j], at, curve).mean() + subject.predicted.mean()
