"""After the race: the winners are refitted on all rows, with work in proportion to their shares."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.training.recipes.base import Entry, Job, Trained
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

    def jobs(self, sample: Sample, entries: Sequence[Entry], shares: np.ndarray) -> list[Job]:
        """For the entries that have a share (entries, outputs) in the blend."""
        costs = np.array([entry.recipe.member_cost(entry) for entry in entries])
        counts = _counts(self.runs * (1 + sample.on_gpu) * shares.mean(axis=1), costs)
        return [
            job
            for k in np.argsort(-costs, kind="stable")  # so that no long job starts last
            if shares[k].any()
            for job in entries[k].recipe.refit(sample, entries[k], counts[k])
        ]

    def bags(
        self,
        sample: Sample,
        entries: Sequence[Entry],
        shares: np.ndarray,
        jobs: Sequence[Job],
        results: Sequence[Sequence[Trained]],
    ) -> list[Bag]:
        """One for each winner, from the members that its jobs gave."""
        refitted: dict[str, list[Trained]] = defaultdict(list)
        for job, members in zip(jobs, results, strict=True):
            refitted[job.recipe.name] += members
        bags = []
        for entry, share in zip(entries, shares, strict=True):
            if share.any():
                own, room = refitted[entry.recipe.name], round(self.members * share.mean())
                models, weights = zip(*entry.recipe.bag(sample, entry, own, room), strict=True)
                bags.append(Bag(entry, models, [w / sum(weights) * share for w in weights]))
        return bags


def _counts(budgets: np.ndarray, costs: np.ndarray) -> list[int]:
    """Members for each winner: the next one goes to whichever is owed the most work."""
    owed, counts = budgets * (costs > 0), [0] * len(costs)
    while owed.sum() >= 0.6:
        most = int(owed.argmax())
        counts[most] += 1
        owed[most] -= costs[most]
    return counts
