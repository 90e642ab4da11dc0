"""ONNX: one chain of Gemm and Relu in raw units, and its input bounds beside it."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from relufit import __version__
from relufit._util.atomic import replacing
from relufit.deploy.exporting.dense_layers import Layers, dense_layers, run_dense
from relufit.deploy.exporting.draft import Draft, Path, Source
from relufit.deploy.extras import require
from relufit.deploy.importing.from_onnx import DESCRIPTION_KEY, bounds_path

OPSET, IR_VERSION = 17, 8  # runtimes lag behind the onnx package's defaults


def draft(source: Source, kind: type) -> Draft:
    require("onnx")
    layers = dense_layers(source.network, kind, "ONNX")
    return Draft(partial(run_dense, layers), partial(_write, source, layers))


def _write(source: Source, layers: Layers, path: Path, description: list[str]) -> None:
    model, network = _model(layers), source.network
    model.doc_string = "\n".join(description)
    columns = asdict(network.columns)
    about = json.dumps({"columns": columns, "output_names": network.output_names})
    model.metadata_props.add(key=DESCRIPTION_KEY, value=about)
    bounds = [
        {"key": j, "lower_bound": low, "upper_bound": high}
        for j, (low, high) in enumerate(_input_bounds(source))
    ]
    with replacing(bounds_path(path)) as beside, replacing(path) as file:
        beside.write(json.dumps(bounds, indent=1).encode())
        file.write(model.SerializeToString())


def _model(layers: Layers) -> Any:
    onnx = require("onnx")
    make, nodes, held = onnx.helper, [], "x"
    for k in range(len(layers)):
        if k:
            nodes.append(make.make_node("Relu", [held], [held := f"h{k}"], name=f"relu{k}"))
        given, held = [held, f"W{k}", f"b{k}"], "y" if k == len(layers) - 1 else f"z{k + 1}"
        # OMLT needs a name on every node, and these defaults written out.
        nodes.append(
            make.make_node("Gemm", given, [held], f"gemm{k}", alpha=1.0, beta=1.0, transB=0)
        )
    kind = make.np_dtype_to_tensor_dtype(layers[0][1].dtype)
    x = make.make_tensor_value_info("x", kind, ["rows", len(layers[0][0])])
    y = make.make_tensor_value_info("y", kind, ["rows", len(layers[-1][1])])
    model = make.make_model(
        make.make_graph(nodes, "relufit", [x], [y]),
        opset_imports=[make.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="relufit",
        producer_version=__version__,
    )
    for k, (W, b) in enumerate(layers):  # added last, as each step above copies what it is given
        for name, array in ((f"W{k}", W), (f"b{k}", b)):
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def _input_bounds(source: Source) -> list[tuple[float | None, float | None]]:
    """Unknown ranges are written too, so that no earlier model's stay beside this one."""
    if (domain := source.domain) is None:
        return [(None, None)] * source.network.n_inputs
    bounds: list[tuple[float | None, float | None]] = []
    for j, column in enumerate(domain.columns.each):
        if column.kind == "text":
            allowed = np.isin(np.arange(len(column.levels)), domain.choices[j])
            bounds += [(0.0, float(top)) for top in allowed]
        elif j in domain.choices:
            bounds.append((float(column.fill), float(column.fill)))
        else:
            bounds.append((float(domain.low[j]), float(domain.high[j])))
        # A solver is to choose values, not to leave them out, unless the box asks for a gap.
        gaps = np.isnan(domain.choices.get(j, np.zeros(1)))
        bounds += [(float(gaps.all()), float(gaps.any()))] * column.has_gaps
    return bounds
