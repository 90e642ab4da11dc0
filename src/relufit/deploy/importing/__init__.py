"""The way in: a Network from a ReLU network that was trained elsewhere."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Columns, knows_ranges
from relufit.deploy.importing.checking import Imported
from relufit.network.model_file import load
from relufit.network.network import Network, as_network


def import_network(model: Any, X: Any = None) -> Network:
    """The same function as a Network.

    `model` is a list of (W, b); a scikit-learn MLPRegressor, alone or behind scalers; a torch
    Sequential; an ONNX model or file; or any relufit model or model file. Rows `X` set the range
    of each column, which `optimize` and `export` take as their default box. X is (rows, columns).

    A model from another library is also run, on probe rows and on some rows of X. If its answers
    are not those of the imported layers, it is refused with a ValueError.

    >>> from relufit import import_network
    >>> network = import_network([([[1, -1]], [0, 0]), ([[1], [1]], [0])], X=[[-3], [2]])
    >>> network.predict([-2, 1]), network.outside_range([-2, 5])
    (array([2., 1.]), array([False,  True]))
    """
    found = _read(model)
    network = found.network if isinstance(found, Imported) else as_network(found)
    if X is not None:
        network = _with_ranges(network, X)
    if isinstance(found, Imported):
        found.check(np.empty((0, network.n_inputs)) if X is None else network.inputs(X))
    return network


def open_model(path: str | os.PathLike[str]) -> Any:
    """The model in a relufit model file, or in an ONNX file."""
    return import_network(path) if _is_onnx(path) else load(path)


def _is_onnx(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".onnx"


def _read(model: Any) -> Any:
    """An `Imported` for another library's model, and else a model of our own."""
    if isinstance(model, str | os.PathLike):
        from relufit.deploy.importing.from_onnx import read_onnx

        return read_onnx(model) if _is_onnx(model) else load(model)
    if isinstance(model, list | tuple):
        if not all(isinstance(layer, list | tuple) and len(layer) == 2 for layer in model):
            raise ValueError("Plain layers are a list of pairs (W, b), with W as (n_in, n_out).")
        return Network.from_layers(model)
    # Told apart by where their classes live, so that no library is imported only to rule it out.
    homes = {kind.__module__.split(".")[0] for kind in type(model).__mro__}
    if "torch" in homes and "keras" not in homes:
        from relufit.deploy.importing.from_torch import from_torch

        return from_torch(model)
    if type(model).__name__ == "ModelProto":
        from relufit.deploy.importing.from_onnx import from_onnx

        return from_onnx(model)
    if "sklearn" in homes and "relufit" not in homes:
        from relufit.deploy.importing.from_sklearn import from_sklearn

        return from_sklearn(model)
    return model


def _with_ranges(network: Network, X: Any) -> Network:
    columns = network.columns
    if columns.are_bare and not columns.named:
        columns = Columns.bare(network.n_inputs, frames.frame_names(X))
    with_gaps = replace(columns, each=tuple(replace(c, has_gaps=True) for c in columns.each))
    cells = with_gaps.cells(np.asarray(X)[:, None] if np.ndim(X) == 1 else X)
    if not len(cells):
        raise ValueError("X has no rows to take the ranges from.")
    each, has_fills = [], knows_ranges(columns)  # new fills would change what the model predicts
    for column, values in zip(columns.each, cells.T, strict=True):
        known = values[~np.isnan(values)]
        if column.kind != "text" and len(known):
            fill = column.fill if has_fills else float(np.median(known))
            column = replace(column, low=float(known.min()), high=float(known.max()), fill=fill)
        each.append(column)
    return replace(network, columns=Columns(tuple(each), columns.named))
