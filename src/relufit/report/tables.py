"""The facts about a model as rows of text, for the terminal and the page alike."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from relufit._util.wording import counted
from relufit.columns.columns import Column, knows_ranges
from relufit.columns.numerals import CLOCK_UNITS
from relufit.network.network import Network
from relufit.network.polyline import Polyline
from relufit.report.drawing import clock
from relufit.report.scores import all_scores, pooled
from relufit.report.subject import Subject

MAX_OUTPUTS = 6  # with more, a model is that of a curve, and its outputs are shown together
Rows = list[tuple[str, ...]]
_UPWARDS = Context(prec=3, rounding=ROUND_CEILING)  # a bound must stay one


def number(value: float, digits: int = 4) -> str:
    """Significant digits, but whole thousands in full: 21,530 and not 2.153e+04."""
    if not math.isfinite(value):
        return "-"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e10 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{int(0 < share < 0.0995)}%}"


def cell_text(column: Column, value: float) -> str:
    if math.isnan(value):
        return "(gap)"
    if column.kind == "text":
        return column.levels[int(value)] if value >= 0 else "(unseen)"
    if column.kind == "date":
        moment = str(np.datetime64(int(np.clip(value, -6e10, 2e11)), "s")).replace("T", " ")
        return f"{moment} UTC" if column.unit == "UTC" else moment.removesuffix(" 00:00:00")
    if column.unit in CLOCK_UNITS:
        return clock(value, column.unit)
    return f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e10 else f"{value:.6g}"


def outputs_name(subjects: Sequence[Subject]) -> str:
    if (network := subjects[0].network).classes:
        return network.facts.target or "the class"
    if len(subjects) <= MAX_OUTPUTS:
        return ", ".join(subject.name for subject in subjects)
    return f"{len(subjects):,} outputs, {subjects[0].name} to {subjects[-1].name}"


def error_rows(subjects: Sequence[Subject]) -> Rows:
    """Of these outputs together, with a header; empty if no error is known."""
    lines = all_scores(subjects)
    scores = [pooled(line) for line in lines]
    if lines and len(subjects) > 1:
        worst = int(np.argmin(np.nan_to_num([score.r2 for score in lines[0]], nan=1)))
        name = f"{scores[0].name}: {subjects[worst].name}, the worst"
        scores.append(replace(lines[0][worst], name=name))
    rows: Rows = [(score.name, number(score.rmse), _r2(score.r2)) for score in scores]
    return [(f"Error in {outputs_name(subjects)}", "RMSE", "R2"), *rows] if rows else []


def _r2(r2: float) -> str:
    """With enough decimals to tell a very good fit from a perfect one."""
    if not math.isfinite(r2):
        return "-"
    decimals = 1 - math.floor(math.log10(1 - r2)) if 1e-7 < 1 - r2 < 0.01 else 3
    return f"{r2:.{decimals}f}"


def size_rows(model: Any, network: Network) -> Rows:
    layers = ", ".join(map(str, network.widths[:8])) + ", ..." * (network.depth > 8)
    rows: Rows = [
        ("Inputs", _input_count(network)),
        ("Hidden layers", f"{network.depth:,}" + f" (ReLU units: {layers})" * (network.depth > 0)),
        (
            "Weights",
            f"{network.n_stored_weights:,} stored; {network.n_dense_weights:,} as dense matrices",
        ),
    ]
    if isinstance(model, Polyline):
        axes = f", straight in ln {' and ln '.join(model.log)}" * bool(model.log)
        rows.insert(0, ("Polyline", f"{model.pieces:,} piece{'s' * (model.pieces > 1)}{axes}"))
    return rows


def _input_count(network: Network) -> str:
    columns = len(network.columns.each)
    if columns == network.n_inputs:
        return f"{columns:,}"
    return (
        f"{counted(columns, 'column')} ({network.n_inputs:,} with an indicator per level and gap)"
    )


def fit_rows(network: Network) -> Rows:
    """How the model was made, as far as it says."""
    facts, rows = network.facts, []
    if "rows" in facts:
        effort = f", effort {facts['effort']}" if "effort" in facts else ""
        rows.append(("Fitted to", f"{facts['rows']:,} rows{effort}"))
    if network.classes:
        rows.append(
            ("Classes", ", ".join(network.classes[:12]) + ", ..." * (len(network.classes) > 12))
        )
    elif (loss := facts.get("loss", "squared")) != "squared":
        rows.append(("Loss", loss if isinstance(loss, str) else f"quantile {loss:g}"))
    if monotone := network.monotone:
        ways = (f"{'rises' if s > 0 else 'falls'} with {name}" for name, s in monotone.items())
        rows.append(("Monotone", ", ".join(ways)))
    if recipes := [recipe for recipe in facts.get("recipes", ()) if recipe["members"]]:
        parts = (f"{r['members']} {r['name']} (weight {r['weight']:.0%})" for r in recipes)
        rows.append(("Members", ", ".join(parts)))
    bounds = getattr(network.calibration, "bounds", None)
    if bounds is not None and not facts.compression:  # a small copy keeps them only roughly
        limits = zip(
            ("never below 0", "never above 1"), np.isfinite(bounds).all(axis=1), strict=True
        )
        if words := [text for text, holds in limits if holds]:
            rows.append(("Predictions", ", ".join(words)))
    if built := facts.get("construction"):
        assuming = f" ({built['assumption']})" if built.get("assumption") else ""
        rows.append(("Built from", str(built["function"])))
        rows.append(
            ("Error bound", number(float(_UPWARDS.create_decimal(built["bound"]))) + assuming)
        )
    if distance := facts.get("compression"):
        rmse, worst = (", ".join(map(number, distance[key])) for key in ("rmse", "worst"))
        rows.append(("Compressed", f"RMSE {rmse} from the full model; at worst {worst}"))
    return list(rows)


def input_rows(subject: Subject, shares: dict[int, float] | None) -> Rows:
    """With a header, in the order of `shares`."""
    has_ranges = knows_ranges(subject.network.columns)
    rows: Rows = [("Input", "Importance", "Values")]
    for j in shares or range(len(subject.columns)):
        column = subject.columns[j]
        values = _values(column) if has_ranges or column.kind == "text" else "-"
        share = percent(shares[j]) if shares else "-"
        rows.append((column.name, share, values + ", gaps" * column.has_gaps))
    return rows


def _values(column: Column) -> str:
    if column.kind != "text":
        return f"{cell_text(column, column.low)} to {cell_text(column, column.high)}"
    levels = ", ".join(column.levels[:5])
    return (
        levels if len(column.levels) <= 4 and len(levels) < 40 else f"{len(column.levels):,} levels"
    )


def piece_rows(polyline: Polyline) -> Rows:
    """With a header."""
    x = polyline.columns.each[0]
    slopes, per = (86400 * polyline.slopes, " per day") if polyline.dates else (polyline.slopes, "")
    rows: Rows = [(f"Knot in {x.name}", polyline.y_name or "y", f"Slope after it{per}")]
    for at, value, slope in zip(polyline.x, polyline.y, [*slopes, math.nan], strict=True):
        rows.append((cell_text(x, at), number(value, 6), number(slope, 6)))
    return rows
