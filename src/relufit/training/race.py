"""The race: every recipe on the same held-out folds, with the costly ones tried briefly first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.training.jobs import Job, Recipe, Runner
from relufit.training.linear_recipe import LinearRecipe
from relufit.training.minibatch_recipe import MinibatchRecipe
from relufit.training.newton_recipe import NewtonRecipe
from relufit.training.plans import Plan
from relufit.training.ranking import FEW_COLUMNS, SelectingRecipe, importance, standing_out
from relufit.training.trained import Sample, Trained

PROBE_ROWS, PROBE_STEPS = 1500, 14
NEWTON_COLUMNS = 150
NEWTON_LEVELS = 150  # in all; each costs a column of the Jacobian per channel
MANY_COLUMNS = 40  # from here on, the minibatch solver is also tried on the strongest alone
LOW_NOISE = 0.005  # as a loss, on targets of variance 1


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
    recipes: list[Recipe] = [*plan.minibatch, LinearRecipe()]
    jobs = [Job(recipe, folds, useful) for recipe in recipes]
    readable = _within_newton(sample, useful)
    if plan.newton is not None and 0 < len(readable) <= NEWTON_COLUMNS:
        jobs.insert(-1, Job(_probe(plan.newton, sample), (0,), tuple(sorted(readable))))
    results = runner.run(jobs, until=0.4)
    entries = [Entry(job.recipe, members) for job, members in zip(jobs, results, strict=True)]
    finished = [entries.pop(), *entries[: len(plan.minibatch)]]
    probes = entries[len(plan.minibatch) :]

    held = np.array([entry.held for entry in finished[1:]])
    leader = finished[1 + sample.row_losses(held, judged_rows(sample, plan.raced)).mean(1).argmin()]
    jobs = []
    for probe in probes:
        if plan.newton is not None and _promising(sample, probe.members[0], leader.members[0]):
            jobs += _newton_jobs(plan.newton, probe.members[0], folds)
    if len(useful) > FEW_COLUMNS:
        jobs += _selecting_jobs(sample, plan, leader, runner)
    by_name: dict[str, tuple[Recipe, list[Trained]]] = {}
    for job, members in zip(jobs, runner.run(jobs, until=0.6), strict=True):
        by_name.setdefault(job.recipe.name, (job.recipe, []))[1].extend(members)
    return finished + [Entry(*entry) for entry in by_name.values()]


def _within_newton(sample: Sample, columns: Sequence[int]) -> tuple[int, ...]:
    """The columns in their order, less the text columns with the most levels."""
    levels = {j: len(sample.encoding.columns.each[j].levels) for j in columns}
    ordered = sorted(levels, key=levels.__getitem__)
    totals = dict(zip(ordered, np.cumsum([levels[j] for j in ordered]), strict=True))
    return tuple(j for j in columns if totals[j] <= NEWTON_LEVELS)


def _probe(newton: NewtonRecipe, sample: Sample) -> NewtonRecipe:
    return replace(newton, steps=PROBE_STEPS, rows=PROBE_ROWS // sample.rows.targets.shape[1])


def _newton_jobs(newton: NewtonRecipe, probe: Trained, folds: Sequence[int]) -> list[Job]:
    """The probe's fold goes on from where it stopped."""
    going_on = replace(newton, start=probe.state, steps=newton.steps - PROBE_STEPS)
    return [Job(newton if fold else going_on, (fold,), probe.columns) for fold in folds]


def _promising(sample: Sample, probe: Trained, leader: Trained) -> bool:
    """Whether Gauss-Newton, given its full steps and rows, may come near the leader."""
    own, best = sample.row_losses(np.array([probe.held, leader.held]), sample.held_rows(0))
    handicapped = sample.rows.targets.size > 2 * PROBE_ROWS
    # On a large table only low noise repays the cost, and there more rows help Gauss-Newton most.
    allowed = (2.0 if best.mean() < LOW_NOISE else 0.8) if handicapped else 1.0
    excess = own - allowed * best
    return bool(excess.mean() <= (0 if handicapped else excess.std() / np.sqrt(len(excess))))


def _selecting_jobs(sample: Sample, plan: Plan, leader: Entry, runner: Runner) -> list[Job]:
    """Refits on the columns that stand out, ranked apart for each fold."""
    useful = sample.encoding.useful
    ranked = [standing_out(importance(sample, member), useful) for member in leader.members]
    jobs = []
    if len(useful) >= MANY_COLUMNS and max(map(len, ranked)) < len(useful) / 4:
        assert isinstance(leader.recipe, MinibatchRecipe)
        recipe = plan.narrowed(leader.recipe, max(map(len, ranked)))
        jobs += [Job(recipe, (f,), tuple(sorted(top))) for f, top in enumerate(ranked)]
    guesses = [_within_newton(sample, top) for top in ranked]
    if plan.newton is not None and all(guesses):
        selecting = SelectingRecipe(
            "newton on few", _probe(plan.newton, sample), _within_newton(sample, useful)
        )
        ((probe,),) = runner.run([Job(selecting, (0,), guesses[0])], until=0.45)
        if _promising(sample, probe, leader.members[0]):
            selecting = replace(selecting, newton=plan.newton)
            jobs += _newton_jobs(replace(plan.newton, name=selecting.name), probe, [0])
            jobs += [Job(selecting, (f,), guesses[f]) for f in range(1, plan.raced)]
    return jobs
