"""The race: every recipe on the same held-out folds, with the costly ones tried briefly first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.training.jobs import Job, Recipe, Runner
from relufit.training.linear_recipe import LinearRecipe
from relufit.training.minibatch_recipe import MinibatchRecipe
from relufit.training.newton_recipe import NewtonRecipe
from relufit.training.plans import Plan, for_columns
from relufit.training.ranking import SelectingRecipe, importance, standing_out
from relufit.training.trained import Sample, Trained

PROBE_STEPS, LEAST_PROBE_WORK = 14, 1e9
NEWTON_COLUMNS = 150
NEWTON_LEVELS = 150  # in all; each costs a column of the Jacobian per channel
CHEAP_BELOW = 500  # rows; one such fold says little, and trying all of them costs little
SOME_COLUMNS = 12  # from here on, Gauss-Newton is also tried on the strongest alone
MANY_COLUMNS = 40  # from here on, the minibatch solver is also tried on the strongest alone
LOW_NOISE = 0.005  # as a loss, on targets of variance 1

Columns = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Entry:
    """A recipe with its members, one per raced fold in order."""

    recipe: Recipe
    members: Sequence[Trained]

    @property
    def held(self) -> np.ndarray:
        return np.concatenate([member.held for member in self.members])


def judged_rows(sample: Sample, raced: int) -> np.ndarray:
    return np.concatenate([sample.held_rows(fold) for fold in range(raced)])


def race(sample: Sample, plan: Plan, runner: Runner) -> list[Entry]:
    """The recipes that finished, the linear one first."""
    folds, useful = tuple(range(plan.raced)), sample.encoding.useful
    recipes: list[Recipe] = [LinearRecipe(), *plan.minibatch]
    jobs = [Job(recipe, folds, useful) for recipe in recipes]
    readable = _within_newton(sample, useful)
    if plan.newton is not None and 0 < len(readable) <= NEWTON_COLUMNS:
        jobs.append(Job(_brief(plan.newton), (0,), readable))
    results = runner.run(jobs, until=0.3)
    finished = [Entry(*pair) for pair in zip(recipes, results, strict=False)]
    probes = [members[0] for members in results[len(recipes) :]]

    held = np.array([entry.held for entry in finished[1:]])
    leader = finished[1 + sample.row_losses(held, judged_rows(sample, plan.raced)).mean(1).argmin()]
    ranked = []
    if len(useful) >= SOME_COLUMNS:  # apart for each fold, so that its held-out rows have no say
        ranked = [standing_out(importance(sample, member), useful) for member in leader.members]
    jobs = _narrowed_jobs(leader, ranked, len(useful))
    if plan.newton is not None:
        jobs += _newton_jobs(sample, plan.newton, leader, probes, ranked, runner)
    by_name: dict[str, tuple[Recipe, list[Trained]]] = {}
    for job, members in zip(jobs, runner.run(jobs, until=0.45), strict=True):
        by_name.setdefault(job.recipe.name, (job.recipe, []))[1].extend(members)
    return finished + [Entry(*entry) for entry in by_name.values()]


def _within_newton(sample: Sample, columns: Sequence[int]) -> tuple[int, ...]:
    """The columns in their order, less the text columns with the most levels."""
    levels = {j: len(sample.encoding.columns.each[j].levels) for j in columns}
    ordered = sorted(levels, key=levels.__getitem__)
    totals = dict(zip(ordered, np.cumsum([levels[j] for j in ordered]), strict=True))
    return tuple(j for j in columns if totals[j] <= NEWTON_LEVELS)


def _brief(newton: NewtonRecipe) -> NewtonRecipe:
    return replace(newton, steps=PROBE_STEPS, work=max(LEAST_PROBE_WORK, newton.work / 5))


def _narrowed_jobs(leader: Entry, ranked: Sequence[Columns], total: int) -> list[Job]:
    """The leading recipe again, on the columns that stand out, if those are few among many."""
    if total < MANY_COLUMNS or (most := max(map(len, ranked))) > total / 5:
        return []
    assert isinstance(leader.recipe, MinibatchRecipe)
    recipe = replace(for_columns(leader.recipe, most), name=f"{leader.recipe.name} on few")
    return [Job(recipe, (fold,), tuple(sorted(top))) for fold, top in enumerate(ranked)]


def _newton_jobs(
    sample: Sample,
    newton: NewtonRecipe,
    leader: Entry,
    probes: Sequence[Trained],
    ranked: Sequence[Columns],
    runner: Runner,
) -> list[Job]:
    """Gauss-Newton on every raced fold, on all columns or on few, if a probe of it does well."""
    guesses = [_within_newton(sample, top) for top in ranked]
    readable = _within_newton(sample, sample.encoding.useful)
    selecting = SelectingRecipe("newton on few", newton, readable)
    promising = [probe for probe in probes if _promising(sample, probe, leader.members[0])]
    on_few = None
    if guesses and all(guesses) and (promising or len(readable) >= 2 * SOME_COLUMNS):
        job = Job(replace(selecting, newton=_brief(newton)), (0,), guesses[0])
        ((on_few,),) = runner.run([job], until=0.35)
        promising += [on_few] if _promising(sample, on_few, leader.members[0]) else []
    if not promising:
        return []
    held = np.array([probe.held for probe in promising])
    best = promising[sample.row_losses(held, sample.held_rows(0)).mean(axis=1).argmin()]
    recipe = selecting if best is on_few else newton
    going_on = replace(newton, name=recipe.name, start=best.state, steps=newton.steps - PROBE_STEPS)
    others = [
        Job(recipe, (fold,), guesses[fold] if best is on_few else readable)
        for fold in range(1, len(leader.members))
    ]
    if sample.loss.kind == "huber":
        # True extremes of a skewed target pass for wild values, unless the bend starts out wide.
        trusting = replace(newton, name="newton, wide bend", first_noise=1.0)
        columns = readable if probes else best.columns
        others += [Job(trusting, (fold,), columns) for fold in range(len(leader.members))]
    return [Job(going_on, (0,), best.columns), *others]


def _promising(sample: Sample, probe: Trained, leader: Trained) -> bool:
    """Whether Gauss-Newton, given its full steps and rows, may beat the leader."""
    own, best = sample.row_losses(np.array([probe.held, leader.held]), sample.held_rows(0))
    if probe.coverage < 0.5:
        # It saw few of the rows. Where the noise is low, more of them help it most.
        return bool(own.mean() < best.mean() * (1.5 if best.mean() < LOW_NOISE else 1.15))
    if len(sample.rows) < CHEAP_BELOW:
        return bool(own.mean() < 3 * best.mean())
    return bool(own.mean() < best.mean() * (1.3 if best.mean() < LOW_NOISE else 1.0))
