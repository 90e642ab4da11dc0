"""Why a solver stopped, and where."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

import numpy as np

Weights = TypeVar("Weights")


class Stop(StrEnum):
    SOLVED = "solved directly"
    STEP_LIMIT = "reached its step limit"
    CONVERGED = "no step lowered the loss"
    HELD_OUT = "the held-out loss stopped falling"


@dataclass(frozen=True, eq=False)
class Result(Generic[Weights]):
    """The weights at each checkpoint of a run, in order."""

    checkpoints: list[Weights]
    stop: Stop


def one_standard_error_rule(row_losses: np.ndarray, errors: float) -> int:
    """The last checkpoint within so many standard errors of the best, from (checkpoints, rows).

    Held-out rows are few and their losses heavy-tailed, so the best one alone is often an
    accident; and a bag averages away some of its members' overfitting.
    """
    losses = row_losses.mean(axis=1)
    excess = row_losses - row_losses[losses.argmin()]
    allowed = np.minimum(errors * excess.std(axis=1) / np.sqrt(excess.shape[1]), losses.min())
    return int(np.flatnonzero(excess.mean(axis=1) <= allowed)[-1])
