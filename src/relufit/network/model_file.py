"""Saving and loading models. docs/model-file.md describes the format."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from relufit.columns.columns import Columns
from relufit.network.archive import DAMAGE, damaged, read_archive, write_archive
from relufit.network.intervals import Calibration
from relufit.network.member import Knots, Layer, Lookup, Member
from relufit.network.network import Network

Arrays = Mapping[str, np.ndarray]
INTERVALS = "intervals."
INTERVAL_TABLES = ("levels", "level_logs", "scores", "shares", "centre")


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
    arrays: dict[str, np.ndarray] = {}
    if network.knots is not None:
        arrays |= _pack_knots("", network.knots)
    if (calibration := network.calibration) is not None:
        arrays |= _pack_knots(INTERVALS, calibration.knots)
        arrays |= _pack_lookup(INTERVALS, calibration.lookup)
        arrays |= {INTERVALS + name: getattr(calibration, name) for name in INTERVAL_TABLES}
    for m, member in enumerate(network.members):
        if member.lookup is not None:
            arrays |= _pack_lookup(f"{m}.", member.lookup)
        for k, layer in enumerate(member.layers):
            arrays |= {f"{m}.{k}.{name}": array for name, array in _pack_layer(layer).items()}
    return header, arrays


def _unpack_network(header: Mapping[str, Any], arrays: Arrays) -> Network:
    columns = knots = calibration = None
    if header["columns"] is not None:
        columns = Columns.from_dict(header["columns"])
    if "knots" in arrays:
        knots = _unpack_knots("", arrays)
    if INTERVALS + "knots" in arrays:
        tables = (_floats(arrays[INTERVALS + name]) for name in INTERVAL_TABLES)
        calibration = Calibration(
            _unpack_knots(INTERVALS, arrays), _unpack_lookup(INTERVALS, arrays), *tables
        )
    members = tuple(
        Member(
            tuple(_unpack_layer(f"{m}.{k}.", arrays) for k in range(count)),
            None if knots is None else _unpack_lookup(f"{m}.", arrays),
        )
        for m, count in enumerate(header["layers"])
    )
    names = tuple(map(str, header["output_names"]))
    return Network(members, columns, knots, names, dict(header["facts"]), calibration)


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


def _pack_knots(prefix: str, knots: Knots) -> dict[str, np.ndarray]:
    counts = np.array([len(at) for at in knots.each])
    return {prefix + "knots": np.concatenate(knots.each), prefix + "knot_counts": counts}


def _unpack_knots(prefix: str, arrays: Arrays) -> Knots:
    ends = np.cumsum(arrays[prefix + "knot_counts"])[:-1]
    return Knots(tuple(np.split(_floats(arrays[prefix + "knots"]), ends)))


def _pack_lookup(prefix: str, lookup: Lookup) -> dict[str, np.ndarray]:
    return {prefix + "columns": lookup.columns, prefix + "values": lookup.values}


def _unpack_lookup(prefix: str, arrays: Arrays) -> Lookup:
    return Lookup(arrays[prefix + "columns"].astype(int), _floats(arrays[prefix + "values"]))


def _floats(array: np.ndarray) -> np.ndarray:
    return array.astype(float, copy=False)
