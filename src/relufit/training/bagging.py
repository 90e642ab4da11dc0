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
    """A recipe's members, and each one's weight (outputs,) in the prediction.

    `raced` is the member that held the first fold out.
    """

    name: str
    members: Sequence[Trained]
    weights: Sequence[np.ndarray]
    raced: Trained


def fill_bags(
    sample: Sample, plan: Plan, entries: Sequence[Entry], shares: np.ndarray, runner: Runner
) -> list[Bag]:
    """One bag for each entry that has a share in the blend."""
    winners = [(entry, share) for entry, share in zip(entries, shares, strict=True) if share.any()]
    each = [_jobs(sample, plan, entry, share.mean() * plan.members) for entry, share in winners]
    results = iter(runner.run([job for jobs in each for job in jobs], until=0.95))
    bags = []
    for (entry, share), jobs in zip(winners, each, strict=True):
        members = [member for _ in jobs for member in next(results)]
        weights = [1.0] * len(members)
        if isinstance(entry.recipe, MinibatchRecipe) or not members:
            # The race's members saw fewer rows, so they count for less.
            members += entry.members
            worth = (1 - 1 / plan.folds) ** 4 * (K("PW", 0.4) if _still_learning(entry) else 1)
            weights += [worth] * len(entry.members)
        parts = [weight / sum(weights) * share for weight in weights]
        bags.append(Bag(entry.recipe.name, members, parts, entry.members[0]))
    return bags


def _still_learning(entry: Entry) -> bool:
    stoppable = isinstance(entry.recipe, MinibatchRecipe) and entry.recipe.early_stopping
    return stoppable and min(member.progress for member in entry.members) >= K("SL", 0.8)


def _jobs(sample: Sample, plan: Plan, entry: Entry, budget: float) -> list[Job]:
    """`budget` counts runs as long as the race's."""
    recipe, first = entry.recipe, entry.members[0]
    if isinstance(recipe, MinibatchRecipe):
        stop = float(np.median([member.progress for member in entry.members]))
        longer = K("LG", 2.5) if _still_learning(entry) else 1.0
        settings = replace(recipe.settings, steps=round(longer * recipe.settings.steps))
        recipe = replace(recipe, settings=settings, stop=stop)
        count = round(budget / longer)
        together = 3 if len(sample.rows) < BATCHED_BELOW else 1
        sizes = [min(together, count - done) for done in range(0, count, together)]
        return [Job(recipe, (NO_FOLD,) * size, first.columns) for size in sizes]
    if first.state is None or plan.newton is None:
        return [Job(recipe, (NO_FOLD,), first.columns)]
    if first.coverage < 1:
        return []
    # A Gauss-Newton member takes in its held-out rows within a few steps.
    settings = replace(plan.newton.settings, tune=False)
    finishing = replace(plan.newton, steps=FINISHING_STEPS, settings=settings)
    return [Job(replace(finishing, start=m.state), (NO_FOLD,), m.columns) for m in entry.members]
