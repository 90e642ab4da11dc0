"""Circuits that read entry (row, column) of a table of integers from 0 to 2^bits.

Each gives entry / 2^bits, exactly, for a row and column of the table, and something in [0, 1] for
any others. The wide one spends a neuron per row and column; the deep one, layers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.construction.circuits.gadgets import clip, distance, fold
from relufit.construction.circuits.signals import (
    Signal,
    accumulate,
    aligned,
    carry,
    combine,
    relu,
    relu_block,
    zero_beside,
)

WORD_BITS = 50  # what a float64 forward pass unpacks from one weight without error
ROWS_PER_LAYER = 4


@dataclass(frozen=True)
class IntegerTables:
    """`entries` is (tables, rows, columns), under the numbers in `rows` and `columns`."""

    entries: np.ndarray
    rows: list[int]
    columns: list[int]
    bits: int


@dataclass(frozen=True)
class Packing:
    """The `order`-th differences along each row: `offsets` + `digits`, with `lengths` in bits.

    The rows are smooth, so most columns need only a few bits.
    """

    order: int
    digits: np.ndarray
    offsets: list[int]
    lengths: list[int]

    @property
    def depth(self) -> int:
        """About how many layers it takes to read."""
        words = math.ceil(sum(self.lengths) / WORD_BITS)
        scan = math.ceil(self.digits.shape[1] / ROWS_PER_LAYER) + 1
        return words * scan + sum(max(1, length) for length in self.lengths)


def pack(tables: IntegerTables, order: int) -> Packing:
    differences = np.diff(np.pad(tables.entries, ((0, 0), (0, 0), (order, 0))), order)
    offsets = differences.min(axis=(0, 1))
    digits = differences - offsets
    lengths = [largest.bit_length() for largest in digits.max(axis=(0, 1)).tolist()]
    return Packing(order, digits, offsets.tolist(), lengths)


def from_gray(code: Any) -> Any:
    """The t with t ^ (t >> 1) == code, for integers below 2^64 or arrays of them."""
    for shift in (1, 2, 4, 8, 16, 32):
        code = code ^ (code >> shift)
    return code


def read_wide(tables: IntegerTables, which: int, row: Signal, column: Signal) -> Signal:
    hot = _one_hot(row, tables.rows)
    column = relu(column)
    misses = [-1.0 * distance(column, number) for number in tables.columns]
    picks = relu_block(hot, tables.entries[which] / 2.0**tables.bits, misses)
    return clip(combine([1.0] * len(picks), picks))


def read_deep(
    tables: IntegerTables, packing: Packing, which: int, row: Signal, column: Signal
) -> Signal:
    """Decode the whole row, entry by entry, and keep the one in the right column."""
    top = 2.0**tables.bits
    stream = _BitStream(row, tables.rows, packing.digits[which], packing.lengths)
    recurrence = [(-1.0) ** i * math.comb(packing.order, i + 1) for i in range(packing.order)]
    recent: list[Signal] = []
    kept = None
    for number, offset, length in zip(
        tables.columns, packing.offsets, packing.lengths, strict=True
    ):
        digit, column, *recent = aligned(stream.digit(length), column, *recent)
        entry = clip(combine([1.0, *recurrence[: len(recent)]], [digit, *recent], offset), top)
        kept = accumulate(kept, relu(entry - top * distance(column, number)))
        recent = [entry, *recent[: packing.order - 1]]
    assert kept is not None
    return clip(kept * (1 / top))


class _BitStream:
    """The digits of one row, top bit first. A weight holds a word, and each fold frees one bit."""

    def __init__(self, row: Signal, numbers: list[int], digits: np.ndarray, lengths: list[int]):
        self._row, self._numbers = row, numbers
        places = np.array([place for length in lengths for place in reversed(range(length))], int)
        self._unread = (digits[:, np.repeat(np.arange(len(lengths)), lengths)] >> places) & 1
        self._word: Signal | None = None
        self._bits_left = 0

    def digit(self, length: int) -> Signal:
        digit = None
        for place in reversed(range(length)):
            digit = accumulate(digit, self._bit() * 2.0**place)
        if digit is not None:
            return digit
        if self._word is not None:  # still take a layer, or later digits queue up and add width
            self._word = relu(self._word)
        return zero_beside(self._word or self._row)

    def _bit(self) -> Signal:
        if self._bits_left == 0:
            self._fetch()
        assert self._word is not None
        self._word, below = fold(self._word, 2.0**self._bits_left)
        self._bits_left -= 1
        return relu(1 - below)

    def _fetch(self) -> None:
        bits, self._unread = np.hsplit(self._unread, [WORD_BITS])
        self._bits_left = bits.shape[1]
        # Folding reads a Gray code, and the odd last bit keeps every fold away from its crease.
        words = (2.0 * from_gray(bits @ (1 << np.arange(self._bits_left)[::-1])) + 1).tolist()
        row, word = carry(self._row, (self._word or self._row).layer), None
        for start in range(0, len(words), ROWS_PER_LAYER):
            batch = slice(start, start + ROWS_PER_LAYER)
            word = accumulate(word, combine(words[batch], _one_hot(row, self._numbers[batch])))
            row = relu(row)
        self._row, self._word = row, word


def _one_hot(row: Signal, numbers: Sequence[int]) -> list[Signal]:
    return [relu(1 - distance(row, number)) for number in numbers]
