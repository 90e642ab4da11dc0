"""Fit one plain, fully connected ReLU network to a table or a curve, with nothing to tune."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that a saved model predicts without importing scikit-learn.
_HOMES = {
    "Network": "network.network",
    "Polyline": "network.polyline",
    "load": "network.model_file",
    "ReluRegressor": "estimators.relu_regressor",
    "LeastSquaresNet": "estimators.least_squares_net",
    "PolylineRegressor": "estimators.polyline_regressor",
    "fit_polyline": "curves",
    "tabulate": "curves",
    "parse_formula": "formula",
    "construct": "construction",
    "compress": "deploy.compression",
    "export": "deploy.exporting",
    "to_torch": "deploy.exporting",
    "to_keras": "deploy.exporting",
    "import_network": "deploy.importing",
    "output_range": "deploy.optimization",
    "gradient": "deploy.optimization",
    "optimize": "deploy.optimization",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'relufit' has no attribute {name!r}")
    return getattr(import_module(f"relufit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
