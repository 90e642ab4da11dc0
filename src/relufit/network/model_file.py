"""Saving and loading models. docs/model-file.md describes the format."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from relufit.network.archive import DAMAGE, damaged, read_archive, write_archive
from relufit.network.columns import Column, Columns
from relufit.network.member import Knots, Layer, Lookup, Member
from relufit.network.network import Network

Arrays = Mapping[str, np.ndarray]


def load(path: str | os.PathLike[str]) -> Any:
    """The Network or Polyline in a model file. Nothing in the file is ever executed."""
    header, arrays = read_archive(path)
    try:
        if header["kind"] == "polyline":
            from relufit.network.polyline import Polyline

            return Polyline.from_archive(header, arrays)
        return _unpack_network(header, arrays)
    except DAMAGE as error:
        raise damaged(path, error) from error


def save_network(network: Network, path: str | os.PathLike[str]) -> None:
    write_archive(path, "network", *_pack_network(network))


def _pack_network(network: Network) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    header: dict[str, Any] = {
        "layers": [len(member.layers) for member in network.members],
        "columns": network.columns and asdict(network.columns),
        "output_names": network.output_names,
        "facts": dict(network.facts),
    }
    arrays = {}
    if network.knots is not None:
        arrays["knots"] = np.concatenate(network.knots.each)
        arrays["knot_counts"] = np.array([len(at) for at in network.knots.each])
    for m, member in enumerate(network.members):
        if member.lookup is not None:
            arrays[f"{m}.columns"] = member.lookup.columns
            arrays[f"{m}.values"] = member.lookup.values
        for k, layer in enumerate(member.layers):
            arrays |= {f"{m}.{k}.{name}": array for name, array in _pack_layer(layer).items()}
    return header, arrays


def _unpack_network(header: Mapping[str, Any], arrays: Arrays) -> Network:
    columns = knots = None
    if header["columns"] is not None:
        each = (Column(**c | {"levels": tuple(c["levels"])}) for c in header["columns"]["each"])
        columns = Columns(tuple(each), bool(header["columns"]["named"]))
    if "knots" in arrays:
        knots = Knots(tuple(np.split(arrays["knots"], np.cumsum(arrays["knot_counts"])[:-1])))
    members = tuple(
        Member(
            tuple(_unpack_layer(f"{m}.{k}.", arrays) for k in range(count)),
            None if knots is None else _unpack_lookup(f"{m}.", arrays),
        )
        for m, count in enumerate(header["layers"])
    )
    names = tuple(map(str, header["output_names"]))
    return Network(members, columns, knots, names, dict(header["facts"]))


def _pack_layer(layer: Layer) -> dict[str, np.ndarray]:
    W = layer.weights
    arrays = {"bias": layer.bias}
    if isinstance(W, np.ndarray):
        arrays["weights"] = W
    else:
        arrays |= {"data": W.data, "indices": W.indices, "indptr": W.indptr}
    if layer.bends is not None:
        arrays["bends"] = layer.bends
    return arrays


def _unpack_layer(prefix: str, arrays: Arrays) -> Layer:
    bias, bends = _floats(arrays[prefix + "bias"]), arrays.get(prefix + "bends")
    if prefix + "weights" in arrays:
        return Layer(_floats(arrays[prefix + "weights"]), bias, bends)
    from scipy.sparse import csr_array  # slow to import, and only constructions are sparse

    data, indices, indptr = (arrays[prefix + name] for name in ("data", "indices", "indptr"))
    weights = csr_array((_floats(data), indices, indptr), shape=(len(indptr) - 1, len(bias)))
    weights.check_format(full_check=True)
    return Layer(weights, bias, bends)


def _unpack_lookup(prefix: str, arrays: Arrays) -> Lookup:
    return Lookup(arrays[prefix + "columns"].astype(int), _floats(arrays[prefix + "values"]))


def _floats(array: np.ndarray) -> np.ndarray:
    return array.astype(float, copy=False)
