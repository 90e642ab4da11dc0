"""The weights, penalties and noise level of a Gauss-Newton fit, and their update from the evidence.

There is one prior variance per input channel, one per channel's features and one per later layer.
Re-estimating them as the fit goes (MacKay, 1992) switches idle inputs off.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from relufit.training.solvers.gauss_newton.channels import Design

LEAST_NOISE = 1e-10  # as a variance, for targets of variance 1


@dataclass(frozen=True, eq=False)
class State:
    """`blocks` are the features' coefficients (count, 1), then each layer's (n_in + 1, n_out).

    `variances` has one prior variance per row of the blocks, and `noise` one per output.
    """

    blocks: Sequence[np.ndarray]
    variances: np.ndarray
    noise: np.ndarray
    damping: float = 3.0
    steps: int = 0
    precise: bool = False  # whether float32 has stopped being enough


def random_state(
    design: Design, hidden: Sequence[int], noise: np.ndarray, rng: np.random.Generator
) -> State:
    # A channel with no fixed part starts off zero, or nothing would tell it from its twin.
    bare = np.count_nonzero(design.fixed, axis=0)[design.owners] == 0
    blocks = [(0.1 * bare * rng.standard_normal(len(bare)))[:, None]]
    for depth, (n_in, n_out) in enumerate(pairwise([design.fixed.shape[1], *hidden, len(noise)])):
        spread = np.append(np.full(n_in, (0.7 if depth else 0.5) / np.sqrt(n_in)), 0.3)
        blocks.append(spread[:, None] * rng.standard_normal((n_in + 1, n_out)))
    layers = (np.append(np.full(len(W) - 1, 1 / (len(W) - 1)), 1.0) for W in blocks[1:])
    return State(blocks, np.concatenate([np.full(len(bare), 0.03), *layers]), noise)


@dataclass(frozen=True)
class Evidence:
    """No variance changes by over `largest_change` at once.

    MacKay's noise estimate divides by the share of free rows once. A network picks its own
    features, so that is too hopeful, and the share is raised to `free_rows_power`.
    """

    largest_change: float = 3.0
    free_rows_power: float = 2.5

    def penalties(self, state: State, determined: np.ndarray, owners: np.ndarray) -> State:
        """Each group's variance becomes its summed squares over its count of determined weights."""
        channels = len(state.blocks[1]) - 1
        groups = [1 + owners, 1 + channels + np.arange(channels), np.zeros(1, int)]
        for depth, block in enumerate(state.blocks[2:]):
            groups += [np.full(len(block) - 1, 1 + 2 * channels + depth), np.zeros(1, int)]
        group = np.concatenate(groups)  # group 0 holds the biases, whose variance stays
        squares = np.concatenate([(block**2).sum(axis=1) for block in state.blocks])
        wanted = (np.bincount(group, squares) + 1e-12) / (np.bincount(group, determined) + 1e-6)
        wanted = self._towards(state.variances, np.where(group > 0, wanted[group], state.variances))
        return replace(state, variances=np.maximum(wanted, 1e-12))

    def noise(self, state: State, determined: np.ndarray, errors: np.ndarray) -> State:
        """From the weighted errors, and the share of the rows that the weights leave free."""
        free_share = max(1 - determined.sum() / errors.size, 1 / errors.size)
        noise = np.mean(errors**2, axis=0) / free_share**self.free_rows_power
        return replace(state, noise=np.maximum(self._towards(state.noise, noise), LEAST_NOISE))

    def _towards(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.clip(new, old / self.largest_change, old * self.largest_change)
