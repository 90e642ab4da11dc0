"""The Bauer-Kohler benchmark: small samples of six functions, beside the usual competitors."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from relufit.study import figures
from relufit.study.compared_methods import COMPARED
from relufit.study.functions import BAUER_KOHLER
from relufit.study.trials import plan_trials

FULL = {
    "function": tuple(BAUER_KOHLER),
    "method": COMPARED,
    "n": (100, 200),
    "noise": (0.05, 0.2),
    "repeats": 50,
    "starts": 1,
    "seed": 0,
}
QUICK = FULL | {"repeats": 2}
_CASE = ["function", "n", "noise"]

plan = plan_trials


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Quartiles of the score: a run's L2 error over the median one of predicting the mean of y."""
    scores = runs["error"] / runs.groupby(_CASE)["constant_error"].transform("median")
    groups = runs.assign(score=scores).groupby([*_CASE, "method"], sort=False)["score"]
    low, high = groups.quantile(0.25), groups.quantile(0.75)
    columns = {"median": groups.median(), "iqr": high - low, "low": low, "high": high}
    return pd.DataFrame(columns).reset_index()


def report(summary: pd.DataFrame) -> str:
    cells = summary["median"].map("{:.3g}".format) + summary["iqr"].map(" ({:.2g})".format)
    table = summary.assign(cell=cells).pivot(index=_CASE, columns="method", values="cell")
    text = table[summary["method"].unique()].reset_index().to_string(index=False)
    return f"Median (IQR) of the L2 error, over that of predicting the mean.\n{text}"


def draw(runs: pd.DataFrame) -> dict[str, Figure]:
    cases = summarise(runs).groupby("function", sort=False)
    y_label = "L2 error over that of the mean: median and quartiles"
    figure, axes = figures.panels(len(cases), 3, "rows n, and noise", y_label)
    for (function, own), ax in zip(cases, axes, strict=True):
        ax.set_title(function, fontsize="medium")
        ax.sharey(axes[0])
        methods = own.groupby("method", sort=False)
        for k, (method, rows) in enumerate(methods):
            places = np.arange(len(rows)) + 0.6 * ((k + 0.5) / len(methods) - 0.5)
            bars = [rows["median"] - rows["low"], rows["high"] - rows["median"]]
            ax.errorbar(places, rows["median"], bars, linestyle="", **figures.look(method))
        labels = [f"{row.n:,}\n{row.noise:g}" for row in rows.itertuples()]
        ax.set_xticks(range(len(labels)), labels)
        for k in range(1, len(labels), 2):
            ax.axvspan(k - 0.5, k + 0.5, color="0.95", zorder=0)
    return {"benchmark": figures.finished(figure)}
