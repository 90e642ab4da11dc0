"""Kriging as a teacher, for small samples, and above all for those with little or no noise.

The probe is a plain, quick teacher. If that does well, the thorough teacher is fitted to all rows
and teaches its student. The held-out predictions are the teacher's, with its settings fitted again
without each fold, plus the student's distance from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from relufit.kriging import THOROUGH, Search, Teacher, fit_teacher
from relufit.kriging.kernels import gaussian, matern52
from relufit.kriging.likelihood import Form
from relufit.network.member import Knots
from relufit.training.data import bases
from relufit.training.data.encoding import Encoding, Rows
from relufit.training.data.folds import NO_FOLD
from relufit.training.data.invented import like_rows
from relufit.training.likelihoods import Squared
from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained, as_mlp
from relufit.training.recipes.models import Mlp, Model
from relufit.training.recipes.sample import Sample
from relufit.training.recipes.students import CloseStudent, side_by_side
from relufit.training.solvers.result import Stop

PLAIN = Search(
    (Form(matern52), Form(gaussian, product=True)), refined=False, steps=25, restarts=(), occam=0
)
LEAST_TARGET = 1e-4  # above zero, so that a logarithm does not magnify the targets' rounding
FARTHEST_ZERO = 30.0  # standard deviations; from further off, every power is nearly straight


@dataclass(frozen=True, eq=False)
class Kriged(Model):
    """One teacher per output, which predicts that output less its zero."""

    encoding: Encoding
    read: tuple[int, ...]
    zeros: np.ndarray
    teachers: Sequence[Teacher] = ()

    @property
    def columns(self) -> tuple[int, ...]:
        return self.read

    def cells(self, positions: np.ndarray) -> np.ndarray:
        """What the teachers read: a level's code, or a number on a straight scale."""
        cells = positions[:, self.read].astype(float)
        for own, j in zip(cells.T, self.read, strict=True):
            if (axis := self.encoding.axes[j]).places is not None:
                gaps = own == len(axis.places)
                own[:] = np.where(gaps, np.nan, bases.values_at(bases.trend(axis)[:, None], own).T)
            else:
                own[:] = np.where(axis.masses, np.cumsum(axis.masses > 0) - 1, -1)[own.astype(int)]
        return cells

    def predict(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        cells = self.cells(positions)
        return np.column_stack([teacher.predict(cells) for teacher in self.teachers]) + self.zeros

    def polylines(self, output: int) -> dict[int, np.ndarray]:
        """The likeliest process's polyline on each number, at the column's slots."""
        best, sizes = self.teachers[output].processes[0], np.diff(self.encoding.knots.starts)
        lines = best.polylines(self.cells(np.minimum(np.arange(sizes.max())[:, None], sizes - 1)))
        numbers = [self.read[j] for j in best.space.numbers]
        return {j: line[: sizes[j]] for j, line in zip(numbers, lines, strict=True)}


@dataclass(frozen=True)
class KrigingRecipe(Recipe):
    reach: ClassVar[float] = 4.0
    search: Search = THOROUGH
    probe_search: Search = PLAIN
    most_rows: int = 1200
    most_features: int = 30  # a number is one, and so is each level
    most_outputs: int = 8
    work: float = 8e5  # features times the square of the rows that choose the settings
    brief_work: float = 2e5
    fold_steps: int = 60
    few_rows: int = 40  # so few that settings without a fifth of them are much worse
    few_rows_folds: int = 20
    # The probe's loss is optimistic, so it must be this far below all others. Less will do at
    # `low_noise`, where the loss may be mostly noise and the errors beneath it still far apart.
    lead: float = 0.8
    low_noise_lead: float = 0.95
    low_noise: float = 0.005
    student: CloseStudent = field(default_factory=CloseStudent)
    closeness: float = 0.25  # the student's RMS distance, over the teacher's median error
    usual_doubts: float = 8.0
    least_distance: float = 5e-5

    def probe(self, sample: Sample) -> list[Job]:
        useful = sample.encoding.useful
        suits = (
            isinstance(sample.likelihood, Squared)
            and not sample.directions
            and len(sample.rows) <= self.most_rows
            and sample.n_outputs <= self.most_outputs
            and _features(sample, useful) <= self.most_features
            and all(len(sample.train_rows(fold)) > 2 for fold in sample.raced_folds)
        )
        return [Job(self, (NO_FOLD,), useful, brief=True)] * suits

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        probe = standings.probes.get(self.name)
        if probe is None or self.name in standings.entries:
            return []
        whole = [p.held for p in standings.probes.values() if len(p.held) == len(probe.held)]
        held = [probe.held, standings.leader.held, *(own for own in whole if own is not probe.held)]
        own, *others = sample.row_losses(held, sample.judged_rows).mean(axis=1)
        best = min(others)
        promising = bool(own < best * (self.low_noise_lead if best < self.low_noise else self.lead))
        return [Job(self, sample.raced_folds, probe.model.columns, start=probe)] * promising

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        if job.start:
            return self._taught(sample, job, np.random.default_rng(seed))
        (fold,), search = job.folds, self.probe_search if job.brief else self.search
        model = _kriged(sample, job.columns, sample.train_rows(fold), search, self.brief_work)
        if job.brief:
            held = np.column_stack([teacher.leave_one_out() for teacher in model.teachers])
            return [Trained(model, fold, held[sample.judged_rows] + model.zeros, Stop.SOLVED)]
        held = model.predict(sample.encoding.knots, sample.rows.inputs[sample.held_rows(fold)])
        return [Trained(model, fold, held, Stop.SOLVED)]

    def bag(
        self, sample: Sample, entry: Entry, refitted: Sequence[Trained], room: int
    ) -> list[tuple[Mlp, float]]:
        return [(as_mlp(entry.members[0]), 1.0)]

    def _taught(self, sample: Sample, job: Job, rng: np.random.Generator) -> list[Trained]:
        """One student stands for every fold."""
        encoding, rows, knots = sample.encoding, sample.rows, sample.encoding.knots
        model = _kriged(sample, job.columns, np.arange(len(rows)), self.search, self.work)
        most, held = _affordable(sample, job.columns, self.work), np.zeros(rows.targets.shape)
        splits = [(sample.train_rows(fold), sample.held_rows(fold)) for fold in job.folds]
        if sample.independent and len(rows) <= self.few_rows:
            parts = np.array_split(np.arange(len(rows)), min(self.few_rows_folds, len(rows)))
            splits = [(np.delete(np.arange(len(rows)), part), part) for part in parts]
        for seen, unseen in splits:
            for teacher, own in zip(model.teachers, held.T, strict=True):
                refitted = teacher.refitted(seen[:most], self.fold_steps)
                if sample.independent:  # a fifth fewer runs can double a simulator's error
                    own[unseen] = refitted.leave_one_out()[unseen]
                else:
                    own[unseen] = refitted.given(seen).predict(model.cells(rows.inputs[unseen]))
        held += model.zeros
        errors = np.median(abs(held - rows.targets)[sample.judged_rows], axis=0)
        inputs = like_rows(encoding, rows.inputs, self.student.rows, rng)
        students = []
        for k, teacher in enumerate(model.teachers):
            values, doubts = teacher.posterior(model.cells(inputs))
            # The teacher need be followed no more closely than it knows the function itself.
            doubt = np.median(doubts[-len(inputs) // 3 :])
            usual = max(errors[k], doubt, self.least_distance)
            weights = 1 / (1 + (doubts / (self.usual_doubts * usual)).clip(0, 100) ** 2)
            limits = 2 * self.reach * np.ptp(rows.targets[:, k]) * np.array([-1, 1])
            lesson = Rows(inputs, (values + model.zeros[k]).clip(*limits)[:, None], weights)
            # Held-out errors include the noise, of which the teacher may have averaged most away.
            error = np.clip(2 * doubt, errors[k] / 4, errors[k])
            tolerance = max(self.closeness * error, self.least_distance)
            start = model.polylines(k)
            students.append(
                self.student.learn(encoding, job.columns, start, lesson, tolerance, rng)
            )
        student = side_by_side(students)
        held += student.predict(knots, rows.inputs) - model.predict(knots, rows.inputs)
        return [Trained(student, k, held[sample.held_rows(k)], Stop.CONVERGED) for k in job.folds]


def _kriged(
    sample: Sample, columns: tuple[int, ...], rows: np.ndarray, search: Search, work: float
) -> Kriged:
    model, own = Kriged(sample.encoding, columns, _zeros(sample)), sample.rows.take(rows)
    axes = [sample.encoding.axes[j] for j in columns]
    levels = [int(np.count_nonzero(axis.masses)) * (axis.places is None) for axis in axes]
    X, most = model.cells(own.inputs), _affordable(sample, columns, work)
    teachers = [
        fit_teacher(X, y, own.weights, levels=levels, search=search, most=most)
        for y in (own.targets - model.zeros).T
    ]
    return replace(model, teachers=teachers)


def _affordable(sample: Sample, columns: Sequence[int], work: float) -> int:
    return round(np.sqrt(work / _features(sample, columns)))


def _features(sample: Sample, columns: Sequence[int]) -> int:
    return sum(len(sample.encoding.columns.each[j].levels) or 1 for j in columns)


def _zeros(sample: Sample) -> np.ndarray:
    """Where each output has one sign, its zero. Elsewhere its mean, so that it takes no power."""
    low, high = sample.rows.targets.min(axis=0), sample.rows.targets.max(axis=0)
    zeros = sample.zeros
    below, above = np.minimum(zeros, low - LEAST_TARGET), np.maximum(zeros, high + LEAST_TARGET)
    signs = [zeros < low + LEAST_TARGET, zeros > high - LEAST_TARGET]
    return np.select(signs, [below, above]) * (abs(zeros) < FARTHEST_ZERO)
