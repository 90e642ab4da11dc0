"""Carrying out runs through joblib, and keeping each one's result so that a study can resume.

A result is filed under a hash of everything that made it: the run's settings and the versions of
the libraries. So a run is found again exactly when it would be repeated, whichever study asks.
"""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
import scipy
import sklearn
from joblib import delayed, parallel_config

from relufit import __version__
from relufit._util.atomic import replacing
from relufit._util.parallel import run_tasks
from relufit._util.threads import one_thread

Progress = Callable[[int, int], None]
Record = dict[str, Any]


class Run(Protocol):
    """A dataclass whose fields decide what `measure` returns."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def measure(self) -> dict[str, float]: ...


def carry_out(
    runs: Sequence[Run], folder: Path | None, jobs: int | None, fresh: bool, progress: Progress
) -> pd.DataFrame:
    """A row per run, in order. Only this process uses `folder`, so workers need not share it."""
    paths = [folder / _file_name(run) for run in runs] if folder else []
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    if fresh:  # all at the start, or stopping and resuming would mix old runs with new
        for path in paths:
            path.unlink(missing_ok=True)
    records = {k: record for k, path in enumerate(paths) if (record := _kept(path))}
    progress(len(records), len(runs))
    if tasks := [delayed(_measure)(k, run) for k, run in enumerate(runs) if k not in records]:
        for k, record in run_tasks(tasks, jobs, ordered=False):
            if folder:
                with replacing(paths[k]) as file:
                    file.write(json.dumps(record).encode())
            records[k] = record
            progress(len(records), len(runs))
    return pd.DataFrame([records[k] for k in range(len(runs))])


def _measure(k: int, run: Run) -> tuple[int, Record]:
    # Dask would send an estimator's inner jobs back to the cluster even with n_jobs=1.
    with parallel_config(backend="sequential"), one_thread():
        start = time.thread_time()
        try:
            found = run.measure()
        except ValueError as error:
            which = ", ".join(f"{name} {value}" for name, value in asdict(run).items())
            raise ValueError(f"The run with {which} failed. {error}") from error
        return k, asdict(run) | found | {"cpu_seconds": round(time.thread_time() - start, 3)}


def _file_name(run: Run) -> str:
    versions = [__version__, *(library.__version__ for library in (np, scipy, sklearn))]
    return hashlib.sha256(json.dumps([asdict(run), versions]).encode()).hexdigest()[:24] + ".json"


def _kept(path: Path) -> Record | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a damaged file costs only its own run
        return None
