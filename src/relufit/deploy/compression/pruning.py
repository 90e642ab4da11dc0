"""Removing the units of a plain network that never switch on a set of inputs."""

from collections.abc import Sequence

import numpy as np

from relufit.network.member import Layer


def without_steady_units(layers: Sequence[Layer], inputs: np.ndarray) -> list[Layer]:
    """The same function on these inputs.

    A unit that is always off goes. Units that are always on are linear, so they are replaced by
    one per unit of the next layer where that is fewer; a layer with no other units goes whole.
    """
    kept, h, layer = [], inputs.astype(float), layers[0]
    for following in layers[1:]:
        z = layer.affine(h)
        on = (z > 0).all(axis=0)
        switching = (z > 0).any(axis=0) & ~on
        W, b, V, c = layer.weights, layer.bias, following.weights, following.bias
        if not switching.any():
            layer = Layer(W[:, on] @ V[on], b[on] @ V[on] + c)
            continue
        mixing, lift, out = np.eye(on.sum()), 0.0, V[on]
        if on.sum() > len(c):
            summed = z[:, on] @ V[on]
            mixing, lift, out = V[on], np.ptp(summed, axis=0) - summed.min(axis=0), np.eye(len(c))
            c = c - lift
        weights = np.hstack([W[:, switching], W[:, on] @ mixing])
        kept.append(Layer(weights, np.concatenate([b[switching], b[on] @ mixing + lift])))
        h, layer = kept[-1].activation(kept[-1].affine(h)), Layer(np.vstack([V[switching], out]), c)
    return [*kept, layer]
