"""Standard errors by the delta method.

Near the fit, moving a kink is the same as letting its two pieces part there. So the model is linear
in the two end values of every piece, and a kink moves by the gap between them over its bend.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, null_space
from scipy.special import stdtrit

from relufit.curves.inference.profiles import Profile, profiles
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.points import Points
from relufit.network.polyline import Polyline

ACTIVE = 1e-9  # relative distance at which a bound counts as reached


@dataclass(frozen=True, eq=False)
class Estimates:
    """Values with their standard errors and intervals.

    The error is zero where a constraint holds the value, and infinite where the data leave it open.
    """

    value: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The pieces' end values have the covariance sigma^2 root root', and are open along `blind`.

    Under Huber's loss, `data` have their outliers drawn in, and this is their least-squares fit.
    """

    polyline: Polyline
    data: Points
    rules: Rules
    root: np.ndarray
    blind: np.ndarray
    held_kinks: np.ndarray
    sigma: float
    degrees_of_freedom: int

    def quantile(self, coverage: float) -> float:
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.95; got {coverage!r}.")
        return float(stdtrit(self.degrees_of_freedom, (1 + coverage) / 2))

    @cached_property
    def _kink_errors(self) -> np.ndarray:
        line = self.polyline
        straight, bends = _straight(line), np.abs(np.diff(line.slopes))
        errors = self._errors(_gap_rows(line)) / np.where(straight, 1, bends)
        return np.where(self.held_kinks, 0, np.where(straight, np.inf, errors))

    @cached_property
    def _profiles(self) -> list[Profile]:
        return list(profiles(self.polyline, self.data, self.rules, self._kink_errors, self.sigma))

    def kinks(self, coverage: float) -> Estimates:
        line = self.polyline
        found = self._estimates(line.kinks, self._kink_errors, coverage)
        low, high = np.clip([found.low, found.high], line.x[0], line.x[-1])
        for profile in self._profiles:
            low[profile.kink], high[profile.kink] = profile.interval(self.quantile(coverage))
        return replace(found, low=low, high=high)

    def slopes(self, coverage: float) -> Estimates:
        """Widened to what each slope can be while a kink beside it runs over its interval."""
        rows, gaps = _slope_rows(self.polyline), _gap_rows(self.polyline)
        found = self._estimates(self.polyline.slopes, self._errors(rows), coverage)
        for profile in self._profiles:
            gap = gaps[profile.kink] @ self.root
            for piece in (profile.kink, profile.kink + 1):
                if 0 < found.standard_error[piece] < np.inf:
                    slope = rows[piece] @ self.root
                    held = self.sigma * np.linalg.norm(slope - gap * (slope @ gap) / (gap @ gap))
                    down, up = profile.slope_reach(piece, held, self.quantile(coverage))
                    found.low[piece] = min(found.low[piece], found.value[piece] + down)
                    found.high[piece] = max(found.high[piece], found.value[piece] + up)
        return found

    def slope_changes(self, coverage: float) -> Estimates:
        errors = self._errors(np.diff(_slope_rows(self.polyline), axis=0))
        return self._estimates(np.diff(self.polyline.slopes), errors, coverage)

    def curve_errors(self, x: np.ndarray) -> np.ndarray:
        """The standard error of the fitted value at each x."""
        if self.polyline.outside == "hold":
            x = np.clip(x, *self.polyline.x[[0, -1]])
        piece, u = _locate(self.polyline, x)
        a, b = self.root[::2], self.root[1::2]
        aa, ab, bb = (np.sum(product, axis=1)[piece] for product in (a * a, a * b, b * b))
        variance = (1 - u) ** 2 * aa + 2 * u * (1 - u) * ab + u**2 * bb
        return self.sigma * np.sqrt(np.maximum(variance, 0))

    def _errors(self, rows: np.ndarray) -> np.ndarray:
        sizes = np.abs(rows).max(axis=1, initial=0)
        units = rows / sizes[:, None]
        spread = np.linalg.norm(units @ self.root, axis=1)
        spread[spread < 1e-12 * np.abs(self.root).max(initial=0)] = 0
        open_ = np.linalg.norm(units @ self.blind, axis=1) > 1e-6
        return np.where(open_, np.inf, self.sigma * sizes * spread)

    def _estimates(self, values: np.ndarray, errors: np.ndarray, coverage: float) -> Estimates:
        reach = self.quantile(coverage) * errors
        return Estimates(values, errors, values - reach, values + reach)


def uncertainty(
    line: Polyline, data: Points, rules: Rules, huber_delta: float | None
) -> Uncertainty:
    """Weights count as inverse variances, and constraints that the fit touches as equalities."""
    held_rows, held_kinks = _held(line, rules)
    free = null_space(held_rows, rcond=1e-10) if len(held_rows) else np.eye(2 * line.pieces)
    piece, u = _locate(line, data.x)
    products = ((1 - u) ** 2, u * (1 - u), u * (1 - u), u**2)
    sums = np.array([np.bincount(piece, data.w * p, line.pieces) for p in products])
    information = free.T @ block_diag(*sums.T.reshape(-1, 2, 2)) @ free
    strengths, directions = np.linalg.eigh(information)
    seen = strengths > 1e-13 * sums.max()
    root, blind = free @ directions[:, seen] / np.sqrt(strengths[seen]), free @ directions[:, ~seen]
    # Two points and a free kink make a jump, which could lie anywhere between those points.
    distinct = data.merged().x
    inside = distinct.searchsorted(line.x[1:], "right") - distinct.searchsorted(line.x[:-1])
    jumps = (inside < 3) & (np.r_[False, ~held_kinks] | np.r_[~held_kinks, False])
    blind = np.hstack([blind, free @ free[jumps.repeat(2)].T])

    residuals = np.sqrt(data.w) * (data.y - line(data.x))
    n, rank = len(data), int(seen.sum())
    if huber_delta is not None:  # Huber's covariance, with his correction for small samples
        inliers = max(float(np.mean(np.abs(residuals) <= huber_delta)), 1 / n)
        correction = 1 + rank / n * (1 - inliers) / inliers
        residuals = np.clip(residuals, -huber_delta, huber_delta) * correction / inliers
        data = replace(data, y=line(data.x) + residuals / np.sqrt(data.w))
    sigma = np.sqrt(residuals @ residuals / (n - rank)) if n > rank else np.nan
    return Uncertainty(line, data, rules, root, blind, held_kinks, float(sigma), n - rank)


def _held(line: Polyline, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Rows that must not change, each of size one, and which kinks cannot move."""
    limits, slope_rows, straight = rules.limits(line.pieces), _slope_rows(line), _straight(line)
    held_kinks = np.isin(line.kinks, rules.fixed) | (line.kinks == limits.kinks.T).any(axis=0)
    at_bound = (np.abs(limits.slopes.T - line.slopes) <= _slope_tolerance(line)).any(axis=0)
    rows = [_gap_rows(line)[held_kinks | straight], slope_rows[at_bound]]
    if rules.curvature:
        rows.append(np.diff(slope_rows, axis=0)[straight])
    if rules.through is not None:
        piece, u = _locate(line, rules.through.x)
        rows.append(_rows(line, 2 * piece, 1 - u, u))
    stacked = np.vstack(rows)
    return stacked / np.abs(stacked).max(axis=1, keepdims=True), held_kinks


def _slope_tolerance(line: Polyline) -> np.ndarray:
    return (ACTIVE * np.ptp(line.y) + 8 * np.spacing(np.abs(line.y).max())) / np.diff(line.x)


def _straight(line: Polyline) -> np.ndarray:
    tolerance = _slope_tolerance(line)
    return np.abs(np.diff(line.slopes)) <= tolerance[:-1] + tolerance[1:]


def _locate(line: Polyline, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each x's piece, and its share of the way along it."""
    piece = line.kinks.searchsorted(x, side="right")
    return piece, (x - line.x[piece]) / np.diff(line.x)[piece]


def _rows(line: Polyline, first: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    rows, index = np.zeros((len(first), 2 * line.pieces)), np.arange(len(first))
    rows[index, first], rows[index, first + 1] = one, other
    return rows


def _slope_rows(line: Polyline) -> np.ndarray:
    return _rows(line, 2 * np.arange(line.pieces), -1 / np.diff(line.x), 1 / np.diff(line.x))


def _gap_rows(line: Polyline) -> np.ndarray:
    ones = np.ones(line.pieces - 1)
    return _rows(line, 2 * np.arange(line.pieces - 1) + 1, ones, -ones)
