"""Recipe: one way of training, as the race and the bag see it.

A recipe never runs anything by itself. It answers with jobs, which workers hand back to `train`:

1. `probe` gives the first round's jobs: all raced folds if it is cheap, a brief try if it is not.
2. `advance` gives later rounds' jobs, in view of the standings, until no recipe gives any.
3. For a winner, `refit` gives the jobs on all rows, and `bag` picks what is delivered.

A recipe is a frozen dataclass, and its fields are its share of the fit's policy.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from relufit.training.recipes.models import Mlp, Model
from relufit.training.recipes.sample import Sample
from relufit.training.solvers.result import Stop


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, its raw predictions `held` on its fold's rows, and why its solver stopped.

    `notes` are whatever its own recipe wants to know of it later.
    """

    model: Model
    fold: int
    held: np.ndarray
    stop: Stop
    notes: Any = None


@dataclass(frozen=True, eq=False)
class Job:
    """One member per fold, on these columns, going on from `start` if there is one.

    Members are filed under their recipe's name. A `brief` job is a probe, and never finishes.
    """

    recipe: "Recipe"
    folds: tuple[int, ...]
    columns: tuple[int, ...]
    brief: bool = False
    start: Trained | None = None


@dataclass(frozen=True, eq=False)
class Entry:
    """A recipe that finished the race, with one member per raced fold, in order."""

    recipe: "Recipe"
    members: Sequence[Trained]

    @property
    def held(self) -> np.ndarray:
        """Raw predictions on the sample's judged rows."""
        return np.concatenate([member.held for member in self.members])


@dataclass(frozen=True, eq=False)
class Standings:
    """The race so far: finished `entries` and `probes` by name, and the first round's `leader`.

    On a table of many columns, `strongest` lists for each raced fold the columns that stand out
    in the leader, the strongest first. No fold's held-out rows have a say in its own list.
    """

    entries: Mapping[str, Entry]
    probes: Mapping[str, Trained]
    leader: Entry
    strongest: Sequence[tuple[int, ...]]

    def keeps_up(self, sample: Sample, probe: Trained, lag: float) -> bool:
        """Whether a probe on fold 0 has under `lag` times the leader's loss there."""
        held = [probe.held, self.leader.members[0].held]
        own, best = sample.row_losses(held, sample.held_rows(0)).mean(axis=1)
        return bool(own < lag * best)


@dataclass(frozen=True)
class Recipe(ABC):
    """The `yardstick` is the recipe beside which the summary shows the fit. It never leads.

    One that `remembers` its rows gets a share where new rows will repeat them.
    """

    name: str
    remembers: bool = field(default=False, kw_only=True)
    yardstick: ClassVar[bool] = False
    reach: ClassVar[float] = 1.0  # how far past the targets' range it is trusted, beside others

    @abstractmethod
    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        """One member per fold of the job, each trained on `sample.train_rows(fold)` alone."""

    def probe(self, sample: Sample) -> list[Job]:
        """The first round's jobs: none if the recipe does not suit the sample."""
        return [Job(self, sample.raced_folds, sample.encoding.useful)]

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        """The next round's jobs. A job's recipe may be a variant with a name of its own."""
        return []

    def member_cost(self, entry: Entry) -> float:
        """What one more member costs, in runs of the race. 0 if more members would not help."""
        return 0.0

    def refit(self, sample: Sample, entry: Entry, count: int) -> list[Job]:
        """Jobs on all rows (NO_FOLD). `count` members are paid for, at `member_cost` each."""
        return []

    def bag(
        self, sample: Sample, entry: Entry, refitted: Sequence[Trained], room: int
    ) -> list[tuple[Mlp, float]]:
        """The members to deliver, with relative weights. There is `room` for about so many."""
        return [(as_mlp(member), 1.0) for member in refitted or entry.members[: max(room, 1)]]


def best_entry(sample: Sample, entries: Sequence[Entry]) -> Entry:
    return entries[sample.best([entry.held for entry in entries], sample.judged_rows)]


def as_mlp(member: Trained) -> Mlp:
    assert isinstance(member.model, Mlp), "a teacher must refit a student to deliver"
    return member.model
