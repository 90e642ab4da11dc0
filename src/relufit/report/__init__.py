"""What a model is and what it learned: as text, on Matplotlib axes, or as one web page.

Each function takes any relufit model. Matplotlib is imported only once something is drawn.
"""

from relufit.report.class_errors import plot_reliability
from relufit.report.effect_plots import plot_effect, plot_importance, plot_pair
from relufit.report.effects import importance, strongest_pairs
from relufit.report.error_plots import plot_errors, plot_predictions, plot_residuals
from relufit.report.page import write_report
from relufit.report.text import summary

__all__ = [
    "importance",
    "plot_effect",
    "plot_errors",
    "plot_importance",
    "plot_pair",
    "plot_predictions",
    "plot_reliability",
    "plot_residuals",
    "strongest_pairs",
    "summary",
    "write_report",
]
