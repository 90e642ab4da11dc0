"""After the race: more members for the winners, trained on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.training.jobs import Job, Runner
from relufit.training.minibatch_recipe import MinibatchRecipe
from relufit.training.plans import K, Plan
from relufit.training.race import Entry
from relufit.training.trained import NO_FOLD, Sample, Trained

FINISHING_STEPS = 5
BATCHED_BELOW = 4000  # rows; on small tables members share a step, which spreads its overhead


@dataclass(frozen=True, eq=False)
class Bag:
    """A recipe's members, and each one's weight (outputs,) in the prediction."""

    name: str
    members: Sequence[Trained]
    weights: Sequence[np.ndarray]


def fill_bags(
    sample: Sample, plan: Plan, entries: Sequence[Entry], shares: np.ndarray, runner: Runner
) -> list[Bag]:
    """One bag for each entry that has a share in the blend."""
    winners = [(entry, share) for entry, share in zip(entries, shares, strict=True) if share.any()]
    wanted = [share.mean() * isinstance(entry.recipe, MinibatchRecipe) for entry, share in winners]
    counts = np.diff(np.rint(plan.members * np.cumsum([0, *wanted]))).astype(int)
    each = [
        _jobs(sample, plan, entry, count) for (entry, _), count in zip(winners, counts, strict=True)
    ]
    results = iter(runner.run([job for jobs in each for job in jobs], until=0.95))
    bags = []
    for (entry, share), jobs in zip(winners, each, strict=True):
        members = [member for _ in jobs for member in next(results)]
        weights = [1.0] * len(members)
        if isinstance(entry.recipe, MinibatchRecipe) or not members:
            # The race's members saw fewer rows, so they count for less.
            members += entry.members
            weights += [(1 - 1 / plan.folds) ** K("PW", 4)] * len(entry.members)
        bags.append(Bag(entry.recipe.name, members, [w / sum(weights) * share for w in weights]))
    return bags


def _jobs(sample: Sample, plan: Plan, entry: Entry, count: int) -> list[Job]:
    recipe, first = entry.recipe, entry.members[0]
    if isinstance(recipe, MinibatchRecipe):
        stop = float(np.median([member.progress for member in entry.members]))
        recipe = replace(recipe, stop=stop)
        together = 3 if len(sample.rows) < BATCHED_BELOW else 1
        sizes = [min(together, count - done) for done in range(0, count, together)]
        return [Job(recipe, (NO_FOLD,) * size, first.columns) for size in sizes]
    if first.state is None or plan.newton is None:
        return [Job(recipe, (NO_FOLD,), first.columns)]
    if len(sample.rows) > plan.newton.rows:
        return []
    # A Gauss-Newton member takes in its held-out rows within a few steps.
    settings = replace(plan.newton.settings, tune=False)
    finishing = replace(plan.newton, steps=FINISHING_STEPS, settings=settings)
    return [Job(replace(finishing, start=m.state), (NO_FOLD,), m.columns) for m in entry.members]
