"""The leading minibatch recipe again, with a log link, for a skewed target that is never negative.

Effects on such a target often multiply, and its noise grows with its level. The members learn the
logarithm of the *mean*, by quasi-Poisson likelihood, so nothing needs correcting on the way back.
The race judges them like any other, by their predictions of the target itself.
"""

from dataclasses import dataclass, replace

import numpy as np

from relufit.training.likelihoods import Squared
from relufit.training.likelihoods.poisson import Poisson
from relufit.training.recipes.base import Job, Recipe, Standings, Trained, as_mlp, best_entry
from relufit.training.recipes.minibatch import MinibatchRecipe
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True)
class LogLinkRecipe(Recipe):
    least_skewness: float = 1.0

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        raise NotImplementedError("its jobs belong to the variant that `advance` makes")

    def probe(self, sample: Sample) -> list[Job]:
        return []

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        rows, entries = sample.rows, standings.entries
        rivals = [entry for entry in entries.values() if type(entry.recipe) is MinibatchRecipe]
        amounts = (sample.zeros < 0) & (rows.targets.min(axis=0) >= sample.zeros * (1 + 1e-5))
        suits = amounts.all() and isinstance(sample.likelihood, Squared) and not sample.reduced
        if not (suits and rivals) or self.name in entries:
            return []
        if np.average(rows.targets**3, 0, rows.weights).mean() < self.least_skewness:
            return []
        best = best_entry(sample, rivals)
        recipe = replace(_Linked(**vars(best.recipe)), name=self.name)
        columns = {j for member in best.members for j in member.model.columns}
        return [Job(recipe, sample.raced_folds, tuple(sorted(columns)))]


@dataclass(frozen=True)
class _Linked(MinibatchRecipe):
    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        zero = -sample.scaling.centre / sample.scaling.scale
        over_mean = np.maximum(1 - sample.rows.targets / zero, 0).astype(np.float32)
        rows = replace(sample.rows, targets=over_mean)
        members = super().train(replace(sample, rows=rows, likelihood=Poisson()), job, seed)
        models = [replace(as_mlp(member), zero=zero) for member in members]
        return [
            replace(member, model=model, held=model.linked(member.held))
            for member, model in zip(members, models, strict=True)
        ]
