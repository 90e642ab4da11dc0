"""Prediction intervals: a typical error for each row, times quantiles of past scaled errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from relufit.network.member import Knots, Lookup
from relufit.network.novelty import Novelty


@dataclass(frozen=True, eq=False)
class Calibration:
    """Arrays end in one entry per output.

    The log of the typical error is a sum of polylines: `lookup` on the columns, and `level_logs`
    at `levels` on the prediction itself. `scores` are the held-out errors over their typical
    size, as evenly spaced quantiles. `shares` are the members' weights, and `centre` is the
    constant that the last member adds. `novelty` widens the intervals of unlike rows.
    """

    knots: Knots
    lookup: Lookup
    levels: np.ndarray
    level_logs: np.ndarray
    scores: np.ndarray
    shares: np.ndarray
    centre: np.ndarray
    novelty: Novelty | None = None
    bounds: np.ndarray | None = None  # (2, outputs), which no end passes; infinite if open

    def check(self, members: int, outputs: int) -> None:
        tables = (self.lookup.values, self.levels, self.level_logs, self.scores, self.shares)
        rows = (
            self.knots.starts[-1],
            len(self.levels),
            len(self.levels),
            len(self.scores),
            members,
        )
        shaped = [table.shape for table in tables] == [(count, outputs) for count in rows]
        finite = all(table.size and np.isfinite(table).all() for table in (*tables, self.centre))
        known = np.isin(self.lookup.columns, range(len(self.knots.each))).all()
        shaped &= self.bounds is None or self.bounds.shape == (2, outputs)
        if not (shaped and finite and known and self.centre.shape == (outputs,)):
            raise ValueError("The calibration of the intervals does not match the network.")
        if self.novelty is not None:
            self.novelty.check(len(self.knots.each), outputs)

    def typical_error(self, cells: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        channels = self.lookup(*self.knots.locate(cells))
        logs = channels.reshape(len(cells), -1, prediction.shape[1]).sum(axis=1)
        for k, output in enumerate(prediction.T):
            logs[:, k] += np.interp(output, self.levels[:, k], self.level_logs[:, k])
        return np.exp(logs)

    def for_copy(self, cells: np.ndarray, original: np.ndarray, copy: np.ndarray) -> "Calibration":
        """For one member that imitates the network: wider by how far it strays on these rows."""
        strays = np.mean(abs(copy - original) / (self.typical_error(cells, original) + 1e-300), 0)
        wider = np.log(np.hypot(1, np.minimum(strays * np.sqrt(np.pi / 2), 1e100)))
        return replace(self, level_logs=self.level_logs + wider, shares=np.ones((1, len(wider))))

    def interval(
        self, cells: np.ndarray, member_outputs: Sequence[np.ndarray], coverage: float
    ) -> tuple[np.ndarray, np.ndarray]:
        parts = np.array(member_outputs)
        prediction = parts.sum(axis=0)
        # Where the members disagree, their weighted mean has a standard error of its own.
        parts[-1] -= self.centre
        apart = parts - self.shares[:, None] * parts.sum(axis=0)
        scale = np.hypot(self.typical_error(cells, prediction), np.sqrt((apart**2).sum(axis=0)))
        tail = (1 - coverage) / 2
        below, above = -_upper_score(-self.scores[::-1], tail), _upper_score(self.scores, tail)
        more = 0 if self.novelty is None else NormalDist().inv_cdf(tail) * self.novelty.error(cells)
        middle = prediction + scale * (below + above) / 2
        half = np.hypot(scale * (above - below) / 2, more)
        least, most = (-np.inf, np.inf) if self.bounds is None else self.bounds
        return (middle - half).clip(least, most), (middle + half).clip(least, most)


def _upper_score(scores: np.ndarray, tail: float) -> np.ndarray:
    """The score that a new one exceeds with this chance; past the last, as in a normal tail."""
    least = 1 / (len(scores) + 1)
    if tail >= least:
        return np.quantile(scores, 1 - tail, axis=0, method="weibull")
    stretch = NormalDist().inv_cdf(tail) / NormalDist().inv_cdf(min(least, 0.25))
    middle = np.median(scores, axis=0)
    return middle + stretch * (scores[-1] - middle)
