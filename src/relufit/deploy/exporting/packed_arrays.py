"""A network as named arrays in one precision, for the formats that keep its structure.

numpy_runtime.py says what each array means. A default model is a hundred times smaller this way
than as plain layers, and a sparse layer stays sparse.
"""

from typing import Any

import numpy as np

from relufit.deploy.exporting.draft import too_big
from relufit.network.activations import PolylineUnits
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Layer
from relufit.network.network import Network

Arrays = dict[str, np.ndarray]


def pack(network: Network, kind: type, what: str, limit: int) -> Arrays:
    """Refuses more than `limit` weights, as too many for `what`."""
    if network.n_stored_weights > limit:
        raise too_big(what, f"{network.n_stored_weights:,} numbers", f"{limit:,}")
    arrays: dict[str, Any] = {"depths": np.array([len(m.layers) for m in network.members])}
    if isinstance(network.stage, PolylineInputs):
        columns, knots = network.columns, network.stage.knots
        arrays["knots"] = np.concatenate([np.append(at, 0) for at in knots.each])
        arrays["slot_starts"] = knots.starts
        arrays["input_starts"] = columns.input_starts
        arrays["is_text"] = np.array([column.kind == "text" for column in columns.each], int)
        arrays["has_gaps"] = np.array([column.has_gaps for column in columns.each], int)
    for m, member in enumerate(network.members):
        if isinstance(network.stage, PolylineInputs):
            arrays[f"m{m}_columns"] = member.lookup.columns
            arrays[f"m{m}_values"] = member.lookup.values
        for k, layer in enumerate(member.layers):
            parts = _layer_arrays(layer, hidden=k < len(member.layers) - 1)
            arrays |= {f"m{m}_l{k}_{name}": array for name, array in parts.items()}
    return {name: a.astype(kind) if a.dtype.kind == "f" else a for name, a in arrays.items()}


def _layer_arrays(layer: Layer, hidden: bool) -> Arrays:
    arrays = {"bias": layer.bias}
    if isinstance(layer.weights, np.ndarray):
        arrays["weights"] = layer.weights.T
    else:
        by_unit = layer.weights.tocsc().sorted_indices()
        arrays |= {"weights": by_unit.data, "sources": by_unit.indices, "starts": by_unit.indptr}
    if isinstance(layer.activation, PolylineUnits) and hidden:
        slopes, _ = layer.activation.pieces
        arrays["heights"] = np.pad(slopes.cumsum(axis=1), ((0, 0), (1, 0)))
    return arrays
