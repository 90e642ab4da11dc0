from itertools import product

import numpy as np
import pytest


@pytest.fixture(scope="session")
def hard_points():
    """Corners, random points, and multiples of an eighth of a cell: knots, folds and gate ramps."""

    def points(box, cells=64, count=600):
        rng, d = np.random.default_rng(1), len(box)
        shares = [
            list(product([0.0, 1.0], repeat=d))[:64],
            rng.random((count // 2, d)),
            rng.integers(0, 8 * cells + 1, (count // 2, d)) / (8 * cells),
            abs(rng.integers(0, 2, (count // 8, d)) - 10 ** rng.uniform(-12, 0, (count // 8, d))),
        ]
        low, high = np.array(box, float).T
        return np.clip(low + np.vstack(shares) * (high - low), low, high)

    return points
