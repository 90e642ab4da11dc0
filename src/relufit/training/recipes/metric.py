"""The learned-metric kernel as a teacher, for tables whose target has fine local structure.

The networks are large enough for such a target. What they lack is the kernel's smoothness between
the rows, so a minibatch student learns the kernel's values on rows invented between neighbours.
Only the probe is the kernel itself: the race judges students, each taught without its fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from relufit.kriging.metric import NEIGHBOURS, Expert, Halves, Metric, learn_metric, local_experts
from relufit.network.member import Knots
from relufit.training.data import bases
from relufit.training.data.encoding import Axis, Rows
from relufit.training.data.folds import NO_FOLD
from relufit.training.data.invented import between
from relufit.training.likelihoods import Squared
from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained, as_mlp
from relufit.training.recipes.minibatch import MinibatchRecipe
from relufit.training.recipes.models import Mlp, Model
from relufit.training.recipes.sample import Sample
from relufit.training.solvers.result import Stop

COMMON_LEVELS = 12  # of a text column; the kernel does not tell its rarer ones apart
INVENTED_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class MetricKernel(Model):
    """`tables` hold each column's features at its slots. It was fitted to the sample's `rows`."""

    tables: dict[int, np.ndarray]
    metric: Metric
    experts: Halves | Expert
    rows: np.ndarray
    neighbours: np.ndarray

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(self.tables)

    def predict(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        return self.experts.predict(_features(self.tables, positions) @ self.metric.matrix)


@dataclass(frozen=True)
class MetricRecipe(Recipe):
    student: MinibatchRecipe
    rows: tuple[int, int] = 150, 100_000  # the least and the most
    most_features: int = 80
    # From `grows_from` rows to `most_growth` times as many, the steps grow with the rows.
    # The batch, the cell and its context grow with their square root.
    grows_from: int = 7000
    most_growth: float = 2.0
    steps: int = 40
    batch: int = 300
    cell: int = 250
    context: int = 700
    least_gain: float = 0.02  # the share of the others' squared error that the probe must remove
    invented: int = 12  # per row, at most
    runs: float = 1.0  # a student's length in the race, in runs of its own recipe
    longest: float = 12.0  # and at most afterwards
    largest_batch: int = 4  # in batches of its own recipe
    cost: float = 0.6  # of such a run, to the bag

    def probe(self, sample: Sample) -> list[Job]:
        useful, axes = sample.encoding.useful, sample.encoding.axes
        suits = (
            isinstance(sample.likelihood, Squared)
            and not sample.directions
            and all(len(sample.train_rows(k)) >= self.rows[0] for k in sample.raced_folds)
            and len(sample.rows) <= self.rows[1]
            and sum(_table(axes[j]).shape[1] for j in useful) <= self.most_features
        )
        return [Job(self, sample.raced_folds, useful, brief=True)] * suits

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        probe = standings.probes.get(self.name)
        if probe is None or self.name in standings.entries:
            return []
        rows = sample.rows.take(sample.judged_rows)
        rivals = [e.held for e in standings.entries.values() if not e.recipe.yardstick]
        rivals = rivals or [standings.leader.held]
        rivals.append(np.mean(rivals, axis=0))
        best = rivals[sample.best(rivals, sample.judged_rows)]
        roots = np.sqrt(rows.weights[:, None])
        left, step = (roots * (own - best) for own in (rows.targets, probe.held))
        share = np.clip(np.sum(left * step) / (np.sum(step**2) + 1e-30), 0, 1)
        if np.sum((left - share * step) ** 2) >= (1 - self.least_gain) * np.sum(left**2):
            return []
        return [Job(self, (k,), probe.model.columns, start=probe) for k in sample.raced_folds]

    def member_cost(self, entry: Entry) -> float:
        return self.cost

    def refit(self, sample: Sample, entry: Entry, count: int) -> list[Job]:
        """The work goes into few long runs, since a student cannot overfit."""
        members, runs = int(np.ceil(max(count, 1) / self.longest)), max(count, 2 * self.runs)
        recipe, raced = replace(self, runs=runs / members), entry.members[0]
        return [Job(recipe, (NO_FOLD,), raced.model.columns, start=raced)] * members

    def bag(
        self, sample: Sample, entry: Entry, refitted: Sequence[Trained], room: int
    ) -> list[tuple[Mlp, float]]:
        return [(as_mlp(member), 1.0) for member in refitted]

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        rng, knots = np.random.default_rng(seed), sample.encoding.knots
        if job.start and job.folds != (NO_FOLD,):
            kernels = [job.start.notes[fold] for fold in job.folds]
        else:
            metric = job.start.notes if job.start else None
            kernels = [self._kernel(sample, job.columns, k, rng, metric) for k in job.folds]
        members = []
        for fold, kernel in zip(job.folds, kernels, strict=True):
            model = kernel if job.brief else self._taught(sample, kernel, rng)
            inputs = sample.rows.inputs[sample.held_rows(fold)]
            held = model.predict(knots, inputs) if len(inputs) else sample.rows.targets[:0]
            members.append(Trained(model, fold, held, Stop.STEP_LIMIT, kernel.metric))
        if job.brief:  # one probe speaks for all folds, and keeps their kernels
            return [replace(members[0], held=np.vstack([m.held for m in members]), notes=kernels)]
        return members

    def _kernel(
        self,
        sample: Sample,
        columns: Sequence[int],
        fold: int,
        rng: np.random.Generator,
        metric: Metric | None,
    ) -> MetricKernel:
        tables = {j: _table(sample.encoding.axes[j]).astype(np.float32) for j in columns}
        rows = sample.rows.take(seen := sample.train_rows(fold))
        X, y = _features(tables, rows.inputs), rows.targets
        growth = min(max(len(rows) / self.grows_from, 1), self.most_growth)
        batch, cell, context = (
            round(n * growth**0.5) for n in (self.batch, self.cell, self.context)
        )
        metric = metric or learn_metric(X, y, rows.weights, round(self.steps * growth), batch, rng)
        noise = metric.nugget / rows.weights
        experts, neighbours = local_experts(X @ metric.matrix, y, noise, cell, context)
        return MetricKernel(tables, metric, experts, seen, seen[neighbours])

    def _taught(self, sample: Sample, kernel: MetricKernel, rng: np.random.Generator) -> Model:
        student, rows = self.student.sized(sample, len(kernel.columns)), sample.rows
        # A longer run spends most of its time on larger batches, which cost less per row.
        larger = min(round(self.runs**0.75), self.largest_batch)
        steps = round(self.runs * student.settings.steps / larger**0.7)
        settings = replace(student.settings, steps=steps, batch=student.settings.batch * larger)
        count = min(settings.steps * settings.batch // 4, max(self.invented * len(rows), 50_000))
        drawn = np.arange(count) % len(kernel.rows)
        own = kernel.rows[drawn]
        other = kernel.neighbours[drawn, rng.integers(NEIGHBOURS, size=count)]
        inputs, values = [], []
        for part in np.array_split(np.arange(count), count // INVENTED_AT_ONCE + 1):
            starts, ends = rows.inputs[own[part]], rows.inputs[other[part]]
            inputs.append(between(sample.encoding, starts, ends, rng))
            values.append(kernel.predict(sample.encoding.knots, inputs[-1]))
        lesson = replace(sample, rows=Rows(np.vstack(inputs), np.vstack(values), rows.weights[own]))
        student = replace(student, settings=settings)
        job = Job(student, (NO_FOLD,), kernel.columns)
        return student.train(lesson, job, int(rng.integers(2**31)))[0].model


def _table(axis: Axis) -> np.ndarray:
    """(slots, features). A number is half its value, with outliers drawn in, and half its rank."""
    masses = axis.masses
    if axis.places is None:
        common = np.argsort(-masses, kind="stable")[: min(np.count_nonzero(masses), COMMON_LEVELS)]
        return np.arange(len(masses))[:, None] == common
    line, ranks = bases.trend(axis), (np.cumsum(masses) - masses / 2)[:-1] / masses[:-1].sum()
    scores = np.append(ndtri(ranks.clip(0.0015, 0.9985)), 0)
    values = (line / np.sqrt(1 + (line / 3) ** 2) + scores) / 2
    return np.column_stack([values, bases.gap_indicator(axis)][: 1 + bool(masses[-1])])


def _features(tables: dict[int, np.ndarray], positions: np.ndarray) -> np.ndarray:
    parts = [bases.values_at(table, positions[:, j]) for j, table in tables.items()]
    return np.hstack(parts, dtype=np.float32)
