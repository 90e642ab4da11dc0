"""Polylines fitted to data with free kinks, and lookup tables with a known worst error."""

from relufit.curves.fitting import fit_each_count, fit_polyline
from relufit.curves.groups import GroupFits, fit_groups
from relufit.curves.lookup.tables import Table, tabulate
from relufit.curves.result import CurveFit

__all__ = [
    "CurveFit",
    "GroupFits",
    "Table",
    "fit_each_count",
    "fit_groups",
    "fit_polyline",
    "tabulate",
]
