"""Small circuits: exact piecewise-linear ones, and squares and products on [0, 1].

A *fold* is t -> c - |t - c|. Folding x at 1/2, 1/4, 1/8, ... gives the sawteeth t_1, t_2, t_3, ...
Then x - (t_1 / 2 + ... + t_R / 2^R) is the polyline through x^2 at the multiples of 2^-R, which
misses it by at most 4^-(R + 1). A product is the difference of two squares.
"""

import math
from collections.abc import Sequence

from relufit.construction.circuits.signals import ROUNDOFF, Signal, aligned, combine, relu


def absolute(t: Signal) -> Signal:
    return relu(t) + relu(-1.0 * t)


def clip(t: Signal, top: float = 1.0) -> Signal:
    """t held in [0, top], in one layer."""
    return relu(t) - relu(t - top)


def ramp(t: Signal, low: float, high: float) -> Signal:
    """From 0 at `low` to 1 at `high`. Its second layer keeps it flat outside, rounding or not."""
    return relu((high - low) - relu(high - t)) * (1 / (high - low))


def distance(v: Signal, a: float) -> Signal:
    """|v - a| for v >= 0, with one neuron shared among all a."""
    return combine((2.0, -1.0), (relu(v - a), relu(v)), a)


def fold(t: Signal, c: float) -> tuple[Signal, Signal]:
    """c - |t - c|, and the neuron relu(c - t), which tells the side that t was on."""
    below = relu(c - t)
    return combine((-1.0, -1.0), (relu(t - c), below), c), below


def square(x: Signal, folds: int) -> Signal:
    """The polyline through x^2 at the multiples of 2^-folds. Depth `folds`, width 3."""
    return _signed_squares([1.0], [x], folds)


def product(x: Signal, y: Signal, folds: int) -> Signal:
    """((x + y) / 2)^2 - ((x - y) / 2)^2. Depth `folds` + 1, width 5."""
    x, y = aligned(x, y)
    return _signed_squares([1.0, -1.0], [relu((x + y) * 0.5), absolute((x - y) * 0.5)], folds)


def power(x: Signal, exponent: int, folds: int) -> Signal:
    """Its error is at most exponent - 1 times that of a square."""
    if exponent == 1:
        return x
    half = power(x, exponent // 2, folds)
    if exponent % 2 == 0:
        return square(half, folds)
    return product(half, power(x, exponent - exponent // 2, folds), folds)


def folding_error(folds: int) -> float:
    """Of a square or a product, in real arithmetic."""
    return 4.0 ** -(folds + 1)


def folding_roundoff(folds: int) -> float:
    """Folds are 1-Lipschitz, so their rounding errors add up and do not multiply."""
    return (8 * folds + 64) * ROUNDOFF


def folds_for(error: float) -> int:
    """The fewest folds that reach `error`, or as many as float64 can use."""
    return max(1, math.ceil(-math.log(min(max(error, 2.0**-48), 1.0), 4)) - 1)


def _signed_squares(signs: Sequence[float], teeth: Sequence[Signal], folds: int) -> Signal:
    total = combine(signs, teeth)
    for i in range(1, folds + 1):
        teeth = [fold(tooth, 2.0**-i)[0] for tooth in teeth]
        total = relu(total) - combine(signs, teeth) * 2.0**-i
    return total
