"""From rehearsals and probes to the further error of unlike rows: a fact, and wider intervals.

With u the distance past a column's data, in widths of its range:

- The squared excess of later rows starts at once and grows in step with u, as a random walk's does.
- Past the end of any other column, the excess grows as u times the root of its importance.
- To both is added the distance of the prediction from its own trend, since it levels off.

A new subject adds one constant. Between two levels of a grid the error is a parabola.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.columns.columns import UNSEEN, Column
from relufit.network.member import Knots, Lookup
from relufit.training.unlike import probing
from relufit.training.unlike.probing import Evaluate

SPANS = np.array([0.003, 0.05, 0.15, 0.4, 1, 2, 1e4])  # where the polylines bend past the data
IN_GAP = np.array([0, 0.2, 0.5, 0.8])  # and between two levels
PARABOLA = 4 * IN_GAP * (1 - IN_GAP)
PARABOLA_MEAN, PARABOLA_SQUARE = 2 / 3, 8 / 15
Polyline = tuple[np.ndarray, np.ndarray]  # knots, and values (knots, outputs)


def drift(spans: np.ndarray) -> np.ndarray:
    """The shape of later rows' excess, about 1 on average over the rehearsed horizon."""
    return np.sqrt(0.5 + 2.5 * spans)


@dataclass(frozen=True)
class Widening:
    """The `most_columns` strongest columns are probed, each with about so many `evaluations`.

    A column is a grid if it has at most `most_levels`, with `least_rows` at each on average. At
    its levels, the squared error is at least a `least_share` of the held-out one.
    """

    most_columns: int = 24
    evaluations: int = 400
    most_levels: int = 40
    least_rows: float = 3
    least_share: float = 0.16

    def rows_for(self, rows: np.ndarray, values: int) -> np.ndarray:
        return rows[: max(self.evaluations // values, 8)]

    def gaps(
        self, evaluate: Evaluate, rows: np.ndarray, ranked: Sequence[int], each: Sequence[Column]
    ) -> tuple[dict[int, Polyline], np.ndarray]:
        """A polyline for each grid column, and the mean squared error between all their levels."""
        polylines, bias, squares, bias_squares = {}, np.zeros(()), np.zeros(()), np.zeros(())
        for j in ranked[: self.most_columns]:
            levels = np.unique(rows[~np.isnan(rows[:, j]), j])
            most = min(self.most_levels, len(rows) / self.least_rows)
            if each[j].kind != "number" or not 2 <= len(levels) <= most:
                continue
            levels = np.union1d(levels, [each[j].low, each[j].high])
            widths = np.diff(levels) / (levels[-1] - levels[0])
            knots = np.append(levels[:-1, None] + np.diff(levels)[:, None] * IN_GAP, levels[-1])
            if widths.min() < 1e-9 or not (np.diff(knots) > 0).all():
                continue
            own = self.rows_for(rows, 2 * len(levels))
            means, sizes = probing.between_levels(evaluate, own, j, levels)
            values = (sizes[:, None] * PARABOLA[:, None]).reshape(-1, sizes.shape[1])
            polylines[j] = knots, np.vstack([values, 0 * values[0]])
            if len(levels) > 2:  # two levels are mostly a yes and a no, with nothing between
                squares = squares + PARABOLA_SQUARE * widths @ sizes**2
                bias = bias + PARABOLA_MEAN * widths @ means
                bias_squares = bias_squares + (PARABOLA_MEAN * widths @ means) ** 2
        # Biases of one sign add up, which parts that add in squares must make up for.
        total = np.maximum(squares + bias**2 - bias_squares, squares)
        factor = np.sqrt((total + 1e-300) / (squares + 1e-300))
        return {j: (knots, factor * own) for j, (knots, own) in polylines.items()}, total

    def polylines(
        self,
        evaluate: Evaluate,
        rows: np.ndarray,
        ranked: Sequence[int],
        each: Sequence[Column],
        gaps: dict[int, Polyline],
        excess: dict[int, np.ndarray],
    ) -> tuple[Knots, Lookup]:
        """`excess` (2, SPANS, outputs) is what rehearsals found below and above a column's data."""
        zero, found = 0 * evaluate(rows[:1]), {}
        for j in {*ranked[: self.most_columns], *excess}:
            column, span = each[j], each[j].high - each[j].low
            if column.kind == "text":
                unseen = probing.unseen_level(evaluate, self.rows_for(rows, 2), j)
                knots = np.arange(UNSEEN, len(column.levels))
                found[j] = knots, np.vstack([unseen, zero.repeat(len(column.levels), axis=0)])
                continue
            inside = gaps.get(j, (np.array([column.low, column.high]), zero.repeat(2, axis=0)))
            own = self.rows_for(rows, 2 * len(SPANS))
            ends = [
                probing.lost_trend(evaluate, own, j, edge, step, SPANS)
                for edge, step in ((column.low, -span), (column.high, span))
            ]
            below, above = np.hypot(ends, excess.get(j, 0))
            knots = np.concatenate(
                [column.low - span * SPANS[::-1], inside[0], column.high + span * SPANS]
            )
            if (np.diff(knots) > 0).all():
                found[j] = knots, np.vstack([below[::-1], inside[1], above])
        parts = [found.get(j, (np.zeros(0), zero[:0])) for j in range(len(each))]
        values = np.vstack([own for _, part in parts for own in (part, zero)])
        return Knots(tuple(at for at, _ in parts)), Lookup(np.array(sorted(found) or [0]), values)
