"""A ridge regression: the yardstick of the summary, and a candidate for the blend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lsqr

from relufit.network.member import Layer, Member
from relufit.training import bases
from relufit.training.encoding import Axis
from relufit.training.features import values_at
from relufit.training.trained import Sample, Trained

NOISE_LEVELS = (1e-9, 0.03, 0.5, 8.0)  # the ridges tried, as noise over signal
LEVEL_PENALTY = 20.0
CONSTANT = 30.0  # as a feature: large enough to escape the ridge
MOST_CELLS = 2_000_000  # more rows than this allows hardly change a linear fit
MOST_DIRECT = 1200  # features; beyond it, the system is solved iteratively


@dataclass(frozen=True)
class LinearRecipe:
    name: str = "linear"

    def train(
        self, sample: Sample, folds: Sequence[int], columns: Sequence[int], seed: int
    ) -> list[Trained]:
        tables = [_features(sample.encoding.axes[j], len(columns)) for j in columns]
        most = max(MOST_CELLS // len(columns), 2 * len(columns))
        held = [sample.held_rows(fold) for fold in folds]
        signs = np.zeros(sum(table.shape[1] for table in tables) + 1)
        firsts = np.cumsum([0, *(table.shape[1] for table in tables)])[:-1]
        signs[firsts] = [sample.directions.get(j, 0) for j in columns]
        fits, predictions = [], []
        for fold, held_rows in zip(folds, held, strict=True):
            rows = sample.rows.take(sample.train_rows(fold)[:most])
            roots = np.sqrt(rows.weights[:, None].astype(float))
            weighted = _design(tables, columns, rows.inputs) * roots
            fits.append(_signed_ridges(weighted, rows.targets * roots, signs))
            design = _design(tables, columns, sample.rows.inputs[held_rows])
            predictions.append(np.array([design @ fit for fit in fits[-1]]))
        rows_held = np.concatenate(held)
        losses = sample.row_losses(np.concatenate(predictions, axis=1), rows_held)
        best = losses.mean(axis=1).argmin()
        return [
            Trained(_to_member(sample, tables, columns, fit[best]), "relu", fold, outputs[best])
            for fit, fold, outputs in zip(fits, folds, predictions, strict=True)
        ]


def averaged(members: Sequence[Trained]) -> Trained:
    """Linear members as one."""
    lookups = [m.member.lookup for m in members if m.member.lookup is not None]
    lookup = replace(lookups[0], values=np.mean([own.values for own in lookups], axis=0))
    layers = [m.member.layers[0] for m in members]
    layer = replace(layers[0], bias=np.mean([own.bias for own in layers], axis=0))
    return replace(members[0], member=Member((layer,), lookup))


def _features(axis: Axis, n_columns: int) -> np.ndarray | sparse.csr_array:
    """(slots, features), scaled so that one ridge suits them all."""
    if axis.places is None:
        return sparse.eye_array(len(axis.masses), format="csr") / np.sqrt(LEVEL_PENALTY)
    line = bases.line(axis)[:, None] / np.sqrt(n_columns)
    gap = bases.gap_indicator(axis)[:, None] / np.sqrt(LEVEL_PENALTY)
    return np.hstack([line, gap]) if axis.masses[-1] else line


def _design(
    tables: Sequence[np.ndarray | sparse.csr_array], columns: Sequence[int], positions: np.ndarray
) -> np.ndarray | sparse.csr_array:
    """The features, then the constant."""
    blocks = [
        values_at(table, positions[:, j])
        if isinstance(table, np.ndarray)
        else table[positions[:, j].astype(int)]
        for table, j in zip(tables, columns, strict=True)
    ]
    blocks.append(np.full((len(positions), 1), CONSTANT))
    return (
        sparse.hstack(blocks, format="csr")
        if any(map(sparse.issparse, blocks))
        else np.hstack(blocks)
    )


def _signed_ridges(
    design: np.ndarray | sparse.csr_array, targets: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """As `_ridges`, without the monotone features that come out against their sign."""
    fits = np.array(_ridges(design, targets))
    kept = np.ones(len(signs))
    while (wrong := (fits * signs[:, None] < 0).any(axis=(0, 2))).any():
        kept[wrong] = 0
        fits = np.array(_ridges(design * kept, targets)) * kept[:, None]
    return fits


def _ridges(design: np.ndarray | sparse.csr_array, targets: np.ndarray) -> list[np.ndarray]:
    """Coefficients (features, outputs) for each noise level."""
    if design.shape[1] > MOST_DIRECT:
        return [
            np.column_stack([lsqr(design, y, damp=noise**0.5, iter_lim=50)[0] for y in targets.T])
            for noise in NOISE_LEVELS
        ]
    if not isinstance(design, np.ndarray):
        design = design.toarray()
    gram, right = design.T @ design, design.T @ targets
    least = 1e-13 * gram.diagonal().max()  # keeps copied columns solvable
    factors = (linalg.cho_factor(gram + max(n, least) * np.eye(len(gram))) for n in NOISE_LEVELS)
    return [linalg.cho_solve(factor, right) for factor in factors]


def _to_member(
    sample: Sample,
    tables: Sequence[np.ndarray | sparse.csr_array],
    columns: Sequence[int],
    fit: np.ndarray,
) -> Member:
    *own, constant = np.split(fit, np.cumsum([table.shape[1] for table in tables]))
    parts = {j: table @ part for j, table, part in zip(columns, tables, own, strict=True)}
    lookup = bases.lookup_from(sample.encoding, parts)
    summing = np.tile(np.eye(fit.shape[1]), (len(columns), 1))
    return Member((Layer(summing, CONSTANT * constant[0]),), lookup)
