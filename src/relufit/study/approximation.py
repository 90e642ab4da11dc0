"""The approximation study: the error of constructed networks against M and against their size."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from relufit.construction import construct
from relufit.construction.building import check_request
from relufit.study import figures
from relufit.study.log_slopes import log_slope
from relufit.study.settings import StudySettings

DIRECTION = (1.0, 0.7, 0.4)
CREASE = 1 / 3  # no default M is a multiple of 3, which would put a knot on it

# The values of M for each d, about as far as float64 and the limits on a network's size allow.
STEPS = {1: (4, 5, 8, 11, 16, 22, 32, 44, 64), 2: (4, 5, 8, 11, 16, 22), 3: (2, 4, 5)}

FULL = {"layout": ("wide", "deep"), "d": (1, 2), "p": (1, 1.5, 2, 3), "M": None}
QUICK = FULL | {"p": (1, 2)}
_ORDERS = {"wide": (1, "$W^{-p/d}$", "--"), "deep": (2, "$W^{-2p/d}$", ":")}


@dataclass(frozen=True)
class Build:
    """A network for |t - 1/3|^p + sin(3t), where t = x1 + 0.7 x2 + 0.4 x3 is cut to d inputs.

    It is given as a callable, so it is built as one node of d arguments, whatever its form.
    """

    layout: str
    d: int
    p: float
    M: int

    def __post_init__(self) -> None:
        check_request(None, self.M, self.layout)

    def target(self, X: np.ndarray) -> np.ndarray:
        t = X @ DIRECTION[: self.d]
        return abs(t - CREASE) ** self.p + np.sin(3 * t)

    def measure(self) -> dict[str, float]:
        s = self.p - math.ceil(self.p) + 1
        C = (math.gamma(self.p + 1) / math.gamma(s + 1) + 3**self.p) * 2 ** (1 - s)
        built = construct(
            self.target, [(0, 1)] * self.d, None, self.layout, M=self.M, p=self.p, C=C
        )
        # The error peaks on the crease, which the construction's own test points may miss.
        X = np.random.default_rng(0).dirichlet(np.ones(self.d), 100) * CREASE / DIRECTION[: self.d]
        error = max(built.measured_error, float(abs(built.predict(X) - self.target(X)).max()))
        L, r = built.network.depth, built.network.width
        weights = (self.d + 1) * r + (L - 1) * (r + 1) * r + r + 1  # all those of F(L, r)
        sizes = {"depth": L, "width": r, "weights": weights}
        return {"error": error, "bound": built.bound, **sizes}


def plan(settings: StudySettings) -> list[Build]:
    if (d := max(settings["d"])) not in STEPS:
        raise ValueError(
            f"This study builds one node, of at most {max(STEPS)} inputs; got d = {d}."
        )
    return [
        Build(layout, d, p, M)
        for layout, d, p in product(settings["layout"], settings["d"], settings["p"])
        for M in settings.get("M", STEPS[d])
    ]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (layout, d, p), own in runs.groupby(["layout", "d", "p"], sort=False):
        large = own.tail(3)  # fixed overheads hide how the smaller networks grow
        slopes = {
            "slope_in_M": log_slope(own["M"], own["error"])[0],
            "theory_in_M": -2 * p,
            "slope_in_weights": log_slope(large["weights"], large["error"])[0],
            "theory_in_weights": -_ORDERS[layout][0] * p / d,
        }
        rows.append({"layout": layout, "d": d, "p": p} | slopes)
    return pd.DataFrame(rows)


def report(summary: pd.DataFrame) -> str:
    table = summary.to_string(index=False, float_format="{:.2f}".format, na_rep="-")
    return f"Slopes of log error; those in the weights are over the three largest M.\n{table}"


def draw(runs: pd.DataFrame) -> dict[str, Figure]:
    cases, columns = runs.groupby(["d", "p"]), runs["p"].nunique()
    by_M, left = figures.panels(len(cases), columns, "M", "largest error")
    by_weights, right = figures.panels(len(cases), columns, "weights W", "largest error")
    for ((d, p), own), M_axes, weight_axes in zip(cases, left, right, strict=True):
        for ax, x in ((M_axes, "M"), (weight_axes, "weights")):
            ax.set_title(f"d = {d}, p = {p:g}", fontsize="medium")
            figures.error_curves(ax, own, x, by="layout")
        figures.ticks_at(M_axes, own["M"])
        figures.guide(M_axes, own["M"], 3 * own["error"].max(), -2 * p, "$M^{-2p}$", "--")
        for layout, built in own.groupby("layout", sort=False):
            factor, label, dashes = _ORDERS[layout]
            start, slope = built["error"].iloc[0], -factor * p / d
            figures.guide(weight_axes, built["weights"], start, slope, label, dashes)
        weight_axes.set_ylim(bottom=own["error"].min() / 5, top=own["error"].max() * 3)
    named = {"approximation": by_M, "approximation-weights": by_weights}
    return {name: figures.finished(figure) for name, figure in named.items()}
