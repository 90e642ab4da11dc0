"""CurveFit: a fitted polyline, with what the data say about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from relufit._util.wording import counted
from relufit.curves.has_polyline import HasPolyline
from relufit.curves.inference.delta_method import Estimates, Uncertainty, uncertainty
from relufit.curves.inference.kink_test import kink_p_value
from relufit.curves.plots import plot_fit
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.points import Points
from relufit.curves.summary import Summary
from relufit.network.polyline import as_numbers


@dataclass(frozen=True, eq=False)
class CurveFit(HasPolyline):
    """`sse` is the weighted sum of squared errors, also under Huber's loss. `data` is sorted."""

    sse: float
    data: Points
    rules: Rules
    huber_delta: float | None = None
    proved: bool = False

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return uncertainty(self.polyline, self.data, self.rules, self.huber_delta)

    @cached_property
    def kink_p_value(self) -> float:
        """How often noise round a straight line would show a kink as clear as these data do."""
        return kink_p_value(self.data, huber=self.huber_delta is not None)

    def summary(self, coverage: float = 0.95) -> Summary:
        """Kinks, slopes and changes of slope, each with its standard error and interval."""
        known, data = self._uncertainty, self.data
        variation = data.w @ (data.y - np.average(data.y, weights=data.w)) ** 2
        return Summary(
            self.polyline,
            self.kinks(coverage),
            self.slopes(coverage),
            self.slope_changes(coverage),
            coverage,
            len(data),
            known.degrees_of_freedom,
            self.sse,
            known.sigma,
            float(1 - self.sse / variation) if np.ptp(data.y) else 1.0,
            self.kink_p_value,
        )

    def kinks(self, coverage: float = 0.95) -> Estimates:
        """The kinks with their standard errors and intervals."""
        return self._uncertainty.kinks(coverage)

    def slopes(self, coverage: float = 0.95) -> Estimates:
        return self._uncertainty.slopes(coverage)

    def slope_changes(self, coverage: float = 0.95) -> Estimates:
        return self._uncertainty.slope_changes(coverage)

    def confidence_band(self, x: Any, coverage: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """(low, high) for the true curve, at each x on its own."""
        return self._band(x, coverage, 0.0)

    def prediction_band(
        self, x: Any, coverage: float = 0.95, weights: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(low, high) for a new point at each x, by default one of the data's median weight."""
        weights = np.median(self.data.w) if weights is None else as_numbers(weights, "weights")
        if not np.all(weights > 0):
            raise ValueError("The weights of new points must be positive.")
        return self._band(x, coverage, self._uncertainty.sigma / np.sqrt(weights))

    def _band(self, x: Any, coverage: float, noise: Any) -> tuple[np.ndarray, np.ndarray]:
        at, known = as_numbers(x, "x", self.polyline.dates), self._uncertainty
        reach = known.quantile(coverage) * np.hypot(known.curve_errors(at), noise)
        return self.polyline(at) - reach, self.polyline(at) + reach

    def plot(self, ax: Any = None, coverage: float = 0.95) -> Any:
        """Draw the data, the polyline, both bands and the kinks' intervals. Returns the axes."""
        line = self.polyline
        x = np.union1d(np.linspace(line.x[0], line.x[-1], 500), line.x)
        bands = self.prediction_band(x, coverage), self.confidence_band(x, coverage)
        return plot_fit(ax, line, self.data, x, bands, self.kinks(coverage), coverage)

    def __repr__(self) -> str:
        return f"CurveFit({counted(self.pieces, 'piece')}, sse={self.sse:.6g}, {self.polyline})"
