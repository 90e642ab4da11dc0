"""What the estimators that end in a Network share."""

import os
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from relufit.columns import frames
from relufit.network.network import Network


class NetworkRegressor(RegressorMixin, BaseEstimator):
    """`fit` stores `network_`, and `_flat`: whether y had one dimension."""

    network_: Network
    random_state: Any
    _flat: bool

    def predict(self, X: Any) -> np.ndarray:
        return self._like_y(self._network().predict(self._table(X, reset=False)))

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

    def _like_y(self, values: np.ndarray) -> np.ndarray:
        return values[:, None] if values.ndim == 1 and not self._flat else values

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
        tags.target_tags.multi_output = True
        tags.input_tags.sparse = True
        return tags
