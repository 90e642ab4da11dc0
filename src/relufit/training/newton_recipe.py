"""Members trained by the Gauss-Newton solver, for small samples and low noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from relufit.network.member import Layer, Member
from relufit.training import features, gauss_newton
from relufit.training.backends import Backend, backend_for
from relufit.training.evidence import State, random_state
from relufit.training.trained import NO_FOLD, Sample, Trained, latest_good

MOST_FEATURES = 400  # on numbers; more columns get fewer pieces each
PATIENCE = 6  # steps
DOUBT = 1.5  # standard errors; the evidence is a better judge than a few held-out rows


@dataclass(frozen=True)
class NewtonRecipe:
    """At most `steps` steps of about `work` operations, from `start` if there is one."""

    name: str
    hidden: tuple[int, ...]
    pieces: int
    steps: int
    work: float
    settings: gauss_newton.Settings
    start: State | None = None
    first_noise: float = 0.05

    def train(
        self, sample: Sample, folds: Sequence[int], columns: Sequence[int], seed: int
    ) -> list[Trained]:
        rng = np.random.default_rng(seed)
        pieces = min(self.pieces, MOST_FEATURES // len(columns))
        channels = features.channels_for(sample.encoding, columns, pieces)
        return [self._train_one(sample, fold, channels, rng) for fold in folds]

    def _train_one(
        self,
        sample: Sample,
        fold: int,
        channels: Sequence[features.Channel],
        rng: np.random.Generator,
    ) -> Trained:
        available, outputs = sample.train_rows(fold), sample.rows.targets.shape[1]
        rows = sample.rows.take(available[: self._affordable_rows(channels, outputs)])
        design = features.design_on(channels, rows.inputs)
        settings = replace(self.settings, loss=sample.loss)
        state = self.start or random_state(
            design, self.hidden, np.full(outputs, self.first_noise), rng
        )
        backend = backend_for(sample.device)
        steps = gauss_newton.iterate(backend, design, rows.targets, rows.weights, settings, state)
        held = sample.held_rows(fold)
        held_design = features.design_on(channels, sample.rows.inputs[held])
        model = gauss_newton.Model(Backend(), held_design, settings.activation)
        states, history = [state], [model.forward(state.blocks).outputs]
        for state in islice(steps, self.steps):
            states.append(state)
            history.append(model.forward(state.blocks).outputs)
            if fold != NO_FOLD and _stalled(states, sample.row_losses(np.array(history), held)):
                break
        if fold != NO_FOLD:
            at = latest_good(sample.row_losses(np.array(history), held), DOUBT)
            state, history = states[at], history[: at + 1]
        member, coverage = _to_member(sample, channels, state), len(rows) / len(available)
        return Trained(member, settings.activation, fold, history[-1], 1.0, state, coverage)

    def _affordable_rows(self, channels: Sequence[features.Channel], outputs: int) -> int:
        """The most rows on which a step costs `work`, in whichever form is cheaper."""
        count = sum(channel.features.shape[1] for channel in channels)
        sizes = [len(channels), *self.hidden, outputs]
        weights = count + sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
        rows = np.arange(50, 4000, 10)
        by_rows = rows[rows**2 * (1.5 * rows + 2 * count) <= self.work].max(initial=50)
        return int(max(by_rows, self.work / weights**2 - weights)) // outputs


def _stalled(states: Sequence[State], row_losses: np.ndarray) -> bool:
    """Whether neither the held-out loss nor the noise estimate has fallen lately."""
    if len(states) <= 2 * PATIENCE:
        return False
    losses = row_losses.mean(axis=1)
    held_fell = losses[-PATIENCE:].min() < 0.97 * losses[:-PATIENCE].min()
    noise_fell = (states[-1].noise < 0.8 * states[-1 - PATIENCE].noise).any()
    return not (held_fell or noise_fell)


def _to_member(sample: Sample, channels: Sequence[features.Channel], state: State) -> Member:
    lookup, places = features.to_lookup(sample.encoding, channels, state.blocks[0][:, 0])
    first, *later = gauss_newton.to_layers(state)
    weights = np.zeros((len(lookup.columns) * lookup.values.shape[1], len(first.bias)))
    weights[places] = first.weights
    return Member((Layer(weights, first.bias), *later), lookup)
