"""The Markdown tables and the plot of `benchmarks.accuracy`, from its kept fits."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.methods import METHODS

LARGE = 5000  # training rows


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def by_task(fits: pd.DataFrame, kind: str, value: str) -> pd.DataFrame:
    """A task per row and a method per column. The functions' errors span decades."""
    own = fits[fits.kind == kind]
    mean = geometric_mean if (kind, value) == ("function", "error") else "mean"
    table = own.pivot_table(value, "name", "method", aggfunc=mean)
    order = own.groupby("name").rows.first().sort_values(kind="stable").index
    return table.loc[order, [method for method in METHODS if method in table]]


def markdown(table: pd.DataFrame, corner: str) -> str:
    lines = [[corner, *table.columns], ["---", *["--:"] * table.shape[1]]]
    lines += [[name, *cells] for name, cells in table.iterrows()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"


def each_task(errors: pd.DataFrame, seconds: pd.DataFrame) -> pd.DataFrame:
    digits = errors.map(lambda error: f"{error:.0f}" if error >= 1e4 else f"{error:.4g}")
    return digits + seconds.map(" ({:.1f})".format)


def table_summary(errors: pd.DataFrame, seconds: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    better = errors.div(errors[["CatBoost", "RealMLP"]].min(axis=1), axis=0)
    large = rows[errors.index] >= LARGE
    # CatBoost is slow on many text columns, which would flatter everyone else.
    plain = seconds.drop(index=(seconds.CatBoost / rows[errors.index]).idxmax())
    left_out = ", ".join(seconds.index.difference(plain.index))
    lines = {
        "RMSE / the better peer's, geometric mean": better.apply(geometric_mean),
        "The same on the worst table": better.max(),
        "RMSE / CatBoost's": errors.div(errors.CatBoost, axis=0).apply(geometric_mean),
        "RMSE / RealMLP's": errors.div(errors.RealMLP, axis=0).apply(geometric_mean),
        f"Time / RealMLP's, {LARGE:,} rows and more": seconds[large].sum()
        / seconds.RealMLP[large].sum(),
        "Time / RealMLP's, smaller tables": seconds[~large].sum() / seconds.RealMLP[~large].sum(),
        f"Time / CatBoost's, without {left_out}": plain.sum() / plain.CatBoost.sum(),
    }
    return pd.DataFrame(lines).T.map("{:.3f}".format)


def function_summary(errors: pd.DataFrame) -> pd.DataFrame:
    lines = {
        f"MSE / {peer}, {rows} rows": own.div(own[peer], axis=0).apply(geometric_mean)
        for peer in ("RealMLP", "Gaussian process")
        if peer in errors
        for rows, own in errors.groupby(errors.index.str.split(":").str[1], sort=False)
    }
    return pd.DataFrame(lines).T.map("{:.3g}".format)


def report(fits: pd.DataFrame) -> str:
    parts = []
    for kind in fits.kind.unique():
        errors, seconds = by_task(fits, kind, "error"), by_task(fits, kind, "fit_seconds")
        if kind == "function":
            parts.append(markdown(function_summary(errors), "Geometric mean"))
        elif {"CatBoost", "RealMLP"} <= set(errors):
            rows = fits.groupby("name").rows.first()
            parts.append(markdown(table_summary(errors, seconds, rows), "Over all tables"))
        parts.append(markdown(each_task(errors, seconds), f"{kind.title()}: error (seconds)"))
    return "\n".join(parts)


def plot(fits: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    errors, seconds = by_task(fits, "table", "error"), by_task(fits, "table", "fit_seconds")
    error = errors.div(errors.CatBoost, axis=0).apply(geometric_mean)
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for method, time in seconds.sum().items():
        colour = "#0072b2" if method.startswith("relufit") else "#666666"
        axes.plot(time, error[method], "o", color=colour)
        axes.annotate(
            method, (time, error[method]), (6, 4), textcoords="offset points", color=colour
        )
    axes.set(xscale="log", ylabel="Test RMSE / CatBoost's (geometric mean)")
    axes.set_xlabel(f"CPU seconds to fit all {len(errors)} tables")
    axes.margins(0.15)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
