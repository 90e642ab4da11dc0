"""Ridge regression: the yardstick of the summary, and a candidate for the blend.

Numbers enter standardised, and levels and gaps as indicators. The ridge that predicts the held-out
rows best is kept. Under a link it is a generalised linear model, found by L-BFGS.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import Bounds, minimize
from scipy.sparse.linalg import lsqr

from relufit.training.data import bases
from relufit.training.data.encoding import Axis, Rows
from relufit.training.data.folds import NO_FOLD
from relufit.training.likelihoods.base import IDENTITY, Likelihood
from relufit.training.recipes.base import Entry, Job, Recipe, Trained
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.sample import Sample
from relufit.training.solvers.activations import relu
from relufit.training.solvers.result import Stop

CONSTANT = 30.0  # as a feature: large enough to escape the ridge
MOST_DIRECT = 1200  # features; beyond it, the system is solved iteratively
Matrix: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class LinearRecipe(Recipe):
    ridges: tuple[float, ...] = (1e-9, 0.03, 0.5, 8.0)  # as noise over signal
    level_penalty: float = 20.0
    most_cells: int = 2_000_000  # more rows than this allows hardly change a linear fit
    yardstick: ClassVar[bool] = True

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        columns = job.columns
        tables = [self._features(sample.encoding.axes[j], len(columns)) for j in columns]
        most = max(self.most_cells // len(columns), 2 * len(columns))
        held = [sample.held_rows(fold) for fold in job.folds]
        signs = np.zeros(sum(table.shape[1] for table in tables) + 1)
        firsts = np.cumsum([0, *(table.shape[1] for table in tables)])[:-1]
        signs[firsts] = [sample.directions.get(j, 0) for j in columns]
        fits, predictions = [], []
        for fold, held_rows in zip(job.folds, held, strict=True):
            rows = sample.rows.take(sample.train_rows(fold)[:most])
            design = _design(tables, columns, rows.inputs)
            if sample.likelihood.link is IDENTITY:
                roots = np.sqrt(rows.weights[:, None].astype(float))
                fits.append(
                    _signed_ridges(design * roots, rows.targets * roots, self.ridges, signs)
                )
            else:
                fits.append(_linked_ridges(design, rows, sample.likelihood, self.ridges, signs))
            design = _design(tables, columns, sample.rows.inputs[held_rows])
            predictions.append(np.array([design @ fit for fit in fits[-1]]))
        raws, judged = np.concatenate(predictions, axis=1), np.concatenate(held)
        best = sample.best(raws, judged) if len(judged) else 0
        return [
            Trained(
                _to_model(sample, tables, columns, fit[best]),
                fold,
                raw[best],
                Stop.SOLVED,
                self.ridges[best],
            )
            for fit, fold, raw in zip(fits, job.folds, predictions, strict=True)
        ]

    def refit(self, sample: Sample, entry: Entry, count: int) -> list[Job]:
        chosen = replace(self, ridges=(entry.members[0].notes,))
        return [Job(chosen, (NO_FOLD,), entry.members[0].model.columns)]

    def _features(self, axis: Axis, n_columns: int) -> Matrix:
        """(slots, features), scaled so that one ridge suits them all."""
        if axis.places is None:
            return sparse.eye_array(len(axis.masses), format="csr") / np.sqrt(self.level_penalty)
        line = bases.lines(axis) / np.sqrt(n_columns)
        gap = bases.gap_indicator(axis)[:, None] / np.sqrt(self.level_penalty)
        return np.hstack([line, gap]) if axis.masses[-1] else line


def _design(tables: Sequence[Matrix], columns: Sequence[int], positions: np.ndarray) -> Matrix:
    """The features, then the constant."""
    blocks = [
        bases.values_at(table, positions[:, j])
        if isinstance(table, np.ndarray)
        else table[positions[:, j].astype(int)]
        for table, j in zip(tables, columns, strict=True)
    ]
    blocks.append(np.full((len(positions), 1), CONSTANT))
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack(blocks, format="csr")
    return np.hstack(blocks)


def _signed_ridges(
    design: Matrix, targets: np.ndarray, ridges: Sequence[float], signs: np.ndarray
) -> np.ndarray:
    """As `_ridges`, without the monotone features that come out against their sign."""
    fits, kept = _ridges(design, targets, ridges), np.ones(len(signs))
    while (wrong := (fits * signs[:, None] < 0).any(axis=(0, 2))).any():
        kept[wrong] = 0
        fits = _ridges(design * kept, targets, ridges) * kept[:, None]
    return fits


def _linked_ridges(
    design: Matrix, rows: Rows, likelihood: Likelihood, ridges: Sequence[float], signs: np.ndarray
) -> np.ndarray:
    """As `_signed_ridges`, for any likelihood. Each fit starts from that of a larger ridge."""
    weights, outputs = rows.weights[:, None], rows.targets.shape[1]
    sizes, signs = np.asarray((design**2).T @ weights), signs.repeat(outputs)
    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))

    def cost(flat: np.ndarray, ridge: float, units: np.ndarray) -> tuple[float, np.ndarray]:
        fit = flat.reshape(-1, outputs) * units
        raw = design @ fit
        slopes = design.T @ (weights * likelihood.gradient(np, raw, rows.targets)) + ridge * fit
        loss = np.sum(weights * likelihood.value(raw, rows.targets)) + ridge * np.sum(fit**2) / 2
        return loss, (slopes * units).ravel()

    fits = [np.zeros((design.shape[1], outputs))]
    fits[0][-1] = likelihood.start(rows.targets, rows.weights) / CONSTANT
    for ridge in ridges[::-1]:
        units, until = 1 / np.sqrt(sizes / 4 + ridge + 1e-6), {"maxiter": 40, "ftol": 1e-5}
        start = (fits[-1] / units).ravel()
        found = minimize(cost, start, (ridge, units), jac=True, bounds=bounds, options=until)
        fits.append(found.x.reshape(-1, outputs) * units)
    return np.array(fits[:0:-1])


def _ridges(design: Matrix, targets: np.ndarray, ridges: Sequence[float]) -> np.ndarray:
    """Coefficients (ridges, features, outputs)."""
    if design.shape[1] > MOST_DIRECT:
        fits = [[lsqr(design, y, damp=r**0.5, iter_lim=50)[0] for y in targets.T] for r in ridges]
        return np.array(fits).mT
    if not isinstance(design, np.ndarray):
        design = design.toarray()
    gram, right = design.T @ design, design.T @ targets
    least = 1e-13 * gram.diagonal().max()  # keeps copied columns solvable
    factors = (linalg.cho_factor(gram + max(r, least) * np.eye(len(gram))) for r in ridges)
    return np.array([linalg.cho_solve(factor, right) for factor in factors])


def _to_model(
    sample: Sample, tables: Sequence[Matrix], columns: Sequence[int], fit: np.ndarray
) -> Mlp:
    *own, constant = np.split(fit, np.cumsum([table.shape[1] for table in tables]))
    parts = {j: table @ part for j, table, part in zip(columns, tables, own, strict=True)}
    summing = np.tile(np.eye(fit.shape[1]), (len(columns), 1))
    matrix = np.vstack([summing, CONSTANT * constant])
    return Mlp(bases.lookup_from(sample.encoding, parts), [matrix], relu)
