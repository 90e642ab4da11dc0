"""The forward and backward pass of dense layers, for all members at once.

Every layer's input ends in a unit held at 1, so its bias is its matrix's last row. A hidden
matrix has a spare last column for the next such unit, which keeps every array contiguous.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from relufit.network.member import Layer
from relufit.training.backends import Array
from relufit.training.solvers.activations import Activation


def random_matrices(sizes: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
    """For layers of these sizes, inputs first. The output starts at zero."""
    matrices = []
    for n_in, n_out in pairwise(sizes[:-1]):
        matrix = rng.standard_normal((n_in + 1, n_out + 1))
        matrix[:-1] /= np.sqrt(n_in)
        matrix[-1] *= 0.1
        matrices.append(matrix)
    return [*matrices, np.zeros((sizes[-2] + 1, sizes[-1]))]


def forward(
    xp: Any, matrices: Sequence[Array], inputs: Array, activation: Activation
) -> tuple[Array, list[Array], list[Array]]:
    """The outputs, each layer's input, and each hidden layer's derivative."""
    h = xp.concat([inputs, xp.ones_like(inputs[..., :1])], axis=-1)
    outputs, seen, slopes = finish(xp, h @ matrices[0], matrices[1:], activation)
    return outputs, [h, *seen], slopes


def finish(
    xp: Any, z: Array, later: Sequence[Array], activation: Activation
) -> tuple[Array, list[Array], list[Array]]:
    """The forward pass from the first matrix's product, which it overwrites."""
    seen, slopes = [], []
    for matrix in later:
        slope = activation(xp, z)
        z[..., -1], slope[..., -1] = 1, 0
        seen.append(z)
        slopes.append(slope)
        z = z @ matrix
    return z, seen, slopes


def backward(
    xp: Any, matrices: Sequence[Array], slopes: Sequence[Array], gradient: Array
) -> list[Array]:
    """From the outputs' gradient: that of the inputs, then of each layer before its activation."""
    gradients = [gradient]
    for matrix, slope in zip(matrices[:0:-1], slopes[::-1], strict=True):
        # BLAS is slow at a product over a single term, which a broadcast does as well.
        gradient = gradient * matrix.mT if matrix.shape[-1] == 1 else gradient @ matrix.mT
        gradient *= slope
        gradients.append(gradient)
    return [gradient @ matrices[0][..., :-1, :].mT, *gradients[::-1]]


def with_spare_columns(blocks: Sequence[np.ndarray]) -> list[np.ndarray]:
    """From one (n_in + 1, n_out) per layer."""
    return [np.concatenate([block, block[:, :1]], axis=1) for block in blocks[:-1]] + [blocks[-1]]


def to_layers(matrices: Sequence[np.ndarray]) -> tuple[Layer, ...]:
    """One member's matrices as weights and biases in float64."""
    trimmed = [matrix[:, :-1] for matrix in matrices[:-1]] + [matrices[-1]]
    return tuple(Layer(m[:-1].astype(float), m[-1].astype(float)) for m in trimmed)
