"""Running recipes through joblib. The jobs never depend on the workers, so neither does the fit."""

import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from joblib import delayed
from joblib.parallel import get_active_backend

from relufit._util.parallel import run_tasks
from relufit._util.threads import one_thread
from relufit.training.backends import backend_for
from relufit.training.recipes.base import Job, Trained
from relufit.training.recipes.sample import Sample

Progress = Callable[[float], None]


def _train(shared: Any, job: Job, seed: int) -> list[Trained]:
    # A cluster that is down to one thread runs tasks in the caller, where a handle stays a handle.
    sample = shared if isinstance(shared, Sample) else shared.result()
    with one_thread(), backend_for(sample.device).full_precision():
        return job.recipe.train(sample, job, seed)


def _same(sample: Sample) -> Sample:
    return sample


def _shared(sample: Sample) -> Any:
    """What a task carries for the sample: itself, or on a Dask cluster a handle to one copy.

    The handle is a task's result, not scattered data, so it outlives the worker that holds it.
    """
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return sample
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_same, sample, pure=False)


def default_workers(worthwhile: bool) -> int:
    """What the caller's `parallel_config` says; else all cores, unless this is a worker itself."""
    backend, configured = get_active_backend()
    return configured or (-1 if worthwhile and not backend.nesting_level else 1)


class Runner:
    """Gives each job its own seed, and reports the share of the fit that is done."""

    def __init__(self, seed: int, n_jobs: int, progress: Progress) -> None:
        self.n_jobs, self.progress, self.shared = n_jobs, progress, cache(_shared)
        self.seed, self.done = seed, 0.0
        self.runs: Counter[tuple[str, tuple[int, ...]]] = Counter()

    def _seed(self, job: Job) -> int:
        """From what the job is, so that adding or removing a recipe leaves the others alone."""
        key = job.recipe.name, job.folds
        self.runs[key] += 1
        return self.seed << 32 | zlib.crc32(repr((key, self.runs[key])).encode())

    def run(self, sample: Sample, jobs: Sequence[Job], share: float) -> list[list[Trained]]:
        """Each job's members. The jobs stand for this share of the work that is left."""
        until = self.done + share * (1 - self.done) * bool(jobs)
        tasks = [delayed(_train)(self.shared(sample), job, self._seed(job)) for job in jobs]
        results = []
        for members in run_tasks(tasks, self.n_jobs):
            results.append(members)
            self.progress(self.done + (until - self.done) * len(results) / len(jobs))
        self.done = until
        return results
