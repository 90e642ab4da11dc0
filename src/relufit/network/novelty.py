"""The further error of a row that is unlike the training rows. Independent parts add in squares.

Most of it is a polyline on each column, which is zero wherever the column has data. A new subject
is told by a Bloom filter of the known ones: about one byte each, which stores no value and takes
3% of new subjects for known ones.
"""

from dataclasses import dataclass

import numpy as np

from relufit._util.hashing import row_keys
from relufit.network.member import Knots, Lookup

HASHES = 3


@dataclass(frozen=True, eq=False)
class Subjects:
    """A subject is one combination of values in `columns`. A new one adds `error` (outputs,)."""

    columns: np.ndarray
    bits: np.ndarray
    error: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray, columns: np.ndarray, error: np.ndarray) -> "Subjects":
        """From the training rows' cells in those columns."""
        keys = np.unique(_keys(cells))
        bits = np.zeros(8 * len(keys), bool)
        bits[_places(keys, len(bits))] = True
        return cls(columns, np.packbits(bits), error)

    def are_new(self, cells: np.ndarray) -> np.ndarray:
        places = _places(_keys(cells[:, self.columns]), 8 * len(self.bits))
        return ~(self.bits[places // 8] << places % 8 & 128).all(axis=0)


@dataclass(frozen=True, eq=False)
class Novelty:
    """`lookup` holds, per column and output, the RMSE that a value of that column adds."""

    knots: Knots
    lookup: Lookup
    subjects: tuple[Subjects, ...] = ()

    def check(self, n_columns: int, outputs: int) -> None:
        known = range(n_columns)
        valid = self.lookup.values.shape == (self.knots.starts[-1], outputs) and all(
            np.isin(own.columns, known).all()
            and own.bits.ndim == 1
            and own.bits.size
            and own.error.shape == (outputs,)
            for own in self.subjects
        )
        if not (valid and np.isin(self.lookup.columns, known).all()):
            raise ValueError("The widening of the intervals does not match the network.")

    def error(self, cells: np.ndarray) -> np.ndarray:
        """(rows, outputs)."""
        outputs = self.lookup.values.shape[1]
        parts = self.lookup(*self.knots.locate(cells)).reshape(len(cells), -1, outputs)
        total = np.hypot.reduce(parts, axis=1)
        for own in self.subjects:
            total = np.hypot(total, own.are_new(cells)[:, None] * own.error)
        return total


def _keys(cells: np.ndarray) -> np.ndarray:
    """Single precision, so that a subject is found again after a trip through a text file."""
    with np.errstate(over="ignore"):
        values = np.nan_to_num(cells, nan=np.inf).astype(np.float32) + np.float32(0)
    return row_keys([*values.T, np.ones(len(values), np.float32)])


def _places(keys: np.ndarray, size: int) -> np.ndarray:
    """(HASHES, rows), by double hashing."""
    first, step = (keys >> np.uint64(32)).astype(np.int64), (keys % 2**31).astype(np.int64)
    return (first + np.arange(HASHES)[:, None] * step) % size
