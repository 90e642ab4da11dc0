"""Writing a network one neuron at a time.

A *signal* is an affine combination of the neurons of one layer; layer 0 is the inputs. `relu`
makes a neuron in the next layer, and reuses an identical one.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from relufit.network.chains import Chain

ROUNDOFF = 2.0**-53  # the largest relative error of one float64 operation


class Circuit:
    def __init__(self, n_inputs: int) -> None:
        self.inputs = [Signal(self, 0, {j: 1.0}) for j in range(n_inputs)]
        self._layers: list[_Layer] = []

    def constant(self, value: float) -> "Signal":
        return Signal(self, 0, {}, value)

    def layer_after(self, signal: "Signal") -> "_Layer":
        while len(self._layers) <= signal.layer:
            self._layers.append(_Layer())
        return self._layers[signal.layer]

    def chain(self, output: "Signal") -> Chain:
        """The weight matrices that compute `output`."""
        last = _Layer()
        last.add(output)
        layers = [*self._layers[: output.layer], last]
        sizes = [len(self.inputs), *(len(layer.neurons) for layer in layers)]
        return [layer.matrices(n_in) for layer, n_in in zip(layers, sizes, strict=False)]


class _Layer:
    def __init__(self) -> None:
        self.neurons: dict[Any, int] = {}  # (weights, bias, block) -> its place
        self.blocks: list[tuple[list[int], list[int], np.ndarray]] = []  # sources, targets, weights

    def add(self, signal: "Signal", block: Any = None) -> int:
        key = (tuple(sorted(signal.weights.items())), signal.bias, block)
        return self.neurons.setdefault(key, len(self.neurons))

    def matrices(self, n_in: int) -> tuple[sparse.csr_array, np.ndarray]:
        pairs = np.array([*chain.from_iterable(key[0] for key in self.neurons)]).reshape(-1, 2)
        targets = np.repeat(np.arange(len(self.neurons)), [len(key[0]) for key in self.neurons])
        parts = [(pairs[:, 1], pairs[:, 0], targets)]
        parts += [(W.ravel(), np.repeat(s, len(t)), np.tile(t, len(s))) for s, t, W in self.blocks]
        weights, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        places = rows.astype(np.int32), columns.astype(np.int32)
        W = sparse.csr_array((weights, places), shape=(n_in, len(self.neurons)))
        W.eliminate_zeros()
        return W, np.array([key[1] for key in self.neurons], float)


@dataclass(slots=True, eq=False)
class Signal:
    """Signals of one layer can be added, and multiplied by numbers."""

    circuit: Circuit
    layer: int
    weights: dict[int, float]
    bias: float = 0.0

    def __add__(self, other: "Signal | float") -> "Signal":
        if not isinstance(other, Signal):
            return Signal(self.circuit, self.layer, self.weights, self.bias + other)
        return combine((1.0, 1.0), (self, other))

    def __sub__(self, other: "Signal | float") -> "Signal":
        return combine((1.0, -1.0), (self, other)) if isinstance(other, Signal) else self + -other

    def __rsub__(self, other: float) -> "Signal":
        return self * -1.0 + other

    def __mul__(self, factor: float) -> "Signal":
        weights = {source: weight * factor for source, weight in self.weights.items()}
        return Signal(self.circuit, self.layer, weights, self.bias * factor)

    __radd__ = __add__
    __rmul__ = __mul__


def combine(factors: Iterable[float], signals: Sequence[Signal], offset: float = 0.0) -> Signal:
    weights: dict[int, float] = {}
    biases = [offset]
    for factor, signal in zip(factors, signals, strict=True):
        assert signal.layer == signals[0].layer
        biases.append(factor * signal.bias)
        for source, weight in signal.weights.items():
            weights[source] = weights.get(source, 0.0) + factor * weight
    return Signal(signals[0].circuit, signals[0].layer, weights, math.fsum(biases))


def zero_beside(signal: Signal) -> Signal:
    return Signal(signal.circuit, signal.layer, {})


def relu(signal: Signal) -> Signal:
    place = signal.circuit.layer_after(signal).add(signal)
    return Signal(signal.circuit, signal.layer + 1, {place: 1.0})


def relu_block(neurons: Sequence[Signal], W: np.ndarray, extras: Sequence[Signal]) -> list[Signal]:
    """relu(neurons @ W + extras), where W is too large to be written weight by weight."""
    first = extras[0]
    layer = first.circuit.layer_after(first)
    targets = [layer.add(extra, (len(layer.blocks), j)) for j, extra in enumerate(extras)]
    layer.blocks.append(([source for neuron in neurons for source in neuron.weights], targets, W))
    return [Signal(first.circuit, first.layer + 1, {place: 1.0}) for place in targets]


def carry(signal: Signal, layer: int) -> Signal:
    """A signal that is never negative, in a later layer, for one neuron a layer."""
    while signal.layer < layer:
        signal = relu(signal)
    return signal


def carry_signed(signal: Signal, layer: int) -> Signal:
    """Any signal in a later layer, for two neurons a layer. The bias stays outside them."""
    if signal.layer >= layer or not signal.weights:
        return Signal(signal.circuit, max(layer, signal.layer), signal.weights, signal.bias)
    moving = signal - signal.bias
    return carry(relu(moving), layer) - carry(relu(-1.0 * moving), layer) + signal.bias


def aligned(*signals: Signal) -> list[Signal]:
    """Signals that are never negative, all in the latest of their layers."""
    layer = max(signal.layer for signal in signals)
    return [carry(signal, layer) for signal in signals]


def accumulate(total: Signal | None, term: Signal) -> Signal:
    """A running sum that is never negative; None stands for the empty one."""
    return term if total is None else combine((1.0, 1.0), aligned(total, term))
