"""The race: every recipe on the same held-out folds, in rounds, until none has more to run."""

from collections.abc import Callable, Sequence

from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained, best_entry
from relufit.training.recipes.sample import Sample
from relufit.training.recipes.screening import Screening

Run = Callable[[Sequence[Job]], list[list[Trained]]]


def race(sample: Sample, recipes: Sequence[Recipe], screening: Screening, run: Run) -> list[Entry]:
    """The recipes, and their variants, that trained a member for every raced fold."""
    entries: dict[str, Entry] = {}
    probes: dict[str, Trained] = {}
    filed: dict[str, dict[int, Trained]] = {}

    def play(jobs: Sequence[Job]) -> None:
        for job, members in zip(jobs, run(jobs), strict=True):
            name = job.recipe.name
            if job.brief:
                probes[name] = members[0]
                continue
            by_fold = filed.setdefault(name, {})
            by_fold.update(zip(job.folds, members, strict=True))
            if len(by_fold) == sample.folds.raced:
                entries[name] = Entry(job.recipe, [by_fold[k] for k in sample.raced_folds])

    play([job for recipe in recipes for job in recipe.probe(sample)])
    rivals = [entry for entry in entries.values() if not entry.recipe.yardstick]
    leader = best_entry(sample, rivals or list(entries.values()))
    standings = Standings(entries, probes, leader, screening.strongest(sample, leader.members))
    while jobs := [job for recipe in recipes for job in recipe.advance(sample, standings)]:
        play(jobs)
    return list(entries.values())
