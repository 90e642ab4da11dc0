"""PolylineRegressor: `fit_polyline` for scikit-learn pipelines."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from relufit.curves import fit_polyline
from relufit.network.network import Network, as_network
from relufit.network.polyline import Outside


class PolylineRegressor(RegressorMixin, BaseEstimator):
    """A polyline with free kinks on one input column. The parameters are `fit_polyline`'s.

    After `fit`: `polyline_`, `network_`, `pieces_` and `sse_`. The data are not kept; for error
    bars and plots, call `fit_polyline`. With `covariates=True`, the first column of X is x and the
    others are linear terms, whose effects are `coef_`.

    >>> X, y = [[0], [1], [2], [3], [4], [5]], [2, 1, 0, 1, 2, 3]  # (rows, 1) and (rows,)
    >>> PolylineRegressor(pieces=2).fit(X, y).predict([[0.5], [4.5]]).round(3)
    array([1.5, 2.5])
    """

    def __init__(
        self,
        pieces: int | None = None,
        *,
        knots: Any = None,
        through: Any = None,
        shape: Any = None,
        slope_bounds: Any = None,
        flat: Any = None,
        fixed_kinks: Any = None,
        kink_bounds: Any = None,
        min_points: int | None = None,
        jumps: bool | str = False,
        covariates: bool = False,
        log: str | None = None,
        noise: str = "estimate",
        loss: str = "squared",
        huber_delta: float | None = None,
        max_pieces: int = 200,
        outside: Outside = "extend",
    ) -> None:
        self.pieces = pieces
        self.knots = knots
        self.through = through
        self.shape = shape
        self.slope_bounds = slope_bounds
        self.flat = flat
        self.fixed_kinks = fixed_kinks
        self.kink_bounds = kink_bounds
        self.min_points = min_points
        self.jumps = jumps
        self.covariates = covariates
        self.log = log
        self.noise = noise
        self.loss = loss
        self.huber_delta = huber_delta
        self.max_pieces = max_pieces
        self.outside = outside

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        options = self.get_params() | {"covariates": None}
        if self.covariates:
            validate_data(self, X, skip_check_array=True)
            X = X if hasattr(X, "columns") else np.asarray(X)
            x = X[X.columns[0]] if hasattr(X, "columns") else X[:, 0]
            options["covariates"] = X[X.columns[1:]] if hasattr(X, "columns") else X[:, 1:]
        else:
            x = self._column(X, reset=True)
        fit = fit_polyline(x, y, weights=sample_weight, **options)
        self.polyline_, self.pieces_, self.sse_ = fit.polyline, fit.pieces, fit.sse
        self.coef_ = fit.fitted.curve.effects
        self._model = fit.network if self.covariates else fit.polyline
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "polyline_")
        return self._model.predict(X if self.covariates else self._column(X, reset=False))

    @property
    def network_(self) -> Network:
        check_is_fitted(self, "polyline_")
        return as_network(self._model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the polyline, or with covariates the network, which `relufit.load` opens."""
        check_is_fitted(self, "polyline_")
        self._model.save(path)

    def _column(self, X: Any, reset: bool) -> Any:
        """The one input, still with its name and its dates."""
        if not hasattr(X, "columns") and np.ndim(X) == 1:
            X = X.to_frame() if hasattr(X, "to_frame") else np.reshape(X, (-1, 1))
        if np.shape(X)[1:] != (1,):
            raise ValueError(
                f"A polyline takes one input column; got X of shape {np.shape(X)}. "
                "Select one, or use ReluRegressor for several."
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X[X.columns[0]] if hasattr(X, "columns") else np.asarray(X)[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags
