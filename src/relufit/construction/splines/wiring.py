"""The circuit that evaluates a spline on the unit cube from a table of its coefficients.

Along each axis the B-splines fall into k + 1 *classes* by their index. Supports within a class
lie one empty cell apart, so a class has one coefficient to find at any point, and it moves on to
the next while its weight is zero. Folds find its address as a Gray code.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np

from relufit.construction.circuits import gadgets, table_lookup
from relufit.construction.circuits.signals import (
    Signal,
    accumulate,
    carry,
    combine,
    relu,
    zero_beside,
)
from relufit.construction.circuits.table_lookup import IntegerTables, from_gray
from relufit.construction.splines.quasi_interpolation import basis_terms


def address_bits(cells: int, order: int) -> int:
    """Per axis."""
    return max(2, (per_class(cells, order) - 1).bit_length())


def per_class(cells: int, order: int) -> int:
    return -(-(cells + order - 1) // (order + 1))


def most_exact_bits(cells: int, order: int, arity: int) -> int:
    """The longest entries for which every sum in a look-up fits in the 53 bits of a float64."""
    return 51 - max(_most_column_bits(arity * address_bits(cells, order)) + 2, order + 3)


def wire_spline(
    points: Sequence[Signal], entries: np.ndarray, order: int, bits: int, folds: int, layout: str
) -> Signal:
    """The spline with coefficients entries / 2^bits, at `points` in [0, 1] of one layer."""
    arity, cells, classes = len(points), len(entries) - order + 1, range(order + 1)
    per_axis = address_bits(cells, order)
    column_bits, read = _reader(entries, order, bits, layout)
    rows, columns, weights = {}, {}, {}
    for axis, a in product(range(arity), classes):
        gates, z = _address(cells * points[axis] + (order - 0.5 - a), order + 1, per_axis)
        placed = [(gate, (arity - axis) * per_axis - 1 - i) for i, gate in enumerate(gates)]
        rows[axis, a] = _number([(g, n - column_bits) for g, n in placed if n >= column_bits], z)
        columns[axis, a] = _number([(g, n) for g, n in placed if n < column_bits], z)
        weights[axis, a] = _basis(z, order, folds)
    values = {}
    for which, key in enumerate(product(classes, repeat=arity)):
        row, column = (_sum([parts[at] for at in enumerate(key)]) for parts in (rows, columns))
        values[key] = read(which, row, column)
    for axis in reversed(range(arity)):
        weighted = {k: gadgets.product(weights[axis, k[-1]], v, folds) for k, v in values.items()}
        values = {
            key: gadgets.clip(_sum([weighted[*key, a] for a in classes]))
            for key in product(classes, repeat=axis)
        }
    return values[()]


def _address(y: Signal, period: int, count: int) -> tuple[list[Signal], Signal]:
    """The Gray code of floor(y / period), top bit first, and y's distance from that centre."""
    gates = []
    for i in reversed(range(count)):
        y, below = gadgets.fold(y, period * 2.0**i)
        gates.append(relu(1 - 4 * below))
    return gates, gadgets.absolute(y - period / 2)


def _number(bits: Sequence[tuple[Signal, int]], beside: Signal) -> Signal:
    total = None
    for gate, place in bits:
        total = accumulate(total, gate * 2.0**place)
    return zero_beside(beside) if total is None else carry(total, beside.layer)


def _basis(z: Signal, order: int, folds: int) -> Signal:
    if order == 2:
        return relu(1 - z)
    factors, reaches = zip(*basis_terms(order), strict=True)
    powers = [gadgets.power(relu(1 - z * (1 / h)), order - 1, folds) for h in reaches]
    return gadgets.clip(combine(factors, powers))


def _sum(signals: Sequence[Signal]) -> Signal:
    return combine([1.0] * len(signals), signals)


def _most_column_bits(total: int) -> int:
    return min(total - 1, total // 2 + 1)


def _reader(
    entries: np.ndarray, order: int, bits: int, layout: str
) -> tuple[int, Callable[[int, Signal, Signal], Signal]]:
    """How many low bits of an address make the column, and the look-up of each class tuple."""
    arity, period, cells = entries.ndim, order + 1, len(entries) - order + 1
    count, per_axis = per_class(cells, order), address_bits(cells, order)
    at_code = from_gray(np.arange(2**per_axis))
    in_use = math.prod(np.ix_(*[(at_code < count).astype(int)] * arity))

    def tables(column_bits: int) -> IntegerTables:
        used = np.reshape(in_use, (-1, 2**column_bits))
        rows = np.flatnonzero(used.any(axis=1))
        columns = np.array(sorted(np.flatnonzero(used.any(axis=0)).tolist(), key=from_gray))
        codes = np.unravel_index(rows[:, None] << column_bits | columns, [2**per_axis] * arity)
        firsts = [period * at_code[code] for code in codes]
        picked = [
            entries[
                *(np.minimum(j + a, len(entries) - 1) for j, a in zip(firsts, key, strict=True))
            ]
            for key in product(range(period), repeat=arity)
        ]
        return IntegerTables(np.array(picked), rows.tolist(), columns.tolist(), bits)

    if layout == "wide":
        return arity * per_axis // 2, partial(table_lookup.read_wide, tables(arity * per_axis // 2))
    splits = range(1, _most_column_bits(arity * per_axis) + 1)
    best = min(splits, key=lambda split: table_lookup.pack(tables(split), order).depth)
    chosen = tables(best)
    return best, partial(table_lookup.read_deep, chosen, table_lookup.pack(chosen, order))
