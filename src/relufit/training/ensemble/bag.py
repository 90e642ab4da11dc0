"""After the race: the winners are refitted on all rows, with work in proportion to their shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.training.ensemble.race import Run
from relufit.training.recipes.base import Entry, Trained
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True, eq=False)
class Bag:
    """An entry's delivered members, and each one's weight (outputs,) in the prediction."""

    entry: Entry
    members: Sequence[Mlp]
    weights: Sequence[np.ndarray]


@dataclass(frozen=True)
class Bagging:
    """The winners share as much work as `runs` runs of the race; twice that on a GPU.

    All bags together have room for about `members`, since each one slows every prediction.
    """

    runs: float = 8
    members: int = 12

    def fill(
        self, sample: Sample, entries: Sequence[Entry], shares: np.ndarray, run: Run
    ) -> list[Bag]:
        """One bag for each entry that has a share (entries, outputs) in the blend."""
        winners = [entry for entry, share in zip(entries, shares, strict=True) if share.any()]
        shares = shares[shares.any(axis=1)]
        costs = np.array([entry.recipe.member_cost(entry) for entry in winners])
        counts = _counts(self.runs * (1 + sample.on_gpu) * shares.mean(axis=1), costs)
        owned = [
            (k, job)
            for k in np.argsort(-costs, kind="stable")  # so that no long job starts last
            for job in winners[k].recipe.refit(sample, winners[k], counts[k])
        ]
        refitted: list[list[Trained]] = [[] for _ in winners]
        for (k, _), members in zip(owned, run([job for _, job in owned]), strict=True):
            refitted[k] += members
        bags = []
        for entry, share, own in zip(winners, shares, refitted, strict=True):
            room = round(self.members * share.mean())
            models, weights = zip(*entry.recipe.bag(sample, entry, own, room), strict=True)
            bags.append(Bag(entry, models, [weight / sum(weights) * share for weight in weights]))
        return bags


def _counts(budgets: np.ndarray, costs: np.ndarray) -> list[int]:
    """Members for each winner: the next one goes to whichever is owed the most work."""
    owed, counts = budgets * (costs > 0), [0] * len(costs)
    while owed.sum() >= 0.6:
        most = int(owed.argmax())
        counts[most] += 1
        owed[most] -= costs[most]
    return counts
