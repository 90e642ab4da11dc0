"""After the race: more members for the winners, trained on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.training.jobs import Job, Runner
from relufit.training.linear_recipe import LinearRecipe, averaged
from relufit.training.minibatch_recipe import MinibatchRecipe
from relufit.training.plans import Plan
from relufit.training.race import Entry
from relufit.training.trained import NO_FOLD, Trained

FINISHING_STEPS = 5
LONGER = 2.5  # how much longer the later members run, of a recipe that was still learning


@dataclass(frozen=True, eq=False)
class Bag:
    """A recipe's members, and each one's weight (outputs,) in the prediction.

    `raced` is the member that held the first fold out, and the later ones ran `longer` than it.
    """

    name: str
    members: Sequence[Trained]
    weights: Sequence[np.ndarray]
    raced: Trained
    longer: float = 1.0


def fill_bags(
    plan: Plan, entries: Sequence[Entry], shares: np.ndarray, runner: Runner
) -> list[Bag]:
    """One bag for each entry that has a share in the blend."""
    winners = [(entry, share) for entry, share in zip(entries, shares, strict=True) if share.any()]
    counts = _counts(plan.runs, winners)
    owned = [
        (owner, job)
        for owner, ((entry, _), count) in enumerate(zip(winners, counts, strict=True))
        for job in _jobs(plan, entry, count)
    ]
    owned.sort(key=lambda pair: -_length(winners[pair[0]][0]))  # so that no long job starts last
    fresh: list[list[Trained]] = [[] for _ in winners]
    for (owner, _), members in zip(owned, runner.run([job for _, job in owned], 0.95), strict=True):
        fresh[owner] += members
    bags = []
    for (entry, share), members in zip(winners, fresh, strict=True):
        if isinstance(entry.recipe, LinearRecipe):
            members = [averaged(entry.members)]
        weights = [1.0] * len(members)
        if isinstance(entry.recipe, MinibatchRecipe) or not members:
            # The race's members saw fewer rows, and may have run less long, so they count for less.
            room = round(plan.members * share.mean()) - len(members)
            raced = entry.members[: max(room, not members)]
            worth = (1 - 1 / plan.folds) ** 4 / _length(entry)
            members, weights = [*members, *raced], weights + [worth] * len(raced)
        parts = [weight / sum(weights) * share for weight in weights]
        bags.append(Bag(entry.recipe.name, members, parts, entry.members[0], _length(entry)))
    return bags


def _length(entry: Entry) -> float:
    """Of the entry's later members, in runs of the race."""
    return LONGER if all(member.still_learning for member in entry.members) else 1.0


def _counts(runs: float, winners: Sequence[tuple[Entry, np.ndarray]]) -> list[int]:
    """Minibatch members for each winner, with the work in proportion to its share."""
    owed = np.array([runs * s.mean() * isinstance(e.recipe, MinibatchRecipe) for e, s in winners])
    counts = [0] * len(winners)
    while owed.sum() >= 0.6:
        most = int(owed.argmax())
        counts[most] += 1
        owed[most] -= _length(winners[most][0])
    return counts


def _jobs(plan: Plan, entry: Entry, count: int) -> list[Job]:
    recipe, first = entry.recipe, entry.members[0]
    if isinstance(recipe, MinibatchRecipe):
        stop = float(np.median([member.progress for member in entry.members]))
        settings = replace(recipe.settings, steps=round(_length(entry) * recipe.settings.steps))
        recipe = replace(recipe, settings=settings, stop=stop)
        sizes = [min(plan.together, count - done) for done in range(0, count, plan.together)]
        return [Job(recipe, (NO_FOLD,) * size, first.columns) for size in sizes]
    if first.state is None or plan.newton is None or first.coverage < 1:
        return []
    # A Gauss-Newton member takes in its held-out rows within a few steps.
    untuned = replace(plan.newton.settings, tune=False)
    finishing = replace(plan.newton, steps=FINISHING_STEPS, settings=untuned)
    return [Job(replace(finishing, start=m.state), (NO_FOLD,), m.columns) for m in entry.members]
