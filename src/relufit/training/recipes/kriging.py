"""Kriging as a teacher, for small samples, and above all for those with little or no noise.

It has three rounds: a plain, quick teacher as the probe; the thorough teacher on all rows, with its
student; and the folds. A held-out row is predicted with settings that were fitted without its
fold. If the rows are independent, that prediction is conditioned on all other rows, since a fifth
fewer runs can double a simulator's error. The student's distance from its teacher is then added.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from relufit.kriging import THOROUGH, Search, Teacher, fit_teacher
from relufit.kriging.kernels import gaussian, matern52
from relufit.kriging.likelihood import Form
from relufit.network.member import Knots
from relufit.training.data import bases
from relufit.training.data.encoding import Encoding, Rows
from relufit.training.data.folds import NO_FOLD
from relufit.training.data.invented import between, scattered
from relufit.training.likelihoods import Squared
from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained, as_mlp
from relufit.training.recipes.models import Mlp, Model
from relufit.training.recipes.sample import Sample
from relufit.training.recipes.students import CloseStudent, side_by_side
from relufit.training.solvers.result import Stop

LEAST_TARGET = 1e-4  # above zero, so that a logarithm does not magnify the targets' rounding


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

    def leave_one_out(self) -> np.ndarray:
        return np.column_stack([teacher.leave_one_out() for teacher in self.teachers]) + self.zeros


@dataclass(frozen=True)
class KrigingRecipe(Recipe):
    searches: tuple[Search, ...] = (THOROUGH,)  # one for all outputs, or one for each
    probe_search: Search = Search((Form(matern52), Form(gaussian, product=True)), False, 25)
    most_rows: int = 1200
    most_features: int = 30  # a number is one, and so is each level
    most_outputs: int = 8
    work: float = 8e5  # features times the square of the rows that choose the settings
    probe_work: float = 2e5
    low_noise: float = 0.05  # a mean squared error, below which refining the probe gains much
    lag: float = 4.0  # how many times the leader's error such a probe may have
    student: CloseStudent = field(default_factory=CloseStudent)
    invented_rows: int = 3000
    closeness: float = 0.08  # the student's distance, over the teacher's error
    least_distance: float = 3e-5

    def probe(self, sample: Sample) -> list[Job]:
        useful = sample.encoding.useful
        suits = (
            isinstance(sample.likelihood, Squared)
            and not sample.directions
            and sample.n_outputs <= self.most_outputs
            and _features(sample, useful) <= self.most_features
            and min(len(sample.train_rows(fold)) for fold in sample.raced_folds) > 2
            and len(sample.rows) <= self.most_rows
        )
        return [Job(self, (0,), useful, brief=True)] * suits

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        probe = standings.probes.get(self.name)
        if probe is None or self.name in standings.entries:
            return []
        if probe.fold != NO_FOLD:
            held = [probe.notes, standings.leader.held]
            own, best = sample.row_losses(held, sample.judged_rows).mean(axis=1)
            promising = own < best * (self.lag if 2 * best < self.low_noise else 1)
            return [Job(self, (NO_FOLD,), probe.model.columns, brief=True)] * bool(promising)
        # Each fold repeats the search from its start, but only for the kernel that won.
        forms = (teacher.processes[0].form for teacher in probe.notes.teachers)
        plain = (replace(form, warped=False, sheared=False) for form in forms)
        searches = tuple(replace(self.searches[0], forms=(form,), powers=False) for form in plain)
        recipe = replace(self, searches=searches)
        return [Job(recipe, sample.raced_folds, probe.model.columns, start=probe)]

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        if job.brief and job.folds == (NO_FOLD,):
            return [self._taught(sample, job.columns, np.random.default_rng(seed))]
        recipe = replace(self, searches=(self.probe_search,), work=self.probe_work)
        members = []
        for fold in job.folds:
            held, inputs = sample.held_rows(fold), sample.rows.inputs
            model = (recipe if job.brief else self)._fitted(
                sample, job.columns, sample.train_rows(fold)
            )
            raw, notes = model.predict(sample.encoding.knots, inputs[held]), job.start
            if job.brief:
                notes = _left_out(sample, model, fold)[sample.judged_rows]
            elif job.start:
                raw = _left_out(sample, model, fold)[held] if sample.independent else raw
                raw = raw + job.start.held[held]
            members.append(Trained(model, fold, raw, Stop.SOLVED, notes))
        return members

    def bag(
        self, sample: Sample, entry: Entry, refitted: Sequence[Trained], room: int
    ) -> list[tuple[Mlp, float]]:
        return [(as_mlp(entry.members[0].notes), 1.0)]

    def _fitted(self, sample: Sample, columns: tuple[int, ...], rows: np.ndarray) -> Kriged:
        """The first rows choose the settings, as far as the work allows, and all then condition."""
        model = Kriged(sample.encoding, columns, _zeros(sample))
        axes, own = [sample.encoding.axes[j] for j in columns], sample.rows.take(rows)
        levels = [np.count_nonzero(axis.masses) * (axis.places is None) for axis in axes]
        X, weights = model.cells(own.inputs), own.weights.astype(float)
        count = round(np.sqrt(self.work / _features(sample, columns)))
        teachers = []
        for k, y in enumerate((own.targets - model.zeros).T):
            search = self.searches[k % len(self.searches)]
            teachers.append(fit_teacher(X, y, weights, levels=levels, search=search, most=count))
        return replace(model, teachers=teachers)

    def _taught(
        self, sample: Sample, columns: tuple[int, ...], rng: np.random.Generator
    ) -> Trained:
        """The student, with its distance from the teacher at every row as `held`."""
        encoding, rows, knots = sample.encoding, sample.rows, sample.encoding.knots
        model = self._fitted(sample, columns, np.arange(len(rows)))
        own, other = rows.inputs[rng.integers(len(rows), size=(2, self.invented_rows // 3))]
        inputs = scattered(encoding, rows.inputs, self.invented_rows - len(own), rng)
        inputs = np.vstack([inputs, between(encoding, own, other, rng)])
        slots = np.minimum(
            np.arange(np.diff(knots.starts).max())[:, None], np.diff(knots.starts) - 1
        )
        errors = np.sqrt(rows.weights @ (model.leave_one_out() - rows.targets) ** 2 / len(rows))
        students = []
        for teacher, values, seen, error in zip(
            model.teachers, model.predict(knots, inputs).T, rows.targets.T, errors, strict=True
        ):
            best = teacher.processes[0]
            lines = best.polylines(model.cells(slots))
            polylines = {
                columns[j]: line[: len(encoding.axes[columns[j]].masses)]
                for j, line in zip(best.space.numbers, lines, strict=True)
            }
            # Where a teacher runs far out of the targets' range, the model is clipped anyway.
            sane = abs(values - values.clip(seen.min(), seen.max())) <= np.ptp(seen)
            lesson = Rows(inputs, values[:, None], np.ones(len(values))).take(np.flatnonzero(sane))
            tolerance = max(self.closeness * error, self.least_distance)
            students.append(
                self.student.learn(encoding, columns, polylines, lesson, tolerance, rng)
            )
        student = side_by_side(students)
        distance = student.predict(knots, rows.inputs) - model.predict(knots, rows.inputs)
        return Trained(student, NO_FOLD, distance, Stop.CONVERGED, model)


def _features(sample: Sample, columns: Sequence[int]) -> int:
    return sum(len(sample.encoding.columns.each[j].levels) or 1 for j in columns)


def _zeros(sample: Sample) -> np.ndarray:
    """Where each output has one sign, its zero. Elsewhere its mean, so that it takes no power."""
    low, high = sample.rows.targets.min(axis=0), sample.rows.targets.max(axis=0)
    zeros = sample.zeros
    below, above = np.minimum(zeros, low - LEAST_TARGET), np.maximum(zeros, high + LEAST_TARGET)
    return np.select([zeros < low + LEAST_TARGET, zeros > high - LEAST_TARGET], [below, above])


def _left_out(sample: Sample, model: Kriged, fold: int) -> np.ndarray:
    """(rows, outputs): each row's prediction from all others, with the fold's settings."""
    seen = sample.train_rows(fold)
    unseen = np.setdiff1d(np.arange(len(sample.rows)), seen)
    rows = sample.rows.take(unseen)
    each = zip(model.teachers, (rows.targets - model.zeros).T, strict=True)
    teachers = [own.conditioned(model.cells(rows.inputs), y, rows.weights) for own, y in each]
    return replace(model, teachers=teachers).leave_one_out()[np.argsort(np.r_[seen, unseen])]
