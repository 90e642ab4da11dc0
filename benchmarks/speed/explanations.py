"""`explain`, beside shap's model-agnostic explainer on the same model. It needs shap."""

from collections.abc import Iterator

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.inputs import Shape, fitted
from benchmarks.speed.timing import Row, command_row, seconds, timed
from relufit import explain

ROWS, PEER_ROWS = 1000, 8


def explaining() -> Iterator[Row]:
    """shap explains row after row, so it is timed on a few, once it has compiled its code."""
    import shap

    for shape in (Shape(1000, 8), Shape(2000, 30)):
        network, X = fitted(shape)[0].network_, shape.new_rows(ROWS)
        found, ours = timed(lambda network=network, X=X: explain(network, X))
        peer = shap.Explainer(network.predict, shape.table()[0].to_numpy())
        peer(X.to_numpy()[:1], silent=True)
        values, theirs = timed(
            lambda peer=peer, X=X: peer(X.to_numpy()[:PEER_ROWS], silent=True).values
        )
        name = f"shap's `{type(peer).__name__}`"
        yield Row(f"Explain {ROWS:,} rows of {shape}", ours, name, theirs * ROWS / PEER_ROWS)
        # Each has its own background, which shifts a column's contributions by a constant.
        apart = np.mean((found.contributions[:PEER_ROWS] - values).var(axis=0)) ** 0.5
        size = np.mean(values.var(axis=0)) ** 0.5
        yield Row("Their distance from shap's", apart, "the spread of shap's", size, "(in y)")
    few = X.head(100)
    files = f"{inputs.model_file(network)} {inputs.csv_file(few)}"
    yield command_row(f"explain {files}", "100 rows", "pandas", seconds(explain, network, few))
