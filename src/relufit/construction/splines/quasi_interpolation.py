"""B-splines of order k on equal cells, with coefficients taken from samples of a function.

On n cells, u runs from 0 to n and there are n + k - 1 basis functions. The spline reproduces
polynomials of degree below k, which gives its error by Taylor's formula.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

MAX_SMOOTHNESS = 12  # past this, the rounding of the samples outweighs what the order gains
_STEPS_PER_CELL = 512


def order_for(p: float) -> int:
    return max(2, math.ceil(p))


def basis_terms(order: int) -> list[tuple[float, float]]:
    """Pairs (g, h): at distance z from its centre, a B-spline is sum g relu(1 - z/h)^(k-1)."""
    reaches = [order / 2 - i for i in range((order + 1) // 2)]
    return [
        ((-1) ** i * math.comb(order, i) * h ** (order - 1) / math.factorial(order - 1), h)
        for i, h in enumerate(reaches)
    ]


def coefficients(samples: np.ndarray, order: int) -> np.ndarray:
    """From the values at all corners of the cells, along every axis."""
    for _ in range(samples.ndim):
        samples = np.moveaxis(_along_first_axis(samples, order), 0, -1)
    return samples


@dataclass(frozen=True)
class ErrorConstants:
    """Along one axis with cells of length h, the error is at most kappa C h^p.

    `growth` bounds the spline, and `noise` its coefficients, where no sample exceeds 1.
    """

    kappa: float
    growth: float
    noise: float


@cache
def error_constants(p: float) -> ErrorConstants:
    """Valid for any number of cells: past 4k of them, no new pattern of weights appears."""
    order, half = order_for(p), 0.5 / _STEPS_PER_CELL
    found = []
    for cells in range(order, 4 * order + 1):
        Q = _along_first_axis(np.eye(cells + 1), order)
        u = (np.arange(cells * _STEPS_PER_CELL)[:, None] + 0.5) / _STEPS_PER_CELL
        z = abs(u - (np.arange(cells + order - 1) + 1 - order / 2))
        B = np.sum([g * np.maximum(1 - z / h, 0) ** (order - 1) for g, h in basis_terms(order)], 0)
        kernel = abs(B @ Q) + half * ((z < order / 2) @ abs(Q))  # a B-spline is 1-Lipschitz
        moments = kernel * (abs(u - np.arange(cells + 1)) + half) ** p
        found.append([matrix.sum(axis=1).max() for matrix in (moments, kernel, abs(Q))])
    moment, growth, noise = np.max(found, axis=0).tolist()
    return ErrorConstants(moment / math.prod(p - i for i in range(math.ceil(p) - 1)), growth, noise)


def _along_first_axis(samples: np.ndarray, order: int) -> np.ndarray:
    cells = len(samples) - 1
    first_knots = np.arange(cells + order - 1) - order + 2
    starts = np.clip(first_knots, 0, cells - order + 1)
    weights = _stencils(order)[first_knots - starts + order - 2]
    column = (-1,) + (1,) * (samples.ndim - 1)
    result = np.zeros((len(starts), *samples.shape[1:]))
    for v in range(order):
        result += weights[:, v].reshape(column) * samples[starts + v]
    return result


@cache
def _stencils(order: int) -> np.ndarray:
    """A row of weights on the samples 0..k-1 for each first knot from 2 - k to k - 1.

    A coefficient is the blossom of the interpolating polynomial at its B-spline's inner knots.
    """
    rows = []
    for first in range(2 - order, order):
        sums = _symmetric_sums(range(first, first + order - 1))
        means = [Fraction(total, math.comb(order - 1, e)) for e, total in enumerate(sums)]
        row = []
        for v in range(order):
            others = [other for other in range(order) if other != v]
            lagrange = reversed(_symmetric_sums(-other for other in others))
            blossom = sum(a * mean for a, mean in zip(lagrange, means, strict=True))
            row.append(float(blossom / math.prod(v - other for other in others)))
        rows.append(row)
    return np.array(rows)


def _symmetric_sums(numbers: Iterable[int]) -> list[int]:
    """Item e is the sum of all products of e of the numbers."""
    sums = [1]
    for number in numbers:
        sums = [a + number * b for a, b in zip([*sums, 0], [0, *sums], strict=True)]
    return sums
