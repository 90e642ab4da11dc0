"""The parts of a network as the named arrays of a model file, and back.

docs/model-file.md lists the names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from relufit.network.activations import RELU, PolylineUnits
from relufit.network.input_stage import PLAIN_INPUTS, InputStage, PolylineInputs
from relufit.network.intervals import Calibration
from relufit.network.member import NO_LOOKUP, Knots, Layer, Lookup, Member
from relufit.network.novelty import Novelty, Subjects

Arrays = Mapping[str, np.ndarray]
INTERVALS, NOVELTY, SUBJECTS = "intervals.", "novelty.", "subjects."
INTERVAL_TABLES = ("levels", "level_logs", "scores", "shares", "centre")


def pack_members(members: Sequence[Member], stage: InputStage) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    if isinstance(stage, PolylineInputs):
        arrays |= _pack_knots("", stage.knots)
        for m, member in enumerate(members):
            arrays |= _pack_lookup(f"{m}.", member.lookup)
    for m, member in enumerate(members):
        for k, layer in enumerate(member.layers):
            arrays |= {f"{m}.{k}.{name}": array for name, array in _pack_layer(layer).items()}
    return arrays


def unpack_members(depths: Sequence[int], arrays: Arrays) -> tuple[tuple[Member, ...], InputStage]:
    """`depths` is each member's number of layers."""
    plain = "knots" not in arrays
    members = tuple(
        Member(
            tuple(_unpack_layer(f"{m}.{k}.", arrays) for k in range(depth)),
            NO_LOOKUP if plain else _unpack_lookup(f"{m}.", arrays),
        )
        for m, depth in enumerate(depths)
    )
    return members, PLAIN_INPUTS if plain else PolylineInputs(_unpack_knots("", arrays))


def pack_calibration(calibration: Calibration | None) -> dict[str, np.ndarray]:
    if calibration is None:
        return {}
    arrays = _pack_knots(INTERVALS, calibration.knots) | _pack_lookup(INTERVALS, calibration.lookup)
    if calibration.bounds is not None:
        arrays[INTERVALS + "bounds"] = calibration.bounds
    if (novelty := calibration.novelty) is not None:
        arrays |= _pack_knots(NOVELTY, novelty.knots) | _pack_lookup(NOVELTY, novelty.lookup)
        for own in novelty.subjects:
            arrays |= {SUBJECTS + name: array for name, array in vars(own).items()}
    return arrays | {INTERVALS + name: getattr(calibration, name) for name in INTERVAL_TABLES}


def unpack_calibration(arrays: Arrays) -> Calibration | None:
    if INTERVALS + "knots" not in arrays:
        return None
    tables: dict[str, Any] = {name: _floats(arrays[INTERVALS + name]) for name in INTERVAL_TABLES}
    own = Calibration(_unpack_knots(INTERVALS, arrays), _unpack_lookup(INTERVALS, arrays), **tables)
    own = replace(own, bounds=arrays.get(INTERVALS + "bounds"))
    return replace(own, novelty=_unpack_novelty(arrays)) if NOVELTY + "knots" in arrays else own


def _unpack_novelty(arrays: Arrays) -> Novelty:
    subjects = []
    if SUBJECTS + "bits" in arrays:
        columns, bits, error = (arrays[SUBJECTS + name] for name in ("columns", "bits", "error"))
        subjects.append(Subjects(columns.astype(int), bits.astype(np.uint8), _floats(error)))
    return Novelty(_unpack_knots(NOVELTY, arrays), _unpack_lookup(NOVELTY, arrays), tuple(subjects))


def _pack_layer(layer: Layer) -> dict[str, np.ndarray]:
    W = layer.weights
    arrays = {"bias": layer.bias}
    if isinstance(W, np.ndarray):
        arrays["weights"] = W
    else:
        arrays |= {"data": W.data, "indices": W.indices, "indptr": W.indptr}
    return arrays | layer.activation.arrays()


def _unpack_layer(prefix: str, arrays: Arrays) -> Layer:
    bias, bends = _floats(arrays[prefix + "bias"]), arrays.get(prefix + "bends")
    activation = RELU if bends is None else PolylineUnits(_floats(bends))
    if prefix + "weights" in arrays:
        return Layer(_floats(arrays[prefix + "weights"]), bias, activation)
    from scipy.sparse import csr_array  # slow to import, and only constructions are sparse

    data, indices, indptr = (arrays[prefix + name] for name in ("data", "indices", "indptr"))
    weights = csr_array((_floats(data), indices, indptr), shape=(len(indptr) - 1, len(bias)))
    weights.check_format(full_check=True)
    return Layer(weights, bias, activation)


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
