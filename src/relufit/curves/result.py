"""CurveFit: a fitted polyline, with what the data say about it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from relufit._util.wording import counted
from relufit.curves.covariates import Covariates
from relufit.curves.fit.kink_test import kink_p_value
from relufit.curves.fit.procedure import Fitted, Request
from relufit.curves.has_polyline import HasPolyline
from relufit.curves.inference.delta_method import Estimates, Uncertainty
from relufit.curves.plots import Picture, plot_fit
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.linearised import Linearised
from relufit.curves.problem.points import Points
from relufit.curves.summary import Summary, Terms
from relufit.network.network import Network
from relufit.network.polyline import Polyline, as_numbers


@dataclass(frozen=True, eq=False)
class CurveFit(HasPolyline):
    """What `fit_polyline` returns. With covariates, `polyline` is the curve where they are zero.

    `sse` is the sum of squared errors under the user's weights, whatever the loss. It and the
    sorted `data` are on the log axes, if there are any. `proved` says that no other kinks do
    better.
    """

    sse: float
    data: Points
    rules: Rules
    request: Request
    fitted: Fitted
    covariates: Covariates | None = None

    @classmethod
    def of(
        cls,
        fitted: Fitted,
        blank: Polyline,
        data: Points,
        rules: Rules,
        request: Request,
        covariates: Covariates | None = None,
    ) -> "CurveFit":
        curve = fitted.curve
        line = replace(
            blank, x=blank.from_axis(curve.knots, "x"), y=blank.from_axis(curve.values, "y")
        )
        return cls(line, data.sse(curve), data, rules, request, fitted, covariates)

    @property
    def pieces(self) -> int:
        """Without the very short pieces by which the polyline makes its jumps."""
        return self.fitted.curve.pieces

    @property
    def proved(self) -> bool:
        return self.fitted.curve.proved

    @property
    def huber_delta(self) -> float | None:
        return self.fitted.huber_delta

    @property
    def network(self) -> Network:
        """The whole fit. Its inputs are x and then any covariates."""
        if self.covariates is None:
            return self.polyline.to_network()
        return self.covariates.network(self.polyline, self.fitted.curve.effects)

    def __call__(self, x: Any, covariates: Any = None) -> Any:
        return self._with_terms(x, self._terms(covariates))

    def at_cells(self, cells: np.ndarray) -> np.ndarray:
        """(rows, 1), from the cells of `network`, which on log axes only follows these values."""
        terms = self.covariates
        z = terms.columns.inputs(cells[:, 1:])[:, terms.terms] if terms else None
        return self._with_terms(cells[:, 0], z)[:, None]

    def _with_terms(self, x: Any, z: np.ndarray | None) -> Any:
        if z is None:
            return self.polyline(x)
        added = z @ self.fitted.curve.effects
        return (
            self.polyline(x) * np.exp(added)
            if "y" in self.polyline.log
            else self.polyline(x) + added
        )

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Shape (rows,). A fit with covariates takes them beside x, or as further columns of X."""
        if self.covariates is None or covariates is not None:
            return self(self.polyline.read_x(X), covariates)
        if np.ndim(X) < 2 and not hasattr(X, "columns"):
            raise ValueError(f"This fit also needs the covariates {self.covariates.columns.names}.")
        if hasattr(X, "columns") and self.covariates.columns.named and self.polyline.x_name:
            return self(self.polyline.read_x(X), X)
        table = np.asarray(X, object)
        return self(table[:, 0], table[:, 1:])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the polyline, or with covariates the network, which `relufit.load` opens."""
        (self.network if self.covariates else self.polyline).save(path)

    def _terms(self, covariates: Any) -> np.ndarray | None:
        if covariates is not None and self.covariates is None:
            raise ValueError("This fit has no covariates.")
        return (
            None
            if covariates is None or not self.covariates
            else self.covariates.matrix(covariates)
        )

    @cached_property
    def uncertainty(self) -> Uncertainty:
        model = Linearised(self.fitted.curve, self.data, self.rules)
        assume = self.request.noise == "independent" or self.request.loss == "max"
        known = Uncertainty(model, self.fitted.weights, self.huber_delta, assume)
        if self.request.loss == "max":  # the errors of least squares are not its errors
            known.root = known.root * np.nan
        return known

    @cached_property
    def kink_p_value(self) -> float:
        """How often noise round a straight line would show a kink as clear as these data do."""
        noise = self.uncertainty.noise
        # Round a line, a kink that it misses would pass for correlation.
        known = noise if self.pieces > 1 or not noise.correlation else None
        return kink_p_value(self.data, self.fitted.curve, known, self.huber_delta is not None)

    def summary(self, coverage: float = 0.95) -> Summary:
        """Kinks, slopes, jumps and the covariates' coefficients, with errors and intervals."""
        known, data, curve = self.uncertainty, self.data, self.fitted.curve
        variation = data.w @ (data.y - data.w @ data.y / data.w.sum()) ** 2
        residuals = data.residuals(curve)
        worst = np.abs(residuals).argmax()
        weighted = "; the fit is weighted for that" * (self.fitted.weights is not data.w)
        noise = str(known.noise) + weighted * bool(known.noise.varies_with)
        if self.request.loss == "max":
            noise = "not modelled, so a fit of the least worst error has no error bars"
        return Summary(
            **vars(self.estimates(coverage)),
            points=len(data),
            degrees_of_freedom=known.degrees_of_freedom,
            sse=self.sse,
            sigma=known.sigma,
            r_squared=float(1 - self.sse / variation) if np.ptp(data.y) else 1.0,
            kink_p_value=self.kink_p_value,
            noise=noise,
            worst_residual=float(residuals[worst]),
            worst_at=float(self.polyline.from_axis(data.x[worst], "x")),
            proved=self.proved,
        )

    def estimates(self, coverage: float = 0.95) -> Terms:
        """The summary's estimates alone, which is quicker."""
        return Terms(
            self.polyline,
            self.kinks(coverage),
            self.slopes(coverage),
            self.slope_changes(coverage),
            self.fitted.curve.is_jump,
            self.jumps(coverage),
            self.coefficients(coverage),
            self.covariates.names if self.covariates else [],
            coverage,
        )

    def kinks(self, coverage: float = 0.95) -> Estimates:
        """The places of the kinks and jumps, with their standard errors and intervals."""
        found = self.uncertainty.kinks(coverage)
        if "x" not in self.polyline.log:
            return found
        value, low, high = np.exp([found.value, found.low, found.high])
        return Estimates(value, value * found.standard_error, low, high)

    def slopes(self, coverage: float = 0.95) -> Estimates:
        return self.uncertainty.slopes(coverage)

    def slope_changes(self, coverage: float = 0.95) -> Estimates:
        return self.uncertainty.slope_changes(coverage)

    def jumps(self, coverage: float = 0.95) -> Estimates:
        """The size of each jump."""
        return self.uncertainty.jumps(coverage)

    def coefficients(self, coverage: float = 0.95) -> Estimates:
        """Of the covariates, in the order of `covariates.names`."""
        return self.uncertainty.effects(coverage)

    def confidence_band(
        self, x: Any, coverage: float = 0.95, *, covariates: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(low, high) for the true curve, at each x on its own."""
        return self._band(x, self._terms(covariates), coverage, np.inf)

    def prediction_band(
        self, x: Any, coverage: float = 0.95, weights: Any = None, *, covariates: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(low, high) for a new point at each x, by default one of the data's median weight."""
        weights = np.median(self.data.w) if weights is None else as_numbers(weights, "weights")
        if not np.all(weights > 0):
            raise ValueError("The weights of new points must be positive.")
        return self._band(x, self._terms(covariates), coverage, weights)

    def _band(
        self, x: Any, z: np.ndarray | None, coverage: float, weights: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        line, known, curve = self.polyline, self.uncertainty, self.fitted.curve
        at = line.to_axis(as_numbers(x, "x", line.dates), "x")
        middle = line.straight(at)
        if z is not None:
            middle = middle + z @ curve.effects
            at, z = np.broadcast_to(at, middle.shape), np.broadcast_to(z, (middle.size, z.shape[1]))
        if line.outside == "hold":
            at = np.clip(at, *curve.knots[[0, -1]])
        errors = known.curve_errors(np.ravel(at), z).reshape(np.shape(at))
        noise = known.noise.variance_at(
            at, middle, self.data.x, self.data.y - self.data.residuals(curve)
        )
        reach = known.quantile(coverage) * np.sqrt(errors**2 + noise / weights)
        return line.from_axis(middle - reach, "y"), line.from_axis(middle + reach, "y")

    def picture(self, coverage: float = 0.95, bands: bool = True) -> Picture:
        """What `plot` draws. Covariates are moved to their means."""
        line, curve, data = self.polyline, self.fitted.curve, self.data
        z = None if data.z is None else data.z.mean(axis=0, keepdims=True)
        shift = 0.0 if z is None else (z @ curve.effects).item()
        x = line.from_axis(
            np.union1d(np.linspace(curve.knots[0], curve.knots[-1], 500), curve.knots), "x"
        )
        residuals = data.residuals(curve)
        return Picture(
            replace(line, y=line.from_axis(curve.values + shift, "y")),
            line.from_axis(data.x, "x"),
            line.from_axis(curve(data.x) + shift + residuals, "y"),
            residuals,
            x,
            [self._band(x, z, coverage, w) for w in (np.median(data.w), np.inf) if bands],
            self.kinks(coverage),
            coverage,
            adjusted=z is not None,
        )

    def plot(self, ax: Any = None, coverage: float = 0.95) -> Any:
        """Draw the data, the polyline, both bands and the kinks' intervals, over the residuals.

        `ax` is a pair of axes, or one for the upper panel alone. Returns the upper axes.
        """
        return plot_fit(ax, self.picture(coverage))

    def __repr__(self) -> str:
        return f"CurveFit({counted(self.pieces, 'piece')}, sse={self.sse:.6g}, {self.polyline})"
