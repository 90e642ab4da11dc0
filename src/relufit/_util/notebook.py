"""A network as a small HTML table, for notebooks."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

LISTED = 5


def summary_html(
    sizes: Sequence[int], stored: int, outputs: Sequence[str], facts: Mapping[str, Any]
) -> str:
    """`sizes` run from the inputs to the outputs, and `stored` counts the weights."""
    shown = sizes if len(sizes) <= 10 else [*sizes[:3], f"{len(sizes) - 6:,} more", *sizes[-3:]]
    lines = [("Layers", " → ".join(map(str, shown))), ("Stored weights", f"{stored:,}")]
    if scores := facts.get("class_scores", {}).get("network"):
        lines.append(
            ("Held out", f"accuracy {scores['accuracy']:.1%}, log loss {scores['log_loss']:.3g}")
        )
    elif held := facts.get("held_out"):
        for k, name in enumerate(outputs[:LISTED]):
            figures = f"RMSE {held['rmse'][k]:.4g}, R² {held['r2'][k]:.4f}"
            lines.append((f"Held-out {name}", f"{figures} (linear: {held['linear_rmse'][k]:.4g})"))
    if recipes := [recipe for recipe in facts.get("recipes", ()) if recipe["weight"]]:
        lines.append(("Blend", ", ".join(f"{r['name']} {r['weight']:.0%}" for r in recipes)))
    if shares := facts.get("importance"):
        top = sorted(shares, key=shares.get, reverse=True)[:LISTED]
        lines.append(("Strongest inputs", ", ".join(f"{name} {shares[name]:.0%}" for name in top)))
    cell = 'style="text-align: left"'
    rows = (f"<tr><th {cell}>{escape(a)}</th><td {cell}>{escape(b)}</td></tr>" for a, b in lines)
    return f"<table>{''.join(rows)}</table>"
