"""The rates study: the L2 error against n, for each kind of hierarchical model."""

import pandas as pd
from matplotlib.figure import Figure

from relufit.construction.rates import rate_exponent
from relufit.study import figures
from relufit.study.log_slopes import geometric_means, log_slope
from relufit.study.rough_models import MODELS, hardest_node
from relufit.study.settings import StudySettings, check_choice
from relufit.study.trials import Trial, plan_trials

FULL = {
    "function": tuple(MODELS),
    "method": ("wide", "deep", "relu"),
    "n": tuple(100 * 2**k for k in range(8)),
    "noise": 0.2,
    "repeats": 5,
    "starts": 1,
    "seed": 0,
}
QUICK = FULL | {"n": (100, 400, 1600, 6400), "repeats": 1}


def plan(settings: StudySettings) -> list[Trial]:
    for name in settings["function"]:
        check_choice("function", name, MODELS)
    return plan_trials(settings)


def theory(function: str) -> tuple[float, float]:
    """The slopes with the model's structure, -2p/(2p+K), and without it, -2p/(2p+d)."""
    model = MODELS[function]
    return -model.rate_exponent, -rate_exponent([(hardest_node(model)[0], model.n_inputs)])


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (function, noise, method), own in runs.groupby(["function", "noise", "method"], sort=False):
        slope, margin = log_slope(own["n"], own["error"])
        late = own[own["n"] >= own["n"].median()]
        with_K, with_d = theory(function)
        rows.append(
            {"function": function, "noise": noise, "method": method}
            | {"slope": slope, "low": slope - margin, "high": slope + margin}
            | {"late_slope": log_slope(late["n"], late["error"])[0]}
            | {"theory_K": with_K, "theory_d": with_d}
            | {"last_error": geometric_means(own, "n").iloc[-1]}
        )
    return pd.DataFrame(rows)


def report(summary: pd.DataFrame) -> str:
    formats = {"noise": "{:g}".format, "last_error": "{:.1e}".format}
    table = summary.to_string(
        index=False, formatters=formats, float_format="{:.2f}".format, na_rep="-"
    )
    title = "Slopes of log L2 error on log n, with 95% intervals; late: the upper half of n."
    # Written as a negation, so that too few runs for any interval count as undecided too.
    undecided = ~((summary["low"] > summary["theory_K"]) | (summary["high"] < summary["theory_d"]))
    remarks = [
        f"{row.function}, {row.method}, noise {row.noise:g}: these runs cannot tell the rate "
        f"{row.theory_K:.2f} from {row.theory_d:.2f}. Add repeats, or a wider range of n."
        for row in summary[undecided].itertuples()
    ]
    return "\n".join([title, table, *remarks])


def draw(runs: pd.DataFrame) -> dict[str, Figure]:
    cases = runs.groupby(["function", "noise"], sort=False)
    figure, axes = figures.panels(len(cases), 3, "rows n", "L2 error")
    for ((function, noise), own), ax in zip(cases, axes, strict=True):
        order = hardest_node(MODELS[function])[1]
        ax.set_title(f"{function}\nK = {order}, noise {noise:g}", fontsize="medium")
        figures.error_curves(ax, own, "n")
        figures.ticks_at(ax, own["n"])
        start, (with_K, with_d) = own.groupby("n")["error"].median().iloc[0], theory(function)
        figures.guide(ax, own["n"], start, with_K, "$n^{-2p/(2p+K)}$", "--")
        figures.guide(ax, own["n"], start, with_d, "$n^{-2p/(2p+d)}$", ":")
    return {"rates": figures.finished(figure)}
