"""The solvers' backend on NumPy and SciPy, which also states what any backend offers."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs, get_lapack_funcs

Array = Any  # of the backend's own library


class Interpolation(Protocol):
    """Reads a table (slots, channels) between slots, for a fixed number of cells at a time."""

    def aim(self, positions: Array, offsets: Array) -> None:
        """Take the cells' positions within their columns, and those columns' first slots."""

    def gather(self, table: Array) -> Array:
        """(cells, channels)."""

    def scatter(self, gradient: Array) -> Array:
        """The transpose of gather: (slots, channels) from (cells, channels)."""


class Backend:
    """NumPy and SciPy on the CPU. A long product may be shared among `threads`."""

    xp: Any = np
    device: Any = "cpu"

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads

    def full_precision(self) -> AbstractContextManager[None]:
        """Within it, float32 products are not rounded further, whatever the user has chosen."""
        return nullcontext()

    def array(self, values: np.ndarray) -> Array:
        return np.asarray(values)  # joblib hands workers memory maps, which are slower to index

    def numpy(self, values: Array) -> np.ndarray:
        return values

    def rows(self, values: Array, numbers: Array) -> Array:
        return values.take(numbers, axis=0)

    def replayable(self, step: Callable[[], None]) -> Callable[[], None]:
        """A faster form of a step that always does the same work on the same arrays."""
        return step

    def interpolation(self, cells: int, slots: int, dtype: Any) -> Interpolation:
        return _SparseInterpolation(cells, slots, dtype)

    def eigenvectors(self, matrices: Array) -> Array:
        return np.stack([_lapack("syevd", m)(m.T, lower=1)[1] for m in matrices])

    def cholesky(self, matrix: Array, ridge: float) -> Array | None:
        """The lower factor of matrix + ridge I; None if that is not definite."""
        shifted = matrix.copy()
        shifted.flat[:: len(shifted) + 1] += ridge
        factor, failed = _lapack("potrf", shifted)(shifted.T, lower=1, overwrite_a=1)
        return None if failed else factor

    def solve(self, factor: Array, right: Array) -> Array:
        trsv = get_blas_funcs("trsv", (factor,))
        return trsv(factor, trsv(factor, right, lower=1), lower=1, trans=1)

    def invert_factor(self, factor: Array) -> Array:
        """R, with R.T @ R the inverse of the factored matrix."""
        return _lapack("trtri", factor)(factor, lower=1)[0]


def _lapack(name: str, matrix: np.ndarray) -> Any:
    return get_lapack_funcs(name, (matrix,))


class _SparseInterpolation:
    """A sparse matrix with two entries per cell, rewritten in place for every batch."""

    def __init__(self, cells: int, slots: int, dtype: Any) -> None:
        entries = np.zeros(2 * cells, dtype), np.zeros(2 * cells, np.int32)
        starts = np.arange(0, 2 * cells + 1, 2, dtype=np.int32)
        self.matrix = sparse.csr_array((*entries, starts), shape=(cells, slots))
        self.transpose = self.matrix.T  # shares the entries

    def aim(self, positions: np.ndarray, offsets: np.ndarray) -> None:
        whole = np.floor(positions)
        shares = (positions - whole).ravel()
        slots = (whole.astype(np.int32) + offsets).ravel()
        self.matrix.indices[0::2], self.matrix.data[0::2] = slots, 1 - shares
        self.matrix.indices[1::2], self.matrix.data[1::2] = slots + 1, shares

    def gather(self, table: np.ndarray) -> np.ndarray:
        return self.matrix @ table

    def scatter(self, gradient: np.ndarray) -> np.ndarray:
        return self.transpose @ gradient
