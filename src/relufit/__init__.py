"""Fit one plain, fully connected ReLU network to a table or a curve, with nothing to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # type checkers and editors cannot follow __getattr__
    from relufit.construction import construct as construct
    from relufit.curves import fit_polyline as fit_polyline
    from relufit.curves import tabulate as tabulate
    from relufit.deploy.compression import compress as compress
    from relufit.deploy.exporting import export as export
    from relufit.deploy.exporting import to_keras as to_keras
    from relufit.deploy.exporting import to_torch as to_torch
    from relufit.deploy.importing import import_network as import_network
    from relufit.deploy.optimization import gradient as gradient
    from relufit.deploy.optimization import optimize as optimize
    from relufit.deploy.optimization import output_range as output_range
    from relufit.estimators.least_squares_net import LeastSquaresNet as LeastSquaresNet
    from relufit.estimators.polyline_regressor import PolylineRegressor as PolylineRegressor
    from relufit.estimators.relu_classifier import ReluClassifier as ReluClassifier
    from relufit.estimators.relu_regressor import ReluRegressor as ReluRegressor
    from relufit.experiments.first_runs import design as design
    from relufit.experiments.next_runs import suggest as suggest
    from relufit.experiments.sobol import sensitivity as sensitivity
    from relufit.experiments.trade_offs import pareto as pareto
    from relufit.formula import parse_formula as parse_formula
    from relufit.network.model_file import load as load
    from relufit.network.network import Network as Network
    from relufit.network.polyline import Polyline as Polyline
    from relufit.report.explanation import explain as explain
    from relufit.tables import TableError as TableError
    from relufit.tables import read_table as read_table

__version__ = "0.1.0"

# Names load on first use, so that a saved model predicts without importing scikit-learn.
_HOMES = {
    "Network": "network.network",
    "Polyline": "network.polyline",
    "load": "network.model_file",
    "read_table": "tables",
    "TableError": "tables",
    "ReluRegressor": "estimators.relu_regressor",
    "ReluClassifier": "estimators.relu_classifier",
    "LeastSquaresNet": "estimators.least_squares_net",
    "PolylineRegressor": "estimators.polyline_regressor",
    "fit_polyline": "curves",
    "tabulate": "curves",
    "parse_formula": "formula",
    "construct": "construction",
    "explain": "report.explanation",
    "compress": "deploy.compression",
    "export": "deploy.exporting",
    "to_torch": "deploy.exporting",
    "to_keras": "deploy.exporting",
    "import_network": "deploy.importing",
    "output_range": "deploy.optimization",
    "gradient": "deploy.optimization",
    "optimize": "deploy.optimization",
    "design": "experiments.first_runs",
    "suggest": "experiments.next_runs",
    "sensitivity": "experiments.sobol",
    "pareto": "experiments.trade_offs",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'relufit' has no attribute {name!r}")
    return getattr(import_module(f"relufit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
