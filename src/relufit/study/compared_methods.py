"""The estimators that the studies compare. None sees the test points, and each uses one core."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from relufit.estimators.least_squares_net import LeastSquaresNet
from relufit.estimators.relu_regressor import ReluRegressor

LABELS = {
    "relu": "ReluRegressor",
    "net": "LeastSquaresNet",
    "wide": "wide",
    "deep": "deep",
    "neighbours": "nearest neighbours",
    "kernel": "kernel ridge",
    "forest": "random forest",
}
REGIMES = ("wide", "deep")
WITH_STARTS = ("net", *REGIMES)
COMPARED = ("relu", "net", "neighbours", "kernel", "forest")
KERNEL_CENTRES = 500


@dataclass(frozen=True)
class Method:
    """`starts` is for LeastSquaresNet; `node`, the model's hardest pair (p, K), for its regimes."""

    name: str
    seed: int
    starts: int = 1
    node: tuple[float, int] | None = None

    def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
        if self.name == "kernel":
            return _kernel_ridge(X, y, self.seed)
        if self.name == "neighbours":
            return _nearest_neighbours(X, y)
        common: dict[str, Any] = {"random_state": self.seed, "n_jobs": 1}
        if self.name == "forest":
            return RandomForestRegressor(**common).fit(X, y)
        if self.name == "relu":
            return ReluRegressor(**common).fit(X, y)
        sizes: dict[str, Any] = {"depth": (2, 4), "width": (8, 32)}
        if self.name in REGIMES and self.node is not None:
            sizes = {"regime": self.name, "smoothness": self.node[0], "order": self.node[1]}
        return LeastSquaresNet(**sizes, starts=self.starts, **common).fit(X, y)


def _nearest_neighbours(X: np.ndarray, y: np.ndarray) -> Any:
    """Weighted by distance, with their number chosen by five-fold cross-validation."""
    counts = [2**power for power in range(7) if 2**power <= len(y) // 2]
    neighbours = KNeighborsRegressor(weights="distance")
    search = GridSearchCV(neighbours, {"n_neighbors": counts}, scoring="neg_mean_squared_error")
    return search.fit(X, y)


def _kernel_ridge(X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    """A Gaussian kernel, with its one width and its penalty chosen by leaving one row out."""
    fits = []
    for gamma in np.logspace(-2, 1, 7) / (2 * X.var(axis=0).sum()):
        features = Nystroem(gamma=gamma, n_components=min(len(y), KERNEL_CENTRES))
        features.set_params(random_state=seed)
        fits.append(make_pipeline(features, RidgeCV(np.logspace(-8, 2, 21))).fit(X, y))
    return max(fits, key=lambda fit: fit[-1].best_score_)
