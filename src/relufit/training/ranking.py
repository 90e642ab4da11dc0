"""Which columns matter, and refits on those alone, for tables where most columns are idle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from relufit.training import perceptron
from relufit.training.encoding import Rows
from relufit.training.newton_recipe import NewtonRecipe
from relufit.training.trained import Sample, Trained

SHUFFLED_ROWS = 400
FEW_COLUMNS = 12
ROUNDS = 3
SHORT_FIT, SHORT_WORK = 10, 5e8  # steps, and operations per step
BINS = 6
SCREENED_ROWS = 2000


def importance(sample: Sample, trained: Trained) -> np.ndarray:
    """Per column, the mean squared change of a member's output when that column is shuffled."""
    positions = sample.rows.inputs[sample.train_rows(trained.fold)[:SHUFFLED_ROWS]]
    channels = trained.channels(sample.encoding.knots, positions).astype(np.float32)
    first, *later = (W.astype(np.float32) for W in perceptron.from_layers(trained.member.layers))
    z = channels @ first[:-1] + first[-1]
    outputs = perceptron.finish(np, z.copy(), later, trained.activation)[0]
    changes = np.roll(channels, 1, axis=0) - channels  # the rows are in a random order already
    width = channels.shape[1] // len(trained.columns)
    effects = np.zeros(positions.shape[1])
    for place, column in enumerate(trained.columns):
        own = slice(place * width, (place + 1) * width)
        moved = perceptron.finish(np, z + changes[:, own] @ first[own], later, trained.activation)
        effects[column] = np.mean((moved[0] - outputs) ** 2)
    return effects


def standing_out(effects: np.ndarray, columns: Sequence[int]) -> tuple[int, ...]:
    """The columns well above the typical one, which is idle if most are. The strongest first."""
    ranked = sorted(columns, key=lambda j: -effects[j])
    idle = np.quantile(effects[ranked], 0.4)
    return tuple(ranked[: max(int((effects[ranked] > 4 * idle).sum()), 1)])


def _unexplained(
    sample: Sample, rows: Rows, errors: np.ndarray, columns: Sequence[int], chosen: Sequence[int]
) -> list[int]:
    """The columns that explain the errors by more than chance, the strongest first.

    A column may do so alone, in bins, or as a product with the `chosen` ones.
    """
    errors = sample.loss.tamed(errors)
    errors = (errors - errors.mean(axis=0)) / (errors.std(axis=0) + 1e-30)
    errors = errors.clip(-4, 4)  # one wild row would make every column look guilty
    scores = dict(zip(columns, _product_scores(rows, errors, columns, chosen), strict=True))
    for j in columns:
        axis, slots = sample.encoding.axes[j], np.rint(rows.inputs[:, j]).astype(int)
        if axis.places is not None:
            slots = (BINS * (np.cumsum(axis.masses) - axis.masses / 2)).astype(int)[slots]
        counts = np.bincount(slots)
        sums = np.array([np.bincount(slots, output) for output in errors.T])
        freedom = max(int(np.count_nonzero(counts)) - 1, 1) * len(sums)
        chance = chdtri(freedom, 0.3 / len(columns)) * np.mean(errors**2) + 1e-30
        scores[j] = max(scores[j], (sums**2 / np.maximum(counts, 1)).sum() / chance)
    return sorted((j for j in scores if scores[j] > 1), key=lambda j: -scores[j])


def _product_scores(
    rows: Rows, errors: np.ndarray, columns: Sequence[int], chosen: Sequence[int]
) -> np.ndarray:
    """Each column's chi-squared over the value that an idle column rarely reaches."""
    if not (chosen and columns):
        return np.zeros(len(columns))
    ranks = (rows.inputs - rows.inputs.mean(axis=0)) / (rows.inputs.std(axis=0) + 1e-9)
    products = (errors[:, :, None] * ranks[:, None, chosen]).reshape(len(rows), -1)
    products = (products - products.mean(axis=0)) / (products.std(axis=0) + 1e-30)
    squares = ((ranks[:, columns].T @ products) ** 2).sum(axis=1) / len(rows)
    return squares / chdtri(products.shape[1], 0.3 / len(columns))


@dataclass(frozen=True)
class SelectingRecipe:
    """Gauss-Newton on a few columns: drop those it switches off, add those its errors point at.

    The choice sees only the member's own training rows, so its held-out error stays honest.
    """

    name: str
    newton: NewtonRecipe
    candidates: tuple[int, ...]

    def train(
        self, sample: Sample, folds: Sequence[int], columns: Sequence[int], seed: int
    ) -> list[Trained]:
        """`columns` are the first guess, the strongest first."""
        return [
            self.newton.train(sample, [fold], self._choose(sample, fold, columns, seed), seed)[0]
            for fold in folds
        ]

    def _choose(self, sample: Sample, fold: int, guess: Sequence[int], seed: int) -> list[int]:
        rows = sample.rows.take(sample.train_rows(fold)[:SCREENED_ROWS])
        alone = _unexplained(sample, rows, rows.targets, self.candidates, [])
        chosen = sorted({*guess[: FEW_COLUMNS * 2 // 3], *alone[: FEW_COLUMNS * 2 // 3]})
        short = replace(self.newton, steps=SHORT_FIT, work=SHORT_WORK)
        for _ in range(ROUNDS):
            (trained,) = short.train(sample, [fold], chosen, seed)
            errors = trained.predict(sample.encoding.knots, rows.inputs) - rows.targets
            effects = importance(sample, trained)
            # An idle column still takes up about the noise of a few rows.
            noise = np.mean(sample.loss.tamed(errors) ** 2)
            least = min(30 * noise / min(len(rows), 1000), effects.max())
            kept = [j for j in chosen if effects[j] >= least]
            others = [j for j in self.candidates if j not in chosen]
            added = _unexplained(sample, rows, errors, others, chosen)
            chosen = sorted({*kept, *added[: FEW_COLUMNS // 2]})
            if not added:
                break
        return chosen
