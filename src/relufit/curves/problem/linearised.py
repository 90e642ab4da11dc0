"""A fit as a linear model in small changes, which is what its errors are computed from.

Near the fit, moving a kink is the same as letting its two pieces part there. So the model is linear
in the two end values of every piece and in the covariates' effects, and a kink moves by the gap
between its pieces over its bend. A constraint that the fit touches counts as an equality.
"""

from typing import Any

import numpy as np
from scipy.linalg import null_space

from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.points import Points

ACTIVE = 1e-9  # relative distance at which a bound counts as reached
DENSE_UP_TO = 200_000  # entries of the design


class Linearised:
    """The parameters are the end values, piece by piece, and then the effects times `scales`.

    The columns of `free` are the directions in which the rules let them move.
    """

    def __init__(self, curve: Curve, data: Points, rules: Rules, pin: Any = False) -> None:
        self.curve, self.data, self.rules = curve, data, rules
        self.limits = rules.limits_at(curve.knots, curve.steps)
        self.scales = np.zeros(0) if data.z is None else np.abs(data.z).max(axis=0)
        widths, kinks, slopes = np.diff(curve.knots), curve.knots[1:-1], curve.slopes
        self.unit = np.eye(2 * len(widths) + len(self.scales))
        starts, ends = (self.unit[side : 2 * len(widths) : 2] for side in (0, 1))
        self.slope_rows, self.gap_rows = (ends - starts) / widths[:, None], ends[:-1] - starts[1:]

        rounding = ACTIVE * np.ptp(curve.values) + 8 * np.spacing(np.abs(curve.values).max())
        self.straight = np.abs(np.diff(slopes)) <= rounding * (1 / widths[:-1] + 1 / widths[1:])
        self.held_kinks = (kinks == self.limits.kinks.T).any(axis=0) | pin
        if rules.fixed.size:
            self.held_kinks |= np.isin(kinks, rules.fixed)
        at_bound = (np.abs(self.limits.slopes.T - slopes) <= rounding / widths).any(axis=0)
        rows = [self.gap_rows[self.held_kinks | self.straight], self.slope_rows[at_bound]]
        if rules.curvature:
            rows.append(np.diff(self.slope_rows, axis=0)[self.straight])
        if rules.through is not None:
            rows.append(dense(self.rows(rules.through.x)))
        held = np.vstack(rows)
        held /= np.abs(held).max(axis=1, keepdims=True)
        self.free = null_space(held, rcond=1e-10) if len(held) else self.unit
        self.design = self.rows(data.x, data.z)

    def rows(self, x: np.ndarray, z: np.ndarray | None = None) -> Any:
        """How the fitted value at each x depends on the parameters. Sparse, if that is large."""
        knots, size = self.curve.knots, len(self.unit)
        piece = knots[1:-1].searchsorted(x, side="right")
        u = (x - knots[piece]) / np.diff(knots)[piece]
        entries, columns = np.column_stack([1 - u, u]), 2 * piece[:, None] + np.arange(2)
        if z is not None:
            entries = np.hstack([entries, z / self.scales])
            columns = np.hstack([columns, np.broadcast_to(np.arange(size)[-z.shape[1] :], z.shape)])
        if len(x) * size <= DENSE_UP_TO:
            rows = np.zeros((len(x), size))
            rows[np.arange(len(x))[:, None], columns] = entries
            return rows
        from scipy.sparse import csr_array  # slow to import

        firsts = np.arange(len(x) + 1) * entries.shape[1]
        return csr_array((entries.ravel(), columns.ravel(), firsts), shape=(len(x), size))

    def gram(self, weights: np.ndarray) -> np.ndarray:
        return dense(self.design.T @ (self.design * weights[:, None]))

    def inverse_root(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """R, with R R' the inverse of the information, and the directions that have none."""
        gram = self.gram(weights)
        strengths, directions = np.linalg.eigh(self.free.T @ gram @ self.free)
        seen, directions = strengths > 1e-13 * gram.max(), self.free @ directions
        return directions[:, seen] / np.sqrt(strengths[seen]), directions[:, ~seen]


def dense(matrix: Any) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
