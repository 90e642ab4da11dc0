"""Polylines fitted to data with free kinks, and lookup tables with a known worst error."""

from relufit.curves.fitting import fit_each_count, fit_polyline
from relufit.curves.result import CurveFit
from relufit.curves.tables import Table, tabulate

__all__ = ["CurveFit", "Table", "fit_each_count", "fit_polyline", "tabulate"]
