"""Tables whose new rows repeat old ones, such as a lookup of a few discrete inputs.

Copies share a fold, so the race sees only how well new combinations are predicted, and cannot tell
what remembering the known ones is worth. That is worked out without a fit: remembering would
predict each row of a cell of equal inputs by the mean of the cell's other rows. Blending those
means with the race's predictions gives the share for a recipe that remembers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.training.data.encoding import Rows
from relufit.training.data.folds import input_cells
from relufit.training.ensemble.blend import Blend, Blending
from relufit.training.likelihoods import Squared
from relufit.training.likelihoods.base import IDENTITY
from relufit.training.recipes.base import Entry
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True)
class Recalling:
    """Copies may also have been pasted in, so rows are taken to recur only on one of two grounds.

    The cells hold `least_rows` on average, and either cover a share of all combinations of the
    inputs or have differing targets. Or every column is coarse, and copies are the exception.
    """

    least_rows: float = 4
    least_covered: float = 1 / 3
    least_differing: float = 0.1  # share of the cells
    coarse: float = 1 / 3  # a column's distinct values, over the cells
    alone: tuple[float, float] = 0.5, 0.95  # share of the cells that hold one row
    prior_rows: float = 0.3  # keep the mean of a few counts or classes off 0 and 1

    def recurring_rows(self, rows: Rows, copies: np.ndarray) -> int:
        """The number of rows, copies included, if new rows will repeat them. Otherwise 0."""
        if copies.max() == 1:
            return 0
        cells, total = input_cells(rows), int(copies.sum())
        sizes, chances, finest = np.bincount(cells, copies), np.ones(len(rows)), 0
        for column in rows.inputs.T:
            values = np.unique(column, return_inverse=True)[1]
            chances *= np.bincount(values, copies)[values] / total
            finest = max(finest, values.max() + 1)
        covered = np.sum(chances / np.bincount(cells)[cells]) >= self.least_covered
        dense = total >= self.least_rows * len(sizes) and (covered or self._replicated(cells))
        mostly_alone = self.alone[0] <= np.mean(sizes == 1) <= self.alone[1]
        return total * bool(dense or (mostly_alone and finest <= self.coarse * len(sizes)))

    def recalled(
        self,
        sample: Sample,
        entries: Sequence[Entry],
        blend: Blend,
        copies: np.ndarray,
        blending: Blending,
    ) -> Blend:
        """With a share for remembering.

        Equal rows alone prove nothing about the noise. So unless the cells are full of differing
        targets, the held-out predictions remain those of new combinations.
        """
        remembers = [entry.recipe.remembers for entry in entries]
        if not any(remembers):
            return blend
        held, copies = sample.rows.take(sample.judged_rows), copies[sample.judged_rows]
        link, cells = sample.likelihood.link, input_cells(held)
        plain, on_new = link is IDENTITY, entries[remembers.index(True)].held
        others, prior = np.bincount(cells, copies)[cells, None] - 1, self.prior_rows * (not plain)
        sums = np.column_stack([np.bincount(cells, copies * own)[cells] for own in held.targets.T])
        totals = sums - held.targets + prior * link.inverse(blend.held)
        means = link.forward(totals / np.maximum(others + prior, 1e-9))
        # A quantile is meant to lie off its cell's mean.
        offset = sample.likelihood.best_shift(means, held.targets, copies * others[:, 0] + 1e-9)
        raw = np.array([blend.held, np.where(others > 0, means + offset, on_new)])
        likelihood = Squared() if plain else sample.likelihood
        kept, share = blending.shares(raw - offset, held, likelihood).mean(axis=1)
        full = copies.sum() >= self.least_rows * (cells.max() + 1) and self._replicated(cells)
        predictions = kept * raw[0] + share * (raw[1] if full else on_new)
        shares = kept * blend.shares + share * np.array(remembers)[:, None]
        return Blend(shares, kept * blend.shift, predictions, of_new_cells=not full)

    def _replicated(self, cells: np.ndarray) -> bool:
        return bool(np.mean(np.bincount(cells) > 1) >= self.least_differing)
