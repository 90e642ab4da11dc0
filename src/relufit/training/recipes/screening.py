"""Which columns matter, for tables where most are idle.

A column is ranked by the change in a member's output when it is shuffled. One that a fit lacks is
found by a chi-squared test of the fit's errors against it, at a level that an idle column rarely
reaches. Every choice sees only the member's own training rows, so held-out errors stay honest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from relufit.training.data import bases
from relufit.training.data.encoding import Rows
from relufit.training.recipes.base import Trained
from relufit.training.recipes.sample import Sample

SHUFFLED_ROWS, SCREENED_ROWS = 400, 2000
BINS = 6


@dataclass(frozen=True)
class Screening:
    """Columns are ranked if there are at least `few`, and a choice keeps about that many.

    It takes up to `rounds` short fits, each of so many `steps` of so much `work`.
    """

    few: int = 12
    rounds: int = 3
    steps: int = 10
    work: float = 5e8

    def strongest(self, sample: Sample, members: Sequence[Trained]) -> list[tuple[int, ...]]:
        """For each member, the columns well above the typical one, which is idle if most are."""
        useful, lists = sample.encoding.useful, []
        for member in members if len(useful) >= self.few else ():
            changes = shuffled_changes(sample, member)
            ranked = sorted(useful, key=(-changes).__getitem__)
            idle = np.quantile(changes[ranked], 0.4)
            lists.append(tuple(ranked[: max(int((changes[ranked] > 4 * idle).sum()), 1)]))
        return lists

    def choose(
        self,
        sample: Sample,
        fold: int,
        guess: Sequence[int],
        candidates: Sequence[int],
        short_fit: Callable[[Sequence[int]], Trained],
    ) -> tuple[int, ...]:
        """Drop the columns that a short fit switches off, and add those its errors point at."""
        rows = sample.rows.take(sample.train_rows(fold)[:SCREENED_ROWS])
        targets = -sample.likelihood.errors(np.zeros_like(rows.targets), rows.targets)
        alone = _unexplained(sample, rows, targets, candidates, [])
        chosen = sorted({*guess[: self.few * 2 // 3], *alone[: self.few * 2 // 3]})
        for _ in range(self.rounds):
            member = short_fit(chosen)
            raw = member.model.predict(sample.encoding.knots, rows.inputs)
            errors = sample.likelihood.errors(raw, rows.targets)
            changes = shuffled_changes(sample, member)
            # An idle column still takes up about the noise of a few rows.
            least = min(30 * np.mean(errors**2) / min(len(rows), 1000), changes.max())
            kept = [j for j in chosen if changes[j] >= least]
            others = [j for j in candidates if j not in chosen]
            added = _unexplained(sample, rows, errors, others, chosen)
            chosen = sorted({*kept, *added[: self.few // 2]})
            if not added:
                break
        return tuple(chosen)


def shuffled_changes(sample: Sample, member: Trained) -> np.ndarray:
    positions = sample.rows.inputs[sample.train_rows(member.fold)[:SHUFFLED_ROWS]]
    return member.model.shuffled_changes(sample.encoding.knots, positions)


def _unexplained(
    sample: Sample, rows: Rows, errors: np.ndarray, columns: Sequence[int], chosen: Sequence[int]
) -> list[int]:
    """The columns that explain the errors by more than chance, the strongest first.

    A column may do so alone, in bins, or as a product with the `chosen` ones.
    """
    errors = (errors - errors.mean(axis=0)) / (errors.std(axis=0) + 1e-30)
    errors = errors.clip(-4, 4)  # one wild row would make every column look guilty
    scores = dict(zip(columns, _product_scores(rows, errors, columns, chosen), strict=True))
    for j in columns:
        slots = bases.bins(sample.encoding.axes[j], rows.inputs[:, j], BINS)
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
