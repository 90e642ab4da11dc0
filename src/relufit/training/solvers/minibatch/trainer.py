"""The minibatch solver: SOAP on several members at once, each drawing from its own rows.

It minimises the weighted mean of a likelihood's loss. The learning rate warms up, holds, and then
falls linearly. Weight decay is decoupled, L1 penalties are proximal steps, and the result is a
running average of the weights.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from relufit.training.backends import Array, Backend
from relufit.training.data.encoding import Rows
from relufit.training.likelihoods import Likelihood, Squared
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import Activation, relu
from relufit.training.solvers.minibatch.soap import Soap, schedule_factor, towards_zero
from relufit.training.solvers.result import Result, Stop

WARM_UP = 20  # steps
SLOW_EVERY = 4  # steps between updates of the covariances and of the running average
EARLY_REFRESHES = (1, 5, 13)
AVERAGED_SHARE = 0.04  # of all steps: the memory of the running average
PREDICT_ROWS = 512


class Front(Protocol):
    """The stage before the dense layers; see `Embedding`."""

    def forward(self, parameters: Sequence[Array], inputs: Array, /) -> Array: ...

    def backward(self, gradient: Array, out: Sequence[Array], /) -> None: ...

    def sparsify(self, parameters: Sequence[Array], rate: Array, /) -> None: ...


class NoFront:
    """For a network that reads its inputs as they are."""

    def forward(self, parameters: Sequence[Array], inputs: Array) -> Array:
        return inputs

    def backward(self, gradient: Array, out: Sequence[Array]) -> None:
        """There is nothing to learn."""

    def sparsify(self, parameters: Sequence[Array], rate: Array) -> None:
        """There is nothing to thin out."""


@dataclass(frozen=True)
class Settings:
    """`jitter` is noise on the first layer's inputs, and `refresh` the steps between eigenbases.

    `sparsity` pulls the first layer's weights to zero, in units of the learning rate. For the first
    `trusting_steps`, no target is dropped as wild.
    """

    steps: int = 0
    batch: int = 0
    rate: float = 0.02
    decay: float = 0.05
    activation: Activation = relu
    likelihood: Likelihood = field(default_factory=Squared)
    jitter: float = 0.0
    refresh: int = 30
    sparsity: float = 0.0
    trusting_steps: int = 100


@dataclass(frozen=True, eq=False)
class Parameters:
    """One member's dense matrices (see `mlp`) and its front's arrays."""

    matrices: Sequence[np.ndarray]
    front: Sequence[np.ndarray] = ()

    @property
    def arrays(self) -> list[np.ndarray]:
        return [*self.matrices, *self.front]


class Trainer:
    """Trains one member per start. `limits` are the least and greatest values of the parameters."""

    def __init__(
        self,
        backend: Backend,
        rows: Rows,
        front: Front,
        starts: Sequence[Parameters],
        settings: Settings,
        rng: np.random.Generator,
        limits: tuple[Parameters, Parameters] | None = None,
    ) -> None:
        self.backend, self.front, self.settings, self.rng = backend, front, settings, rng
        self.depth, members = len(starts[0].matrices), len(starts)
        stacked = _stacked(starts, rows.inputs.dtype)
        self.soap = Soap(backend, stacked[: self.depth], stacked[self.depth :])
        self.parameters = self.soap.split(self.soap.weights)
        self.inputs, self.targets = backend.array(rows.inputs), backend.array(rows.targets)
        self.weights = backend.array(rows.weights[:, None] / settings.batch)
        self.limits = [
            backend.array(np.concatenate(_stacked([limit] * members, np.float32), axis=None))
            for limit in limits or ()
        ]
        # A step reads only these arrays, which are refilled in place, so that a GPU can replay it.
        self.batch = backend.array(np.zeros((members, settings.batch), np.int64))
        self.scheduled = backend.array(np.ones(5, np.float32))
        width = starts[0].matrices[0].shape[0] - 1
        shape = (members, settings.batch, width) if settings.jitter else (0,)
        self.noise = backend.array(np.zeros(shape, np.float32))

    def solve(
        self,
        train_rows: Sequence[np.ndarray],
        stops: Sequence[int],
        overfits: Callable[[Array], bool] = lambda weights: False,
    ) -> Result[Array]:
        """`run`, until the last stop or until `overfits` says so of a checkpoint."""
        checkpoints = []
        for weights in self.run(train_rows, stops):
            checkpoints.append(weights)
            if overfits(weights):
                return Result(checkpoints, Stop.HELD_OUT)
        return Result(checkpoints, Stop.STEP_LIMIT)

    def run(self, train_rows: Sequence[np.ndarray], stops: Sequence[int]) -> Iterator[Array]:
        """The averaged weights, flat, after each of these steps (multiples of SLOW_EVERY)."""
        backend, settings, size = self.backend, self.settings, self.noise.reshape(-1).shape[0]
        schedule = backend.array(_schedule(settings))
        # Drawing fresh noise would cost as much as the step, so windows of one draw are reused.
        noises = backend.array(settings.jitter * self.rng.standard_normal(3 * size, np.float32))
        windows = self.rng.integers(2 * size + 1, size=settings.steps + 1).tolist()
        slow_step, quick_step = (backend.replayable(f) for f in (self._slow_step, self._quick_step))
        batches = _batches(backend, train_rows, settings.batch, self.rng)
        for step in range(1, max(stops) + 1):
            self.batch[...], self.scheduled[...] = next(batches), schedule[step - 1]
            if size:
                self.noise[...] = noises[windows[step] :][:size].reshape(self.noise.shape)
            if step % SLOW_EVERY == 0 or step <= max(EARLY_REFRESHES):
                slow_step()
            else:
                quick_step()
            if step % settings.refresh == 0 or step in EARLY_REFRESHES:
                self.soap.refresh()
            if step in stops:
                yield self.soap.average + 0

    def find_gradient(self) -> None:
        """Of the mean weighted loss on the current batch, into the optimiser."""
        xp, depth, out = self.backend.xp, self.depth, self.soap.gradients
        matrices, batch = self.parameters[:depth], self.batch
        h = self.front.forward(self.parameters[depth:], self.backend.rows(self.inputs, batch))
        if self.settings.jitter:
            h += self.noise
        raw, seen, slopes = mlp.forward(xp, matrices, h, self.settings.activation)
        likelihood, targets = self.settings.likelihood, self.backend.rows(self.targets, batch)
        pull = likelihood.gradient(xp, raw, targets)
        if likelihood.drops_wild_targets:
            pull *= likelihood.kept(xp, raw, targets) | (self.scheduled[4] > 0)
        pull *= self.backend.rows(self.weights, batch)
        at_inputs, *behind = mlp.backward(xp, matrices, slopes, pull)
        for layer_input, gradient, room in zip(seen, behind, out, strict=False):
            xp.matmul(layer_input.mT, gradient, out=room)
        self.front.backward(at_inputs, out[depth:])

    def _quick_step(self) -> None:
        self.find_gradient()
        self._move()

    def _slow_step(self) -> None:
        self.find_gradient()
        self.soap.observe()
        self._move()
        self.front.sparsify(self.parameters[self.depth :], self.scheduled[3])
        if self.settings.sparsity:
            pull = self.scheduled[3] * self.settings.sparsity
            towards_zero(self.backend.xp, self.parameters[0][:, :-1], pull)
        self.soap.track(self.scheduled[2])

    def _move(self) -> None:
        self.soap.step(rate=self.scheduled[0], shrink=self.scheduled[1])
        if self.limits:
            xp, weights = self.backend.xp, self.soap.weights
            xp.minimum(
                xp.maximum(weights, self.limits[0], out=weights), self.limits[1], out=weights
            )

    def predict(self, flat: Array, rows: np.ndarray) -> np.ndarray:
        """(members, n, outputs), each member on its own n of the rows."""
        backend, parameters, parts = self.backend, self.soap.split(flat), []
        for start in range(0, rows.shape[1], PREDICT_ROWS):
            inputs = backend.rows(self.inputs, backend.array(rows[:, start : start + PREDICT_ROWS]))
            h = self.front.forward(parameters[self.depth :], inputs)
            matrices = parameters[: self.depth]
            parts.append(mlp.forward(backend.xp, matrices, h, self.settings.activation)[0])
        return backend.numpy(backend.xp.concat(parts, axis=1))

    def members(self, flat: Array) -> list[Parameters]:
        arrays = [self.backend.numpy(part) for part in self.soap.split(flat)]
        return [
            Parameters(own[: self.depth], own[self.depth :]) for own in zip(*arrays, strict=True)
        ]


def stop_at(share: float, steps: int) -> int:
    """The step nearest this share of the run at which the running average is up to date."""
    return SLOW_EVERY * int(np.clip(round(share * steps / SLOW_EVERY), 1, steps // SLOW_EVERY))


def _stacked(members: Sequence[Parameters], dtype: np.typing.DTypeLike) -> list[np.ndarray]:
    return [np.array(part, dtype) for part in zip(*(m.arrays for m in members), strict=True)]


def _schedule(settings: Settings) -> np.ndarray:
    """(steps, 5): SOAP's rate, the decay's factor, the running average's share, the rate per slow
    step, and 1 for as long as every target is trusted."""
    step = np.arange(1, settings.steps + 1)
    rate = settings.rate * np.minimum(step / WARM_UP, 1.2 * (1 - step / settings.steps) + 0.002)
    rate = np.minimum(rate, settings.rate)
    share = np.maximum(2 * SLOW_EVERY / step, SLOW_EVERY / (AVERAGED_SHARE * settings.steps))
    trusting = step <= settings.trusting_steps
    columns = [rate * schedule_factor(step), 1 - rate * settings.decay, np.minimum(share, 1)]
    return np.column_stack([*columns, SLOW_EVERY * rate, trusting]).astype(np.float32)


def _batches(
    backend: Backend, train_rows: Sequence[np.ndarray], batch: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Endless (members, batch) row numbers. Each member passes through its rows shuffled."""
    steps = max(max(map(len, train_rows)) // batch, 64)
    waiting = [rows[:0] for rows in train_rows]
    while True:
        for member, rows in enumerate(train_rows):
            passes = -((len(waiting[member]) - steps * batch) // len(rows))
            shuffled = rng.permuted(np.tile(rows, (max(passes, 0), 1)), axis=1)
            waiting[member] = np.concatenate([waiting[member], shuffled.ravel()])
        drawn = np.stack([rows[: steps * batch].reshape(steps, batch) for rows in waiting], axis=1)
        waiting = [rows[steps * batch :] for rows in waiting]
        yield from backend.array(drawn)
