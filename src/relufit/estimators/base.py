"""What the estimators that end in a Network share."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from relufit.columns import frames
from relufit.network.facts import TargetUnit
from relufit.network.network import Network
from relufit.training.data.targets import read_targets, read_weights
from relufit.training.fit import Fit, Options, fit_network


class NetworkEstimator(BaseEstimator):
    """`fit` stores `network_`."""

    network_: Network
    random_state: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `relufit.load` opens without scikit-learn."""
        self._network().save(path)

    def _network(self) -> Network:
        check_is_fitted(self, "network_")
        return self.network_

    def _repr_html_inner(self) -> str:
        summary = self.network_._repr_html_() if hasattr(self, "network_") else ""
        return super()._repr_html_inner() + summary

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._repr_html_inner()} if "text/html" in bundle else {})

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _table(self, X: Any, reset: bool) -> Any:
        """X as a frame or a matrix, with its columns recorded or checked. Cells are read later."""
        if not hasattr(X, "columns"):
            X = frames.as_matrix(X)
        if X.shape[1] == 0:
            raise ValueError(
                f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required."
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """`fit` ends in `_keep`, which also stores `_flat`: whether y had one dimension."""

    _flat: bool

    def predict(self, X: Any) -> np.ndarray:
        return self._like_y(self._network().predict(self._table(X, reset=False)))

    def _keep(self, network: Network, y: Any, sample_weight: Any) -> None:
        """Store the fitted network, with the units that y was written in."""
        given = np.asarray(y)
        targets = read_targets(y, len(given))[0][read_weights(sample_weight, len(given)) > 0]
        units = [
            TargetUnit(raw.unit, float(values.min()), float(values.max()))
            for raw, values in zip(frames.raw_targets(y), targets.T, strict=True)
        ]
        self.network_ = replace(network, facts=replace(network.facts, target_units=units))
        self._flat = given.ndim == 1

    def _like_y(self, values: np.ndarray) -> np.ndarray:
        return values[:, None] if values.ndim == 1 and not self._flat else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class RacingEstimator(NetworkEstimator):
    """Runs the whole fit on a table, under the parameters that `ReluRegressor` describes."""

    effort: str
    monotone: Mapping[str | int, int] | None
    n_jobs: int | None
    device: str
    verbose: bool

    def outside_range(self, X: Any) -> np.ndarray:
        """Per row, whether it has a value beyond the training data's, or an unseen level."""
        return self._network().outside_range(self._table(X, reset=False))

    def _fit(
        self,
        X: Any,
        y: Any,
        loss: Any,
        sample_weight: Any,
        groups: Any,
        progress: Callable[[float], None] | None,
        time: Any,
    ) -> Fit:
        monotone = {} if self.monotone is None else self.monotone
        options = Options(self.effort, loss, monotone, self._seed(), self.n_jobs, self.device)
        fit = fit_network(X, y, sample_weight, groups, options, progress or self._tell, time)
        self.held_out_rows_, self.recipes_ = fit.held_rows, fit.network.facts.get("recipes", [])
        shares = np.array(list(fit.network.facts.importance.values()))
        self.feature_importances_ = fit.network.columns.per_given(shares)
        return fit

    def _tell(self, share: float) -> None:
        if self.verbose:
            print(f"relufit: {share:.0%} done", file=sys.stderr)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
