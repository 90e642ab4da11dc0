"""Importing a network from another library, with its check on probe rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.neural_network import MLPRegressor

from benchmarks.speed.timing import Row, seconds
from relufit import export, import_network


def importing() -> Iterator[Row]:
    import onnxruntime

    for inputs, hidden in ((8, (32, 32)), (200, (512, 512, 512))):
        X, case = np.random.default_rng(0).random((1000, inputs)), f"{len(hidden)} x {hidden[0]}"
        model = MLPRegressor(hidden_layer_sizes=hidden, max_iter=1).fit(X, X[:, 0])
        ours, theirs = seconds(import_network, model), seconds(model.predict, X)
        yield Row(f"Import an `MLPRegressor` of {case}", ours, "its predict, 1,000 rows", theirs)
        path = export(import_network(model, X), "model.onnx").path
        ours, theirs = seconds(import_network, path), seconds(onnxruntime.InferenceSession, path)
        yield Row(f"Import an ONNX file of {case}", ours, "opening it in onnxruntime", theirs)
