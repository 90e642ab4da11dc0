"""Test functions and experiments on rates of convergence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relufit.study.studies import StudyResult, run_study

__all__ = ["StudyResult", "run_study"]


def __getattr__(name: str) -> Any:
    """The studies load on first use, so that the test functions need nothing but NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'relufit.study' has no attribute {name!r}")
    return getattr(import_module("relufit.study.studies"), name)
