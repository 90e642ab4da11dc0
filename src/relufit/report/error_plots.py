"""Plots of how wrong a model is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from relufit._util.plotting import MAIN
from relufit.columns.columns import Key
from relufit.report.drawing import DARK, MUTED, Axes, format_axis, label, prepared, scatter
from relufit.report.scores import all_scores, held_out_scores
from relufit.report.subject import Subject, subject_of
from relufit.report.tables import number


def plot_errors(model: Any, *, output: Key = 0, ax: Axes | None = None) -> Axes:
    """The held-out RMSE of a fitted model, beside a linear fit's and a constant's.

    >>> from relufit import ReluRegressor, report
    >>> model = ReluRegressor("fast").fit([[x] for x in range(10)], range(10))
    >>> report.plot_errors(model).get_xlabel()
    'held-out RMSE of y'
    """
    return draw_errors(subject_of(model, output=output), ax)


def plot_predictions(
    model: Any, X: Any, y: Any, *, output: Key = 0, ax: Axes | None = None
) -> Axes:
    """Predicted against actual values.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> report.plot_predictions(plane, X, [0, 6, 5]).get_xlabel()
    'actual y'
    """
    return draw_predictions(subject_of(model, X, y, output), ax)


def plot_residuals(model: Any, X: Any, y: Any, *, output: Key = 0, ax: Axes | None = None) -> Axes:
    """Actual minus predicted values, against the predicted ones.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> report.plot_residuals(plane, X, [0, 6, 5]).get_xlabel()
    'predicted y'
    """
    return draw_residuals(subject_of(model, X, y, output), ax)


def draw_errors(subject: Subject, ax: Axes | None) -> Axes:
    scores = held_out_scores(subject)
    if not scores:
        raise ValueError("This model has no held-out error; only a fitted model has one.")
    ax = prepared(ax)
    colors = [MAIN] + [MUTED] * (len(scores) - 1)
    bars = ax.barh([score.name for score in scores], [score.rmse for score in scores], color=colors)
    ax.bar_label(bars, [number(score.rmse) for score in scores], padding=4)
    ax.margins(x=0.18)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(f"held-out RMSE of {label(subject.name)}")
    format_axis(ax, "x")
    return ax


def draw_errors_along(subjects: Sequence[Subject], ax: Axes) -> None:
    """Each output's error, for a model whose outputs are the points of a curve."""
    for line in all_scores(subjects):
        prepared(ax).plot([score.rmse for score in line], label=line[0].name)
    ticks = np.unique(np.linspace(0, len(subjects) - 1, 4).round().astype(int))
    ax.set_xticks(ticks, [label(subjects[k].name, 10) for k in ticks])
    ax.set(xlabel="output", ylabel="RMSE", ylim=(0, None))
    format_axis(ax, "y")
    ax.figure.legend(frameon=False, loc="outside upper left")


def draw_predictions(subject: Subject, ax: Axes | None) -> Axes:
    actual, predicted = subject.measured
    ax = prepared(ax)
    scatter(ax, actual, predicted)
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    ax.plot(ends, ends, color=DARK, lw=0.8)
    return _labelled(ax, f"actual {label(subject.name)}", f"predicted {label(subject.name)}")


def draw_residuals(subject: Subject, ax: Axes | None) -> Axes:
    actual, predicted = subject.measured
    ax = prepared(ax)
    scatter(ax, predicted, actual - predicted)
    ax.axhline(0, color=DARK, lw=0.8)
    return _labelled(ax, f"predicted {label(subject.name)}", "actual \u2212 predicted")


def _labelled(ax: Axes, x_label: str, y_label: str) -> Axes:
    ax.set(xlabel=x_label, ylabel=y_label)
    format_axis(ax, "x")
    format_axis(ax, "y")
    return ax
