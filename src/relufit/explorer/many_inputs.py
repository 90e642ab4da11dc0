"""Step 8: the paper's estimator beside nearest neighbours, on a composed function of many inputs.

If m(x) = sum_j g_j(u_j), where each u_j is one or two linear functions of x, the pieces of any
fit f can be read off: regress f(x) on hat functions of every u_j at once. The coefficients are
the pieces' values at the hats' peaks, up to a constant for each piece.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from relufit.construction.models import Composition, HierarchicalModel, Term
from relufit.explorer.curve_fits import Item
from relufit.study.functions import BenchmarkFunction
from relufit.study.rough_models import MODELS, hardest_node

NAMES = ("additive", "single-index", "projection-pursuit", "interaction", "hierarchical")
ROWS = tuple(100 * 2**k for k in range(7))
IDLE = (0, 2, 5, 10, 20, 50)
NOISE = 0.2  # as a share of the function's interquartile range
TEST_ROWS = 4000
HATS = {1: 25, 2: 9}  # along each argument of a piece, by their number
SLICES = (2, 6)  # the hats of its second argument at which a piece of two is shown


def sweep(name: str, idle: int, sizes: Sequence[int] = ()) -> Iterator[Item]:
    """The model, then its fits to more and more of the same rows. Errors are shares of variance."""
    model = MODELS[name]
    function = BenchmarkFunction(model.n_inputs, model.evaluate)
    X, y, fresh, truth = function.sample(max(ROWS), NOISE, 0, TEST_ROWS)
    p, K = node = hardest_node(model)
    reader = PieceReader(model, fresh)
    yield {
        "tree": _tree(model.root, count(1), count(1)),
        "p": p,
        "K": K,
        "d": model.n_inputs + idle,
        "pieces": reader.true_pieces(),
    }

    from relufit.study.compared_methods import Method  # scikit-learn is slow to import

    random = np.random.default_rng(1)
    X, fresh = (np.hstack([A, random.random((len(A), idle))]) for A in (X, fresh))
    for n in sizes or ROWS:
        network, neighbours = (
            Method(method, seed=0, node=node).fit(X[:n], y[:n]).predict(fresh)
            for method in ("wide", "neighbours")
        )
        yield {
            "rows": n,
            "network": float(np.mean((network - truth) ** 2) / truth.var()),
            "neighbours": float(np.mean((neighbours - truth) ** 2) / truth.var()),
            "pieces": reader.pieces_of(network),
        }


class PieceReader:
    """Reads pieces off values at the rows X. A model with a piece inside another has none."""

    def __init__(self, model: HierarchicalModel, X: np.ndarray) -> None:
        pieces = [node for node in model.nodes if node.p < np.inf]  # the others are sums
        is_nested = any(inner in pieces for node in pieces for inner in node.arguments)
        self.pieces = [] if is_nested else pieces
        self.peaks: list[np.ndarray] = []  # of each piece's hats: (hats, arguments)
        self.bases: list[np.ndarray] = []
        self.inside = np.ones(len(X), bool)  # the far ends of a sum have too few rows to read
        for piece in self.pieces:
            U = np.column_stack([_values(term, X) for term in piece.arguments])
            low, high = np.quantile(U, [0.005, 0.995], axis=0)
            peaks = np.linspace(low, high, HATS[U.shape[1]])
            hats = np.maximum(1 - np.abs(U[:, None] - peaks) / (peaks[1] - peaks[0]), 0)
            self.inside &= ((low <= U) & (high >= U)).all(axis=1)
            first = hats[..., 0]
            both = first if U.shape[1] == 1 else hats[:, :, None, 1] * first[:, None]
            self.peaks.append(peaks)
            self.bases.append(both.reshape(len(X), -1))

    def true_pieces(self) -> list[dict[str, Any]]:
        found = []
        for j, (piece, peaks) in enumerate(zip(self.pieces, self.peaks, strict=True)):
            grid = np.column_stack([axis.ravel() for axis in np.meshgrid(*peaks.T)])
            alone = Composition(piece.function, tuple(range(grid.shape[1])), piece.p)
            at = peaks[SLICES, 1:].ravel().tolist()
            curves = self._curves(j, _values(alone, grid))
            found.append({"x": peaks[:, 0].tolist(), "at": at, "curves": curves})
        return found

    def pieces_of(self, values: np.ndarray) -> list[list[list[float]]]:
        if not self.pieces:
            return []
        basis = np.hstack(self.bases)[self.inside]
        heights = np.linalg.lstsq(basis.T @ basis, basis.T @ values[self.inside], rcond=1e-9)[0]
        ends = np.cumsum([each.shape[1] for each in self.bases])
        return [self._curves(j, own) for j, own in enumerate(np.split(heights, ends[:-1]))]

    def _curves(self, j: int, heights: np.ndarray) -> list[list[float]]:
        """A piece with mean zero, as one curve or as slices."""
        centred = heights - np.mean(self.bases[j][self.inside] @ heights)
        rows = centred.reshape(-1, len(self.peaks[j]))
        return (rows if len(rows) == 1 else rows[SLICES, :]).round(4).tolist()


def _values(term: Term, X: np.ndarray) -> np.ndarray:
    if isinstance(term, Composition):
        return HierarchicalModel(term, X.shape[1]).evaluate(X)
    return X[:, term]


def _tree(term: Term, pieces: Iterator[int], directions: Iterator[int]) -> dict[str, Any]:
    """Nodes are numbered by kind, from 1. A weighted sum of the inputs is one leaf."""
    if not isinstance(term, Composition):
        return {"kind": "input", "number": term + 1, "children": []}
    is_sum = term.p == np.inf
    if is_sum and not isinstance(term.arguments[0], Composition):
        return {"kind": "direction", "number": next(directions), "children": []}
    node = {"kind": "sum"} if is_sum else {"kind": "piece", "number": next(pieces)}
    return node | {"children": [_tree(each, pieces, directions) for each in term.arguments]}
