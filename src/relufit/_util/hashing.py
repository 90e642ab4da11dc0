"""Hashes of rows, the same on every machine."""

from collections.abc import Iterable

import numpy as np


def row_keys(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row, from columns of 32-bit values."""
    keys = np.zeros(1, np.uint64)
    for column in columns:
        keys = keys ^ column.view(np.uint32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys
