"""The dimension study: one function of a few inputs, among more and more idle ones."""

import pandas as pd
from matplotlib.figure import Figure

from relufit.study import figures
from relufit.study.compared_methods import COMPARED
from relufit.study.functions import OF_FIVE_INPUTS
from relufit.study.log_slopes import geometric_means
from relufit.study.trials import plan_trials

FULL = {
    "function": tuple(OF_FIVE_INPUTS),
    "method": COMPARED,
    "d": (5, 10, 20, 50, 100),
    "n": 1000,
    "noise": 0.05,
    "repeats": 10,
    "starts": 1,
    "seed": 0,
}
QUICK = FULL | {"d": (5, 20, 100), "repeats": 1}
_CASE = ["function", "n", "noise"]

plan = plan_trials


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """`ratio` is the error at the largest d over that at the smallest, as a geometric mean."""
    rows = []
    for key, own in runs.groupby([*_CASE, "method"], sort=False):
        means = geometric_means(own, "d")
        each = own.pivot(index="repeat", columns="d", values="error")
        ratios = each.iloc[:, -1] / each.iloc[:, 0]
        rows.append(
            dict(zip([*_CASE, "method"], key, strict=True))
            | {f"d={d}": error for d, error in means.items()}
            | {"ratio": means.iloc[-1] / means.iloc[0], "least": ratios.min(), "most": ratios.max()}
        )
    return pd.DataFrame(rows)


def report(summary: pd.DataFrame) -> str:
    table = summary.to_string(index=False, float_format="{:.3g}".format)
    return (
        f"L2 error, and its ratio from the first d to the last, with the repeats' range.\n{table}"
    )


def draw(runs: pd.DataFrame) -> dict[str, Figure]:
    cases = runs.groupby(_CASE, sort=False)
    figure, axes = figures.panels(len(cases), 3, "inputs d, the idle ones included", "L2 error")
    for ((function, n, noise), own), ax in zip(cases, axes, strict=True):
        ax.set_title(f"{function}, n = {n:,}, noise {noise:g}", fontsize="medium")
        figures.error_curves(ax, own, "d")
        figures.ticks_at(ax, own["d"])
    return {"dimension": figures.finished(figure)}
