"""Test functions and experiments on rates of convergence."""

from relufit.study.entry import StudyResult, run_study

__all__ = ["StudyResult", "run_study"]
