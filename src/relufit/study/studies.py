"""`run_study`: one of the four studies, from its settings to its tables and figures."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from relufit.study import approximation, benchmark, dimension, rates
from relufit.study.resumable_runs import Progress, carry_out
from relufit.study.settings import check_choice, settle

# Each has the settings FULL and QUICK, and the functions plan, summarise, report and draw.
STUDIES = {
    "approximation": approximation,
    "rates": rates,
    "dimension": dimension,
    "benchmark": benchmark,
}


@dataclass(frozen=True, eq=False)
class StudyResult:
    """`runs` has a row per run, with its settings and what it measured. All else follows."""

    name: str
    runs: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        return STUDIES[self.name].summarise(self.runs)

    def report(self) -> str:
        return STUDIES[self.name].report(self.summary())

    def figures(self) -> dict[str, Figure]:
        return STUDIES[self.name].draw(self.runs)


def run_study(
    name: str,
    folder: str | os.PathLike[str] | None = None,
    *,
    quick: bool = False,
    fresh: bool = False,
    n_jobs: int | None = None,
    progress: Progress = lambda done, total: None,
    **settings: Any,
) -> StudyResult:
    """Run "approximation", "rates", "dimension" or "benchmark".

    folder: each finished run is kept in its subfolder `runs`, and is not made again unless `fresh`.
    quick: start from the settings that end within about two minutes.
    n_jobs: as in joblib, whose active backend does the runs. The results do not depend on it.
    progress: is told how many runs are done, and how many there are.
    settings: a value or a list in place of the study's own. Approximation has layout, d, p and M;
        the others have function, method, n, noise, repeats, starts and seed, and dimension also d.

    >>> result = run_study("approximation", layout="wide", d=1, p=2, M=[2, 4, 8], n_jobs=1)
    >>> result.runs["M"].tolist()  # a frame with one row per run
    [2, 4, 8]
    """
    check_choice("study", name, STUDIES)
    if n_jobs == 0:
        raise ValueError("The number of jobs cannot be 0. Give 1 or more, or -1 for all cores.")
    study = STUDIES[name]
    runs = study.plan(settle(name, study.QUICK if quick else study.FULL, settings))
    kept = None if folder is None else Path(folder, "runs")
    return StudyResult(name, carry_out(runs, kept, n_jobs, fresh, progress))
