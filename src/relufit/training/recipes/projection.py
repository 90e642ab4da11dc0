"""Polylines on a few projections of the inputs, for single-index and projection-pursuit targets."""

from dataclasses import dataclass

import numpy as np

from relufit.training.data import bases
from relufit.training.data.encoding import Rows
from relufit.training.data.folds import NO_FOLD
from relufit.training.likelihoods import Squared
from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.sample import Sample
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import relu
from relufit.training.solvers.projection_pursuit import pursue, refined, with_kinks
from relufit.training.solvers.result import Stop


@dataclass(frozen=True)
class ProjectionRecipe(Recipe):
    least_rows: int = 300
    most_columns: int = 16
    terms: int = 4
    search_rows: int = 1500  # find the directions, on polylines of `search_kinks`
    search_kinks: int = 10
    rows: int = 30_000  # then refine them, on polylines of `kinks`
    kinks: int = 32
    steps: int = 8
    lag: float = 1.1  # how many times the leader's loss the probe may have

    def probe(self, sample: Sample) -> list[Job]:
        axes = sample.encoding.axes
        columns = tuple(j for j in sample.encoding.useful if axes[j].places is not None)
        suits = (
            isinstance(sample.likelihood, Squared)
            and sample.n_outputs == 1
            and not sample.directions
            and len(sample.rows) >= self.least_rows
            and 2 <= len(columns) <= self.most_columns
        )
        return [Job(self, (0,), columns, brief=True)] * suits

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        probe = standings.probes.get(self.name)
        if probe is None or self.name in standings.entries:
            return []
        columns = probe.model.columns
        jobs = [Job(self, (k,), columns, start=None if k else probe) for k in sample.raced_folds]
        return jobs if standings.keeps_up(sample, probe, self.lag) else []

    def refit(self, sample: Sample, entry: Entry, count: int) -> list[Job]:
        return [Job(self, (NO_FOLD,), m.model.columns, start=m) for m in entry.members[:3]]

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        encoding, members = sample.encoding, []
        trends = {j: bases.trend(encoding.axes[j])[:, None] for j in job.columns}
        for fold in job.folds:
            own = sample.rows.take(
                sample.train_rows(fold)[: self.search_rows if job.brief else self.rows]
            )
            z = np.hstack([bases.values_at(trends[j], own.inputs[:, j]) for j in job.columns])
            rows = Rows(z, own.targets.astype(float), own.weights.astype(float))
            if job.start:
                ridges = job.start.notes
            else:
                search = rows.take(slice(self.search_rows)), self.terms, self.search_kinks
                ridges = pursue(*search, self.steps, np.random.default_rng(seed))
            if not job.brief:
                ridges = refined(with_kinks(ridges, z, self.kinks), rows, self.steps)
            matrices = mlp.with_spare_columns(ridges.matrices())
            model = Mlp(bases.lookup_from(encoding, trends), matrices, relu)
            held = model.predict(encoding.knots, sample.rows.inputs[sample.held_rows(fold)])
            members.append(Trained(model, fold, held, Stop.CONVERGED, ridges))
        return members
