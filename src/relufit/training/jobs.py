"""Running recipes through joblib. The jobs never depend on the workers, so neither does the fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from relufit.training.trained import Sample, Trained

Progress = Callable[[float], None]


class Recipe(Protocol):
    @property
    def name(self) -> str: ...

    def train(
        self, sample: Sample, folds: Sequence[int], columns: Sequence[int], seed: int
    ) -> list[Trained]:
        """One member per fold, each trained without that fold's rows."""


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    folds: tuple[int, ...]
    columns: tuple[int, ...]


@cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _train(sample: Sample, job: Job, seed: int) -> list[Trained]:
    # One BLAS thread each: the matrices are small, and rounding must not depend on the cores.
    with thread_pools().limit(limits=1):
        return job.recipe.train(sample, job.folds, job.columns, seed)


class Runner:
    """Gives each job its own seed, and reports the share of the fit that is done."""

    def __init__(self, sample: Sample, seed: int, n_jobs: int, progress: Progress) -> None:
        self.sample, self.n_jobs, self.progress = sample, n_jobs, progress
        self.next_seed, self.done = seed << 16, 0.0

    def run(self, jobs: Sequence[Job], until: float) -> list[list[Trained]]:
        """Each job's members. Progress has reached `until` at the end."""
        tasks = [
            delayed(_train)(self.sample, job, self.next_seed + k) for k, job in enumerate(jobs)
        ]
        parallel = Parallel(self.n_jobs, batch_size=1, pre_dispatch="all", return_as="generator")
        results = []
        for members in parallel(tasks):
            results.append(members)
            self.progress(self.done + (until - self.done) * len(results) / len(jobs))
        self.next_seed, self.done = self.next_seed + len(jobs), until
        return results
