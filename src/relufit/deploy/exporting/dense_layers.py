"""A network as dense layers in one precision, for the formats that hold nothing else."""

import numpy as np

from relufit.deploy.exporting.draft import too_big
from relufit.network.network import Network

Layers = list[tuple[np.ndarray, np.ndarray]]
MAX_BYTES = 2**31 - 2**24  # an ONNX file holds 2 GiB, and its names need some room


def dense_layers(network: Network, kind: type, what: str) -> Layers:
    if (size := network.n_dense_weights * np.dtype(kind).itemsize) > MAX_BYTES:
        raise too_big(f"{what} in {np.dtype(kind).name}", f"{size / 2**30:,.1f} GiB", "2 GiB")
    return [(W.astype(kind).toarray(), b.astype(kind)) for W, b in network.layers(sparse=True)]


def run_dense(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    h = inputs.astype(layers[0][1].dtype)
    for W, b in layers[:-1]:
        h = np.maximum(h @ W + b, 0)
    return h @ layers[-1][0] + layers[-1][1]
