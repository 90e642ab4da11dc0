"""Tables whose new rows repeat old ones, such as a lookup of a few discrete inputs.

Copies share a fold, so the race sees only how well new combinations are predicted, and cannot tell
what remembering the known ones is worth. The lack-of-fit statistic F can: it is the variance of the
blend's mean error in each cell of equal inputs, over that which the scatter within cells explains.
A recipe that remembers gets the James-Stein share, 1 - 1 / F.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.training.data.encoding import Rows
from relufit.training.data.folds import input_cells
from relufit.training.ensemble.blend import Blend
from relufit.training.recipes.base import Entry
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True)
class Recalling:
    """Rows recur if a cell has `least_rows` on average, and few of the rows are alone in theirs.

    That may also be a table that was pasted many times over. So the cells must either cover a
    share of all combinations of the inputs, or a share of them must hold differing targets.
    """

    least_rows: float = 4
    most_alone: float = 0.1
    least_covered: float = 1 / 3
    least_differing: float = 0.1

    def recurring_rows(self, rows: Rows, copies: np.ndarray) -> int:
        """The number of rows, copies included, if new rows will repeat them. Otherwise 0."""
        if copies.max() == 1:
            return 0
        cells, total = input_cells(rows), int(copies.sum())
        sizes = np.bincount(cells, copies)
        if total < self.least_rows * len(sizes) or np.sum(sizes == 1) > self.most_alone * total:
            return 0
        chances = np.ones(len(rows))
        for column in rows.inputs.T:
            values = np.unique(column, return_inverse=True)[1]
            chances *= np.bincount(values, copies)[values] / total
        covered = np.sum(chances / np.bincount(cells)[cells]) >= self.least_covered
        return total * (covered or self._replicated(cells))

    def recalled(
        self, sample: Sample, entries: Sequence[Entry], blend: Blend, copies: np.ndarray
    ) -> Blend:
        """With a share for remembering. A held-out row is then predicted from its cell's others.

        Equal rows alone prove nothing about the noise, so without replicates the held-out
        predictions stay those of new combinations.
        """
        remembers = np.array([entry.recipe.remembers for entry in entries])
        if not remembers.any():
            return blend
        held, copies = sample.rows.take(sample.judged_rows), copies[sample.judged_rows]
        link, cells = sample.likelihood.link, input_cells(held)
        errors, n_cells = link.inverse(blend.held) - held.targets, cells.max() + 1
        sizes = np.bincount(cells, copies)[cells, None]
        sums = np.column_stack([np.bincount(cells, copies * own)[cells] for own in errors.T])
        within = np.sum(copies @ (errors - sums / sizes) ** 2) / max(copies.sum() - n_cells, 1)
        share = max(1 - within / (np.sum(copies @ (sums / sizes) ** 2) / n_cells + 1e-30), 0)
        shares = (1 - share) * blend.shares + share * remembers[:, None] / remembers.sum()
        taken_off = share * (sums - errors) / np.maximum(sizes - 1, 1) * self._replicated(cells)
        recalled = link.forward(link.inverse(blend.held) - taken_off)
        return Blend(shares, (1 - share) * blend.shift, recalled)

    def _replicated(self, cells: np.ndarray) -> bool:
        return bool(np.mean(np.bincount(cells) > 1) >= self.least_differing)
