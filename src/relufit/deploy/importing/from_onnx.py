"""An ONNX model that is one chain of affine steps and Relu."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from relufit.columns.columns import Columns
from relufit.deploy.extras import require
from relufit.deploy.importing.checking import Imported
from relufit.deploy.importing.folding import Folder
from relufit.network.network import Network

DESCRIPTION_KEY = "relufit"  # in the model's metadata: its columns and output names, as JSON
FLOAT_TYPES = (1, 11)  # ONNX's codes for float32 and float64
# Exporters leave these between the stored weights and their use, as for a weight norm.
ON_CONSTANTS = {"Constant", "Identity", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Cast"}
ON_CONSTANTS |= {"Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "ReduceL2", "MatMul"}
MALFORMED = (KeyError, IndexError, TypeError, json.JSONDecodeError)


def bounds_path(path: str | os.PathLike[str]) -> Path:
    """Where OMLT looks for a model's input bounds."""
    return Path(f"{os.fspath(path)}.bounds.json")


def read_onnx(path: str | os.PathLike[str]) -> Imported:
    """Input bounds beside the file, in OMLT's form, become the columns' ranges."""
    onnx = require("onnx")
    from google.protobuf.message import DecodeError

    try:
        found = from_onnx(onnx.load(os.fspath(path), format="protobuf"))
        if found.network.columns.are_bare and bounds_path(path).exists():
            bounds = json.loads(bounds_path(path).read_bytes())
            return replace(found, network=_with_bounds(found.network, bounds))
    except (DecodeError, onnx.checker.ValidationError, *MALFORMED) as error:
        raise ValueError(f"{path} or its bounds file is damaged, or not ONNX: {error}") from None
    return found


def from_onnx(model: Any) -> Imported:
    onnx, graph, folder = require("onnx"), model.graph, Folder()
    constants = {t.name: _widened(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    if (len(inputs), len(graph.output)) != (1, 1):
        raise ValueError("The ONNX model must have one input tensor and one output tensor.")
    current, chain = inputs[0].name, []
    for node in graph.node:
        settings = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        if node.op_type in ON_CONSTANTS and all(name in constants for name in node.input if name):
            constants[node.output[0]] = _widened(_operation(model, node)(constants))
            continue
        if [name for name in node.input if name and name not in constants] != [current]:
            raise ValueError(f"The ONNX model is not one chain: it branches at {node.op_type}.")
        others = [constants[name].astype(float) for name in node.input if name in constants]
        if not _add(folder, node.op_type, node.input[0] == current, others, settings):
            raise ValueError(
                f"Cannot turn this {node.op_type} node into ReLU layers. The model must be a chain "
                "of Gemm, MatMul and Relu, with BatchNormalization, and Add, Sub, Mul or Div by "
                "constants."
            )
        if node.op_type != "Cast":  # the check runs in float64 throughout
            chain.append((current, _operation(model, node)))
        current = node.output[0]
    if current != graph.output[0].name:
        raise ValueError("The ONNX model's output is not the end of its chain.")

    def run(x: np.ndarray) -> np.ndarray:
        for name, operation in chain:
            x = operation(constants | {name: x})
        return x

    metadata = {entry.key: entry.value for entry in model.metadata_props}
    about = json.loads(metadata.get(DESCRIPTION_KEY, '{"columns": null, "output_names": []}'))
    columns = about["columns"] and Columns.from_dict(about["columns"])
    network = Network.from_layers(folder.layers(), columns, map(str, about["output_names"]))
    return Imported(network, lambda rows: _in_declared_shape(run, rows, inputs[0]))


def _operation(model: Any, node: Any) -> Callable[[dict[str, np.ndarray]], np.ndarray]:
    """From named values to the node's output, by ONNX's own reference implementation."""
    from onnx.reference import ReferenceEvaluator

    opsets = {entry.domain: entry.version for entry in model.opset_import}
    if node.op_type == "BatchNormalization":  # the reference for older opsets trains it
        opsets[""] = 15

    def operation(values: dict[str, np.ndarray]) -> np.ndarray:
        given = {name: values[name] for name in node.input if name}
        outputs: Any = ReferenceEvaluator(node, opsets).run(None, given)
        return outputs[0]

    return operation


def _in_declared_shape(run: Callable[[Any], Any], rows: np.ndarray, declared: Any) -> np.ndarray:
    """The outputs for the rows, given in batches of the shape that the model says it takes."""
    sizes = [axis.dim_value for axis in declared.type.tensor_type.shape.dim] or [0, 0]
    if sizes == [rows.shape[1]]:
        return np.array([run(row) for row in rows])
    # An open size is 0. Between the rows and the values it is a sequence, which is no table.
    batch = sizes[0] or len(rows)
    shape = batch, *(size or 2 for size in sizes[1:-1]), *(size or -1 for size in sizes[1:][-1:])
    batches = np.resize(rows, (-(-len(rows) // batch), batch, rows.shape[1]))
    return np.vstack([run(one.reshape(shape)).reshape(batch, -1) for one in batches])[: len(rows)]


def _widened(array: np.ndarray) -> np.ndarray:
    return array.astype(float, copy=False) if array.dtype.kind == "f" else array


def _add(
    folder: Folder, operation: str, leads: bool, others: list[np.ndarray], settings: dict[str, Any]
) -> bool:
    """Fold one node in, if it can be. `leads` says that the running value is its first input."""
    if operation == "Relu":
        folder.relu()
    elif operation in ("Gemm", "MatMul") and leads and not settings.get("transA"):
        W = others[0].T if settings.get("transB") else others[0].reshape(len(others[0]), -1)
        folder.multiply(settings.get("alpha", 1) * W)
        folder.rescale(shift=settings.get("beta", 1) * sum(others[1:]))
    elif operation in ("Add", "Sub", "Mul", "Div"):
        other = others[0]
        if math.prod(other.shape[:-1]) != 1 or (operation == "Div" and not leads):
            return False
        if operation in ("Mul", "Div"):
            folder.rescale(other if operation == "Mul" else 1 / other)
        else:
            folder.rescale(shift=other if operation == "Add" else -other)
            folder.rescale(1 if operation == "Add" or leads else -1)
    elif operation == "BatchNormalization" and leads and not settings.get("training_mode"):
        gain, shift, mean, variance = others
        folder.normalise(gain, shift, mean, variance + settings.get("epsilon", np.float32(1e-5)))
    elif operation == "Scaler":
        folder.rescale(shift=np.negative(settings["offset"]))
        folder.rescale(settings["scale"])
    elif operation == "Cast":
        return settings["to"] in FLOAT_TYPES
    else:
        return operation in ("Identity", "Flatten", "Reshape", "Squeeze", "Dropout")
    return True


def _with_bounds(network: Network, bounds: list[dict[str, Any]]) -> Network:
    ends = {int(np.ravel(e["key"])[-1]): (e["lower_bound"], e["upper_bound"]) for e in bounds}
    ranges = np.array([ends.get(j, (None, None)) for j in range(network.n_inputs)], float)
    if not np.isfinite(ranges).all():
        return network
    pairs = zip(network.columns.each, ranges.tolist(), strict=True)
    each = (replace(c, low=low, high=high, fill=(low + high) / 2) for c, (low, high) in pairs)
    return replace(network, columns=replace(network.columns, each=tuple(each)))
