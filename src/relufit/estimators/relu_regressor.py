"""ReluRegressor: one plain ReLU network for a table, with nothing to tune."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from relufit.estimators.base import NetworkRegressor, RacingEstimator


class ReluRegressor(NetworkRegressor, RacingEstimator):
    """Races several ways of training on held-out rows, and blends the winners into one network.

    X may hold numbers, booleans, dates, text and gaps, as a NumPy array or a pandas or polars
    frame. y may have several columns.

    Parameters
    ----------
    effort : "fast", "default" or "best"
    monotone : dict, optional
        Column name or position -> +1 (never falls) or -1 (never rises). It holds everywhere.
    loss : "squared", "huber", "absolute", "poisson" (counts and rates), or a quantile from 0 to 1
    random_state : int, RandomState or None
        The same data and seed give the same model, whatever `n_jobs` is.
    n_jobs : int, optional
        Worker processes. By default all cores, once the table is large enough to repay them.
    device : "cpu", "cuda", "cuda:1", ... or "torch" (PyTorch on the CPU)
    verbose : bool
        Print the progress on stderr.

    Attributes
    ----------
    network_ : Network
    held_out_rmse_, held_out_r2_ : float, or one per output
        Of the blend, on rows that its members had not seen.
    held_out_rows_, held_out_predictions_ : arrays
        Which rows of X those were, and what was predicted for them. A model file holds neither.
    recipes_ : list of dict
        What was raced: each recipe's name, weight, members, held-out RMSE and columns.
    feature_importances_ : array
        Each column's share of the change in the prediction when columns are shuffled.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((60, 2))  # (rows, columns); y is (rows,)
    >>> model = ReluRegressor(effort="fast").fit(X, 3 * X[:, 0] + X[:, 1] ** 2)
    >>> model.predict([[0.5, 0.7]]).round(1)
    array([2.])
    """

    def __init__(
        self,
        effort: str = "default",
        *,
        monotone: Mapping[str | int, int] | None = None,
        loss: str | float = "squared",
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.effort = effort
        self.monotone = monotone
        self.loss = loss
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        progress: Callable[[float], None] | None = None,
        time: Any = None,
    ) -> "ReluRegressor":
        """X is (rows, columns), and y (rows,) or (rows, outputs).

        Rows of one group are held out together. With `time`, which is a column's name or one date
        or number per row, the latest rows are held out. `progress` is told the share that is done.
        """
        X = self._table(X, reset=True)
        fit = self._fit(X, y, self.loss, sample_weight, groups, progress, time)
        self._keep(fit.network, y, sample_weight)
        self.held_out_predictions_ = fit.held_predictions[:, 0 if self._flat else slice(None)]
        found = self.network_.facts
        self.held_out_rmse_, self.held_out_r2_ = (
            found["held_out"][name][0] if self._flat else np.array(found["held_out"][name])
            for name in ("rmse", "r2")
        )
        return self

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), which hold this share of new rows. They widen for rows unlike the data."""
        low, high = self._network().predict_interval(self._table(X, reset=False), coverage)
        return self._like_y(low), self._like_y(high)
