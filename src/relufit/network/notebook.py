"""A network as a small HTML table, for notebooks."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relufit.network.network import Network

LISTED = 5


def summary_html(network: "Network") -> str:
    facts, outputs = network.facts, network.output_names or ("",) * network.n_outputs
    sizes = (network.n_inputs, *network.widths, network.n_outputs)
    shape = " → ".join(map(str, sizes)) if network.depth <= 8 else repr(network)
    lines = [("Layers", shape), ("Stored weights", f"{network.n_stored_weights:,}")]
    if held := facts.get("held_out"):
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
