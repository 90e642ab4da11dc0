"""An ONNX model that is one chain of affine steps and Relu."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from relufit.columns.columns import Columns
from relufit.deploy.extras import require
from relufit.deploy.importing.steps import Folder
from relufit.network.network import Network

DESCRIPTION_KEY = "relufit"  # in the model's metadata: its columns and output names, as JSON
FLOAT_TYPES = (1, 11)  # ONNX's codes for float32 and float64
MALFORMED = (KeyError, IndexError, TypeError, json.JSONDecodeError)


def bounds_path(path: str | os.PathLike[str]) -> Path:
    """Where OMLT looks for a model's input bounds."""
    return Path(f"{os.fspath(path)}.bounds.json")


def read_onnx(path: str | os.PathLike[str]) -> Network:
    """Input bounds beside the file, in OMLT's form, become the columns' ranges."""
    onnx = require("onnx")
    from google.protobuf.message import DecodeError

    try:
        network = from_onnx(onnx.load(os.fspath(path), format="protobuf"))
        if network.columns.are_bare and bounds_path(path).exists():
            return _with_bounds(network, json.loads(bounds_path(path).read_bytes()))
    except (DecodeError, onnx.checker.ValidationError, *MALFORMED) as error:
        raise ValueError(f"{path} or its bounds file is damaged, or not ONNX: {error}") from None
    return network


def from_onnx(model: Any) -> Network:
    onnx, graph, folder = require("onnx"), model.graph, Folder()
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [value.name for value in graph.input if value.name not in constants]
    if (len(inputs), len(graph.output)) != (1, 1):
        raise ValueError("The ONNX model must have one input tensor and one output tensor.")
    current = inputs[0]
    for node in graph.node:
        settings = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        if node.op_type == "Constant" and "value" in settings:
            constants[node.output[0]] = onnx.numpy_helper.to_array(settings["value"])
            continue
        if [name for name in node.input if name and name not in constants] != [current]:
            raise ValueError(f"The ONNX model is not one chain: it branches at {node.op_type}.")
        others = [constants[name].astype(float) for name in node.input if name in constants]
        if not _add(folder, node.op_type, node.input[0] == current, others, settings):
            raise ValueError(
                f"Cannot turn this {node.op_type} node into ReLU layers. The model must be a chain "
                "of Gemm, MatMul and Relu, with Add, Sub, Mul or Div by constants."
            )
        current = node.output[0]
    if current != graph.output[0].name:
        raise ValueError("The ONNX model's output is not the end of its chain.")
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if DESCRIPTION_KEY not in metadata:
        return Network.from_layers(folder.layers())
    about = json.loads(metadata[DESCRIPTION_KEY])
    columns = about["columns"] and Columns.from_dict(about["columns"])
    return Network.from_layers(folder.layers(), columns, map(str, about["output_names"]))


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
