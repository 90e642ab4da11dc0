"""LeastSquaresNet: Kohler and Langer's estimator, one network in F(L, r)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from joblib import delayed
from sklearn.utils import check_array

from relufit._util.parallel import run_tasks
from relufit.columns import frames
from relufit.columns.columns import Column, Columns
from relufit.construction.rates import theorem_sizes
from relufit.estimators.base import NetworkRegressor
from relufit.network import algebra
from relufit.network.facts import Facts
from relufit.network.network import Network
from relufit.training.data.encoding import merge_rows
from relufit.training.data.targets import read_targets, read_weights
from relufit.training.dense import least_squares
from relufit.training.dense.descent import Units, check_size
from relufit.training.solvers import mlp

Sizes = int | Sequence[int] | None


class LeastSquaresNet(NetworkRegressor):
    """Least squares over networks of `depth` hidden ReLU layers with `width` units each.

    X holds finite numbers. The minimum is sought by descent from several starts, with light
    penalties and early stopping; the paper's theorem is about the global minimum.

    Parameters
    ----------
    depth, width : int or list of int, default 3 and 20
        From lists, the pair that predicts a held-out fifth of the rows best is taken.
    regime : "wide" or "deep", optional
        Take the sizes of Theorem 1 instead, for the model's `smoothness` p and `order` K.
    truncate : float, optional
        Hold predictions within plus or minus this level. That adds one layer of ReLU units.
    truncate_log : float, optional
        The same at this constant times log(rows), as in the paper.
    starts : int
        Runs of descent for each size.
    random_state : int, RandomState or None
    n_jobs : int, optional

    Attributes
    ----------
    network_ : Network
    depth_, width_ : int
        The size that was trained.
    held_out_rmse_ : float
    truncation_ : float or None

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))  # (rows, inputs); y is (rows,)
    >>> model = LeastSquaresNet(depth=2, width=8, starts=1).fit(X, X[:, 0] + X[:, 1])
    >>> model.network_.widths, model.predict([[0.5, 0.5]]).round(1)
    ((8, 8), array([1.]))
    """

    def __init__(
        self,
        depth: Sizes = None,
        width: Sizes = None,
        *,
        regime: str | None = None,
        smoothness: float | None = None,
        order: int | None = None,
        truncate: float | None = None,
        truncate_log: float | None = None,
        starts: int = 6,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.depth = depth
        self.width = width
        self.regime = regime
        self.smoothness = smoothness
        self.order = order
        self.truncate = truncate
        self.truncate_log = truncate_log
        self.starts = starts
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LeastSquaresNet":
        X = self._table(X, reset=True)
        inputs, (targets, names) = check_array(X, dtype=float), read_targets(y, len(X))
        weights = read_weights(sample_weight, len(X))
        inputs, targets, weights = (part[weights > 0] for part in (inputs, targets, weights))
        units = Units.of(inputs, targets, weights)
        standard = units.inputs.standardise(inputs).T + np.float32(0)
        rows, _ = merge_rows(standard, units.outputs.standardise(targets), weights, None)
        if len(rows) < 2:
            raise ValueError(f"A fit needs at least 2 distinct rows; got n_samples={len(rows)}.")
        if not (isinstance(self.starts, int | np.integer) and self.starts >= 1):
            raise ValueError(f"starts must be a whole number from 1 up; got {self.starts!r}.")
        self.truncation_, seed = self._truncation(len(inputs)), self._seed()
        tried = list(product(self._sizes(len(inputs)), range(self.starts)))
        tasks = [delayed(least_squares.attempt)(rows, *size, k, seed) for size, k in tried]
        attempts = list(run_tasks(tasks, self.n_jobs))
        best = min(range(len(tried)), key=lambda k: attempts[k].score)
        self.depth_, self.width_ = tried[best][0]
        layers = mlp.to_layers(least_squares.finish(rows, attempts[best], seed))
        network = Network.from_layers(units.raw(layers), _columns(X, inputs), names)
        mean_variance = np.mean(units.outputs.scale**2)
        self.held_out_rmse_ = float(np.sqrt(attempts[best].held_out_mse * mean_variance))
        if self.truncation_ is not None:
            network = algebra.clip(network, -self.truncation_, self.truncation_)
            network = algebra.pad(network, network.depth, network.width)
        self._keep(replace(network, facts=Facts(rows=len(inputs))), y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        self._network()
        check_array(X, accept_sparse=True)  # this estimator knows no gaps
        return super().predict(X)

    def _sizes(self, n_rows: int) -> list[tuple[int, int]]:
        if self.regime is None:
            if self.smoothness is not None or self.order is not None:
                raise ValueError('smoothness and order need regime="wide" or regime="deep".')
            depths = np.atleast_1d(3 if self.depth is None else self.depth).tolist()
            widths = np.atleast_1d(20 if self.width is None else self.width).tolist()
            sizes = list(product(depths, widths))
        elif self.smoothness is None or self.order is None:
            raise ValueError("A regime needs the model's smoothness and order.")
        elif self.depth is not None or self.width is not None:
            raise ValueError("Give either a regime, or depth and width.")
        else:
            sizes = [theorem_sizes(n_rows, [(self.smoothness, self.order)], self.regime)]
        if not sizes:
            raise ValueError("The lists of depths and widths must not be empty.")
        for size in sizes:
            check_size(*size)
        return sizes

    def _truncation(self, n_rows: int) -> float | None:
        given = [level for level in (self.truncate, self.truncate_log) if level is not None]
        if not given:
            return None
        if len(given) > 1 or not (isinstance(given[0], Real) and 0 < given[0] < math.inf):
            raise ValueError("Give one of truncate and truncate_log, as a positive number.")
        return float(given[0]) * (1.0 if self.truncate_log is None else math.log(n_rows))


def _columns(X: Any, inputs: np.ndarray) -> Columns:
    names = frames.frame_names(X)
    ranges = np.quantile(inputs, [0, 1, 0.5], axis=0).T.tolist()
    each = (
        Column(names[j] if names else f"x{j}", low=low, high=high, fill=middle)
        for j, (low, high, middle) in enumerate(ranges)
    )
    return Columns(tuple(each), named=names is not None)
