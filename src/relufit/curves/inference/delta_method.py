"""Standard errors by the delta method, under the noise that the residuals show.

With the linearised design X, the fit's weights W and the noise's covariance S, the parameters have
the sandwich covariance A X' W S W X A, where A is the inverse of X' W X. For even, independent
noise that is sigma^2 A. Quantiles are Student's, with as many degrees of freedom as S is known
with.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from relufit.curves.fit.fitter import Fitter
from relufit.curves.inference.profiles import PROFILE_UP_TO, Profile, jump_interval, profile
from relufit.curves.noise.model import estimate_noise
from relufit.curves.problem.least_squares import Problem
from relufit.curves.problem.linearised import Linearised, dense


@dataclass(frozen=True, eq=False)
class Estimates:
    """Values with their standard errors and intervals.

    The error is zero where a constraint holds the value, and infinite where the data leave it open.
    """

    value: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __getitem__(self, index: np.ndarray) -> "Estimates":
        return Estimates(*(part[index] for part in vars(self).values()))


class Uncertainty:
    """The parameters have the covariance root root', and are open along `blind`.

    Under Huber's loss, `data` have their outliers drawn in, and this is their least-squares fit.
    """

    def __init__(
        self, model: Linearised, weights: np.ndarray, huber_delta: float | None, assume: bool
    ) -> None:
        self.model, self.curve, data = model, model.curve, model.data
        self.root, blind = model.inverse_root(weights)
        residuals, n, rank = data.residuals(self.curve), len(data), self.root.shape[1]
        fitted = data.y - residuals
        if huber_delta is not None:  # Huber's covariance, with his correction for small samples
            limits = huber_delta / np.sqrt(weights)
            inliers = max(float(np.mean(np.abs(residuals) <= limits)), 1 / n)
            correction = 1 + rank / n * (1 - inliers) / inliers
            residuals = np.clip(residuals, -limits, limits) * correction / inliers
        self.data = replace(data, y=fitted + residuals, w=weights)
        self.noise = noise = estimate_noise(model, residuals, assume)
        self.degrees_of_freedom = freedom = n - rank - len(self.curve.steps)
        self.sigma = float(np.sqrt(data.w @ residuals**2 / freedom)) if freedom > 0 else np.nan
        self._plain_root = self.root
        if noise.is_plain and weights is data.w:
            self.root = self.sigma * self.root
        else:
            loadings = model.design * (weights * np.sqrt(noise.variances / data.w))[:, None]
            sizes, axes = np.linalg.eigh(self.root.T @ noise.covariance(loadings) @ self.root)
            self.root = self.root @ axes * np.sqrt(np.maximum(sizes, 0))
        # Two points and a free kink make a jump, which could lie anywhere between those points.
        # At an end of the data, repeats of them settle the matter.
        distinct, knots, loose = data.merged().x, self.curve.knots, ~model.held_kinks
        inside = distinct.searchsorted(knots[1:], "right") - distinct.searchsorted(knots[:-1])
        steep = (inside < 3) & (np.append(False, loose) | np.append(loose, False))
        steep[[0, -1]] &= np.array([np.sum(data.x <= knots[1]), np.sum(data.x >= knots[-2])]) < 3
        self.blind = np.hstack([blind, model.free @ model.free[np.flatnonzero(steep.repeat(2))].T])

    def quantile(self, coverage: float) -> float:
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.95; got {coverage!r}.")
        return float(stdtrit(self.noise.freedom, (1 + coverage) / 2))

    @cached_property
    def _kink_errors(self) -> np.ndarray:
        model, bends = self.model, np.abs(np.diff(self.curve.slopes))
        errors = self._errors(model.gap_rows) / np.where(model.straight, 1, bends)
        return np.where(model.held_kinks, 0, np.where(model.straight, np.inf, errors))

    @cached_property
    def _problem(self) -> Problem:
        data = self.data.less(self.curve.effects)
        return Fitter(data, self.model.rules, self.curve.pieces).exact_at(self.curve.knots)

    def _sse_per_variance(self, row: np.ndarray) -> float:
        """How much the SSE grows, with the effects held, as this row moves by a standard error."""
        root = self._plain_root
        if count := len(self.model.scales):
            own = np.linalg.qr(root[-count:].T)[0]
            root = root - root @ own @ own.T
        return float(np.sum((row @ self.root) ** 2) / (np.sum((row @ root) ** 2) or 1))

    @cached_property
    def profiles(self) -> list[Profile]:
        """One for each kink that has a standard error."""
        errors, found = self._kink_errors, []
        free = (errors > 0) & np.isfinite(errors)
        for kink in np.flatnonzero(free & (self.curve.pieces <= PROFILE_UP_TO)).tolist():
            variance = self._sse_per_variance(self.model.gap_rows[kink])
            if variance > 100 * self._problem.resolution * self._problem.sse_per_cost:  # not exact
                found.append(profile(self._problem, self.curve, kink, free, errors[kink], variance))
        return found

    def kinks(self, coverage: float) -> Estimates:
        curve, quantile = self.curve, self.quantile(coverage)
        found = self._estimates(curve.knots[1:-1], self._kink_errors.copy(), coverage)
        low, high = np.clip([found.low, found.high], *curve.knots[[0, -1]])
        for each in self.profiles:
            low[each.kink], high[each.kink] = each.interval(quantile)
        for step, row in zip(curve.steps, self._jump_rows, strict=True):
            if curve.knots[step + 1] not in self.model.rules.fixed:
                variance = self._sse_per_variance(row) * (quantile / ndtri((1 + coverage) / 2)) ** 2
                low[step], high[step] = jump_interval(
                    self._problem, curve, step, variance, coverage
                )
                found.standard_error[step] = (high[step] - low[step]) / (2 * quantile)
        return replace(found, low=low, high=high)[curve.long_pieces[1:] - 1]

    def slopes(self, coverage: float) -> Estimates:
        """Widened to what each slope can be while a kink beside it runs over its interval."""
        rows = self.model.slope_rows
        found = self._estimates(self.curve.slopes, self._errors(rows), coverage)
        for each in self.profiles:
            gap = self.model.gap_rows[each.kink] @ self.root
            for piece in (each.kink, each.kink + 1):
                if 0 < found.standard_error[piece] < np.inf:
                    slope = rows[piece] @ self.root
                    held = float(np.linalg.norm(slope - gap * (slope @ gap) / (gap @ gap)))
                    down, up = each.slope_reach(piece, held, self.quantile(coverage))
                    found.low[piece] = min(found.low[piece], found.value[piece] + down)
                    found.high[piece] = max(found.high[piece], found.value[piece] + up)
        return found[self.curve.long_pieces]

    def slope_changes(self, coverage: float) -> Estimates:
        long = self.curve.long_pieces
        errors = self._errors(np.diff(self.model.slope_rows[long], axis=0))
        return self._estimates(np.diff(self.curve.slopes[long]), errors, coverage)

    @property
    def _jump_rows(self) -> np.ndarray:
        steps = list(self.curve.steps)
        return self.model.slope_rows[steps] * np.diff(self.curve.knots)[steps, None]

    def jumps(self, coverage: float) -> Estimates:
        sizes = np.diff(self.curve.values)[list(self.curve.steps)]
        return self._estimates(sizes, self._errors(self._jump_rows), coverage)

    def effects(self, coverage: float) -> Estimates:
        unit, scales = self.model.unit, self.model.scales
        errors = self._errors(unit[len(unit) - len(scales) :]) / scales
        return self._estimates(self.curve.effects, errors, coverage)

    def curve_errors(self, x: np.ndarray, z: np.ndarray | None) -> np.ndarray:
        """The standard error of the fitted value at each x, with the covariates z or else zero."""
        rows = self.model.rows(x, z)
        return np.concatenate(
            [
                np.linalg.norm(dense(rows[k : k + 4096]) @ self.root, axis=1)
                for k in range(0, len(x) + 1, 4096)
            ]
        )

    def _errors(self, rows: np.ndarray) -> np.ndarray:
        sizes = np.abs(rows).max(axis=1, initial=0)
        units = rows / sizes[:, None]
        spread = np.linalg.norm(units @ self.root, axis=1)
        spread[spread < 1e-12 * np.abs(self.root).max(initial=0)] = 0
        open_ = np.linalg.norm(units @ self.blind, axis=1) > 1e-6
        return np.where(open_, np.inf, sizes * spread)

    def _estimates(self, values: np.ndarray, errors: np.ndarray, coverage: float) -> Estimates:
        reach = self.quantile(coverage) * errors
        return Estimates(values, errors, values - reach, values + reach)
