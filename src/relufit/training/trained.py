"""What a fit works on, and the members that it produces."""

from dataclasses import dataclass, field

import numpy as np

from relufit.network.member import Knots, Member
from relufit.training import perceptron
from relufit.training.activations import Activation
from relufit.training.encoding import Encoding, Rows
from relufit.training.evidence import State
from relufit.training.losses import Loss

NO_FOLD = -1  # of a member that holds no row out
NEVER_HELD = -2  # of a row that every member trains on


@dataclass(frozen=True, eq=False)
class Sample:
    """Encoded rows with each one's fold. `directions` maps a monotone column to +1 or -1."""

    encoding: Encoding
    rows: Rows
    folds: np.ndarray
    loss: Loss = field(default_factory=Loss)
    directions: dict[int, int] = field(default_factory=dict)
    device: str = "cpu"

    def held_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.folds == fold)

    def train_rows(self, fold: int) -> np.ndarray:
        """In the rows' order, which is as good as random: any head is a fair subsample."""
        return np.flatnonzero(self.folds != fold)

    def row_losses(self, predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(candidates, rows) weighted losses, from predictions (candidates, rows, outputs)."""
        errors = np.nan_to_num(predictions.astype(float), nan=1e9) - self.rows.targets[rows]
        return self.loss.compare(errors) * self.rows.weights[rows]


@dataclass(frozen=True, eq=False)
class Trained:
    """A member on standardised targets, with `activation` where its layers say ReLU.

    `held` is its prediction on its fold. `progress` is the share of a minibatch run at which it
    was stopped, and `still_learning` says that the run's second half clearly helped.
    `state` lets a Gauss-Newton fit go on, and `coverage` is the share of the rows
    that it could afford.
    """

    member: Member
    activation: Activation
    fold: int
    held: np.ndarray
    progress: float = 1.0
    state: State | None = None
    coverage: float = 1.0
    still_learning: bool = False

    @property
    def columns(self) -> tuple[int, ...]:
        assert self.member.lookup is not None
        return tuple(self.member.lookup.columns.tolist())

    def channels(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        assert self.member.lookup is not None
        whole = positions.astype(np.intp)
        return self.member.lookup(whole + knots.starts[:-1], positions - whole)

    def predict(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        matrices = perceptron.from_layers(self.member.layers)
        return perceptron.forward(np, matrices, self.channels(knots, positions), self.activation)[0]


def latest_good(row_losses: np.ndarray, doubt: float) -> int:
    """The last checkpoint within `doubt` standard errors of the best, from (checkpoints, rows).

    Held-out rows are few and their losses heavy-tailed, so the best one alone is often an
    accident; and a bag averages away some of its members' overfitting.
    """
    losses = row_losses.mean(axis=1)
    excess = row_losses - row_losses[losses.argmin()]
    allowed = np.minimum(doubt * excess.std(axis=1) / np.sqrt(excess.shape[1]), losses.min())
    return int(np.flatnonzero(excess.mean(axis=1) <= allowed)[-1])


def assign_folds(n_rows: int, count: int, groups: np.ndarray | None) -> np.ndarray:
    """Folds of about equal size, with a group's rows together. Rows come in a random order."""
    if groups is None:
        return np.arange(n_rows) % count
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)
    folds = np.empty(len(order), int)
    if len(order) <= count:
        folds[order] = np.arange(len(order))
    else:
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        folds[order] = np.unique((middles * count / n_rows).astype(int), return_inverse=True)[1]
    # Holding out a group that is most of the table would leave too little to learn from.
    shares = np.bincount(folds, sizes) / n_rows
    if shares.max() > 0.6:
        largest = shares.argmax()
        folds = np.where(folds == largest, NEVER_HELD, folds - (folds > largest))
    return folds[group]
