"""The cheapest values that obey the rules on slopes, for many sets of knots at once.

With the cost (v - v0)' L L' (v - v0) and the rules G v >= h, the step z = L' (v - v0) is the
shortest one into a polyhedron: Lawson and Hanson's least distance programming, which they reduce to
non-negative least squares. The sets' values lie end to end in one vector, and one row of G holds a
rule for each set on that set's own stretch. `firsts` are where the stretches begin.
"""

import numpy as np
from scipy.linalg import lapack

BATCH_ENTRIES = 2**16


def obey(
    values: np.ndarray,
    cholesky: np.ndarray,
    left: np.ndarray,
    widths: np.ndarray,
    bounds: np.ndarray,
    curvature: int,
) -> None:
    """Move the cheapest values of all, in place. A piece's two values stand at `left` and next."""
    step = max(BATCH_ENTRIES // (3 * left.shape[1] ** 2), 1)
    for start in range(0, len(left), step):
        sets = slice(start, start + step)
        own = slice(left[start, 0], left[sets][-1, -1] + 2)
        starts = left[sets] - own.start
        rows, floors = _rules(starts, widths[sets], bounds, curvature)
        _nearest_allowed(values[own], cholesky[:, own], rows, floors, starts[:, 0])


def _rules(
    starts: np.ndarray, widths: np.ndarray, bounds: np.ndarray, curvature: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rules on slopes as rows @ values >= floors."""
    slopes, piece = np.zeros((len(bounds), starts[-1, -1] + 2)), np.arange(len(bounds))
    slopes[piece, starts], slopes[piece, starts + 1] = -1 / widths, 1 / widths
    bends = curvature * (slopes[1:] - slopes[:-1]) if curvature else slopes[:0]
    floors = np.concatenate([bounds[:, 0], -bounds[:, 1], np.zeros(len(bends))])
    finite = np.isfinite(floors)
    return np.concatenate([slopes, -slopes, bends])[finite], floors[finite]


def _nearest_allowed(
    values: np.ndarray,
    cholesky: np.ndarray,
    rows: np.ndarray,
    floors: np.ndarray,
    firsts: np.ndarray,
) -> None:
    sizes, pending = np.diff(firsts, append=len(values)), np.ones(len(firsts), bool)
    for _ in range(3):  # a further step mends what an ill-determined value loses to rounding
        terms = (rows * values).T
        shortfall = floors - np.add.reduceat(terms, firsts)
        pending &= ~(shortfall <= 1e-12 * np.add.reduceat(np.abs(terms), firsts)).all(axis=1)
        if not pending.any():
            break
        normals = lapack.dtbtrs(cholesky, rows.T, uplo="L")[0]
        lengths = np.maximum.reduceat(np.abs(normals), firsts)
        normals /= lengths.repeat(sizes, axis=0)
        distances = shortfall / lengths
        units = np.where(pending, distances.max(axis=1), 1)
        distances /= units[:, None]
        weights = _multipliers(normals, distances, firsts + sizes, pending)
        misses = 1 - (distances * weights).sum(axis=1)
        pending &= misses >= 1e-15
        weights *= np.divide(units, misses, out=np.zeros(len(units)), where=pending)[:, None]
        steps = (normals * weights.repeat(sizes, axis=0)).sum(axis=1)
        values += lapack.dtbtrs(cholesky, steps, uplo="L", trans="T")[0]


def _multipliers(
    normals: np.ndarray, distances: np.ndarray, ends: np.ndarray, pending: np.ndarray
) -> np.ndarray:
    """Per pending set, weights >= 0 that bring its normals nearest 0 and distances nearest 1."""
    from scipy.optimize import nnls  # slow to import, and most fits have no rule on slopes

    systems = np.ascontiguousarray(np.insert(normals, ends, distances, axis=0))
    targets = np.insert(np.zeros(len(normals)), ends, 1)
    edges = [0, *(ends + np.arange(1, len(ends) + 1)).tolist()]
    weights = np.zeros(distances.shape)
    for k in np.flatnonzero(pending).tolist():
        own = slice(edges[k], edges[k + 1])
        weights[k] = nnls(systems[own], targets[own], maxiter=30 * distances.shape[1])[0]
    return weights
