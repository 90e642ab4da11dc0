"""Members trained by the Gauss-Newton solver, for small samples and low noise.

A step is costly, so the recipe gets a brief probe on one fold, and goes on only if that comes near
the leader. On a table of many columns it is also probed on the strongest few.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from relufit.training.backends import Backend, backend_for
from relufit.training.data.encoding import Encoding
from relufit.training.data.folds import NO_FOLD
from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.sample import Sample
from relufit.training.recipes.screening import Screening
from relufit.training.solvers import mlp
from relufit.training.solvers.gauss_newton import levenberg_marquardt as lm
from relufit.training.solvers.gauss_newton.channels import (
    Channel,
    channels_for,
    design_on,
    to_lookup,
)
from relufit.training.solvers.gauss_newton.evidence import State, random_state
from relufit.training.solvers.result import one_standard_error_rule


class Reached(NamedTuple):
    """The solver's state, and the share of the training rows that it could afford."""

    state: State
    coverage: float


@dataclass(frozen=True)
class NewtonRecipe(Recipe):
    steps: int = 40
    work: float = 5e9  # operations per step; up to three times as many on a large table
    hidden: tuple[int, ...] = (12, 12, 12)
    pieces: int = 20  # per number, as far as `most_pieces` over all columns allows
    most_pieces: int = 400
    most_columns: int = 150
    most_levels: int = 150  # in all; each costs a column of the Jacobian per channel
    most_outputs: int = 24
    settings: lm.Settings = field(default_factory=lm.Settings)
    first_noise: float = 0.05
    patience: int = 6  # steps
    doubt: float = 1.5  # standard errors; the evidence is a better judge than a few held-out rows
    probe_steps: int = 14
    least_probe_work: float = 1e9
    finishing_steps: int = 5  # in which a member takes in the rows that it had held out
    lag: float = 1.6  # how many times the leader's loss the probe may have
    wide_delta: bool = True
    screening: Screening = field(default_factory=Screening)
    screens: bool = False  # whether each member chooses its own few columns

    def probe(self, sample: Sample) -> list[Job]:
        columns = self._readable(sample, sample.encoding.useful)
        suits = self._suits(sample) and 0 < len(columns) <= self.most_columns
        return [Job(self, (0,), columns, brief=True)] * suits

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        on_few = replace(self, name=f"{self.name} on few", screens=True)
        if not self._suits(sample) or {self.name, on_few.name} & set(standings.entries):
            return []
        readable = self._readable(sample, sample.encoding.useful)
        guesses = [self._readable(sample, top) for top in standings.strongest]
        promising = {
            recipe: probe
            for recipe in (self, on_few)
            if (probe := standings.probes.get(recipe.name))
            and standings.keeps_up(sample, probe, self.lag)
        }
        untried = on_few.name not in standings.probes and guesses and all(guesses)
        if untried and (promising or len(readable) >= 2 * self.screening.few):
            return [Job(on_few, (0,), guesses[0], brief=True)]
        if not promising:
            return []
        held = np.array([probe.held for probe in promising.values()])
        recipe = list(promising)[sample.best(held, sample.held_rows(0))]
        best = promising[recipe]
        jobs = [Job(recipe, (0,), best.model.columns, start=best)] + [
            Job(recipe, (fold,), guesses[fold] if recipe.screens else readable)
            for fold in sample.raced_folds[1:]
        ]
        if self.wide_delta and sample.likelihood.drops_wild_targets:
            # True extremes of a skewed target pass for wild values, unless delta starts out wide.
            trusting = replace(self, name="newton, wide bend", first_noise=1.0)
            columns = readable if self.name in standings.probes else best.model.columns
            jobs += [Job(trusting, (fold,), columns) for fold in sample.raced_folds]
        return jobs

    def refit(self, sample: Sample, entry: Entry, count: int) -> list[Job]:
        if entry.members[0].notes.coverage < 1:
            return []
        return [Job(self, (NO_FOLD,), m.model.columns, start=m) for m in entry.members]

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        rng, steps = np.random.default_rng(seed), self.steps
        work = self.work * min(max(len(sample.rows) / 8000, 1), 3)
        if job.brief:
            steps, work = self.probe_steps, max(self.least_probe_work, work / 5)
        elif job.start:
            steps = self.finishing_steps if job.folds[0] == NO_FOLD else steps - self.probe_steps
        members = []
        for fold in job.folds:
            columns = job.columns
            if self.screens and not job.start:
                columns = self._screened(sample, fold, columns, seed)
            members.append(self._fit(sample, fold, columns, steps, work, job.start or rng))
        return members

    def _suits(self, sample: Sample) -> bool:
        return sample.n_outputs <= self.most_outputs and not sample.directions

    def _readable(self, sample: Sample, columns: Sequence[int]) -> tuple[int, ...]:
        """The columns in their order, less the text columns with the most levels."""
        levels = {j: len(sample.encoding.columns.each[j].levels) for j in columns}
        ordered = sorted(levels, key=levels.__getitem__)
        totals = dict(zip(ordered, np.cumsum([levels[j] for j in ordered]), strict=True))
        return tuple(j for j in columns if totals[j] <= self.most_levels)

    def _screened(
        self, sample: Sample, fold: int, guess: Sequence[int], seed: int
    ) -> tuple[int, ...]:
        def short_fit(columns: Sequence[int]) -> Trained:
            steps, work = self.screening.steps, self.screening.work
            return self._fit(sample, fold, columns, steps, work, np.random.default_rng(seed))

        candidates = self._readable(sample, sample.encoding.useful)
        return self.screening.choose(sample, fold, guess, candidates, short_fit)

    def _fit(
        self,
        sample: Sample,
        fold: int,
        columns: Sequence[int],
        steps: int,
        work: float,
        start: Trained | np.random.Generator,
    ) -> Trained:
        pieces = min(self.pieces, self.most_pieces // len(columns))
        channels = channels_for(sample.encoding, columns, pieces)
        hidden = (*self.hidden[:-1], max(self.hidden[-1], sample.n_outputs + 6))
        available, outputs = sample.train_rows(fold), sample.n_outputs
        rows = sample.rows.take(available[: _affordable_rows(channels, hidden, outputs, work)])
        design = design_on(channels, rows.inputs)
        settings = replace(self.settings, likelihood=sample.likelihood, tune=fold != NO_FOLD)
        if isinstance(start, Trained):
            state = start.notes.state
        else:
            noise = self.first_noise if sample.likelihood.has_noise else 1.0
            state = random_state(design, hidden, np.full(outputs, noise), start)
        held = sample.held_rows(fold)
        held_design = design_on(channels, sample.rows.inputs[held])
        judge = lm.Model(Backend(), held_design, settings.activation)
        history = [judge.forward(state.blocks).outputs]

        def stalled(states: Sequence[State]) -> bool:
            history.append(judge.forward(states[-1].blocks).outputs)
            return fold != NO_FOLD and self._stalled(states, sample.row_losses(history, held))

        backend = backend_for(sample.device, sample.cores)
        result = lm.solve(backend, design, rows, settings, state, steps, stalled)
        at = -1
        if fold != NO_FOLD:
            at = one_standard_error_rule(sample.row_losses(history, held), self.doubt)
        state = result.checkpoints[at]
        model = to_mlp(sample.encoding, channels, state, settings)
        reached = Reached(state, len(rows) / len(available))
        return Trained(model, fold, history[at], result.stop, reached)

    def _stalled(self, states: Sequence[State], row_losses: np.ndarray) -> bool:
        """Whether neither the held-out loss nor the noise estimate has fallen lately."""
        if len(states) <= 2 * self.patience:
            return False
        losses = row_losses.mean(axis=1)
        held_fell = losses[-self.patience :].min() < 0.97 * losses[: -self.patience].min()
        noise_fell = (states[-1].noise < 0.8 * states[-1 - self.patience].noise).any()
        return not (held_fell or noise_fell)


def to_mlp(
    encoding: Encoding, channels: Sequence[Channel], state: State, settings: lm.Settings
) -> Mlp:
    coefficients, read, *later = state.blocks
    lookup, places = to_lookup(encoding, channels, coefficients[:, 0])
    first = np.zeros((len(lookup.columns) * lookup.values.shape[1] + 1, read.shape[1]))
    first[np.append(places, -1)] = read
    return Mlp(lookup, mlp.with_spare_columns([first, *later]), settings.activation)


def _affordable_rows(
    channels: Sequence[Channel], hidden: Sequence[int], outputs: int, work: float
) -> int:
    """The most rows on which a step costs `work`, in whichever form is cheaper."""
    count = sum(channel.features.shape[1] for channel in channels)
    sizes = [len(channels), *hidden, outputs]
    weights = count + sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
    rows = np.arange(50, 4000, 10)
    by_rows = rows[rows**2 * (1.5 * rows + 2 * count) <= work].max(initial=50)
    return int(max(by_rows, work / weights**2 - weights)) // outputs
