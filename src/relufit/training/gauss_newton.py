"""The Gauss-Newton solver: Levenberg-Marquardt on all weights, under `evidence`'s penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from relufit.network.member import Layer
from relufit.training import perceptron
from relufit.training.activations import Activation
from relufit.training.backends import Array, Backend
from relufit.training.evidence import State, reestimated
from relufit.training.features import Design
from relufit.training.jacobian import Jacobian, System
from relufit.training.losses import FAR, Loss

TUNE_EVERY = 2  # steps
CORRECTIONS = 3  # of one step, for the curvature along it; each reuses the step's factorisation
TRIES = 10
TRUSTING_STEPS = 8
DAMPING_FACTOR = 3.0


@dataclass(frozen=True)
class Settings:
    """`cap` limits the later layers' gain. Without `tune`, the penalties stay as they are."""

    activation: Activation = "silu"
    loss: Loss = field(default_factory=Loss)
    cap: float = 3000.0
    tune: bool = True


class Pass(NamedTuple):
    """A forward pass: its outputs, and what the Jacobian is made from."""

    outputs: np.ndarray
    matrices: list[Array]
    seen: list[Array]
    slopes: list[Array]


class Model:
    """A network's design on the backend, in one precision."""

    def __init__(
        self, backend: Backend, design: Design, activation: Activation, precise: bool = True
    ) -> None:
        self.backend, self.activation = backend, activation
        self.dtype = np.float64 if precise else np.float32
        self.fixed, self.features = self.put(design.fixed), self.put(design.features)
        self.owners = backend.array(design.owners)
        self.ownership = self.put(design.owners[:, None] == np.arange(design.fixed.shape[1]))

    def put(self, values: np.ndarray) -> Array:
        return self.backend.array(np.asarray(values, self.dtype))

    def forward(self, blocks: Sequence[np.ndarray]) -> Pass:
        coefficients, *layers = blocks
        matrices = [self.put(matrix) for matrix in perceptron.with_spare_columns(layers)]
        inputs = self.fixed + self.features @ (self.ownership * self.put(coefficients))
        outputs, *trace = perceptron.forward(self.backend.xp, matrices, inputs, self.activation)
        return Pass(self.backend.numpy(outputs), matrices, *trace)

    def jacobian(self, at: Pass, row_scales: np.ndarray, deviations: np.ndarray) -> Jacobian:
        """Its rows are all rows for output 0, then for output 1, and so on."""
        xp, (rows, outputs) = self.backend.xp, row_scales.shape
        seeds = self.put(row_scales.T[:, :, None] * np.eye(outputs)[:, None])
        at_inputs, *hidden, last = perceptron.backward(xp, at.matrices, at.slopes, seeds)
        at_features = at_inputs[..., self.owners] * self.features
        inputs = [at_features, *(xp.broadcast_to(h, (outputs, *h.shape)) for h in at.seen)]
        behind = [xp.ones_like(last[..., :1]), *(G[..., :-1] for G in hidden), last]
        ends = np.cumsum([H.shape[-1] for H in inputs])
        blocks = [
            ((H * self.put(own)).reshape(outputs * rows, len(own)), G.reshape(outputs * rows, -1))
            for H, G, own in zip(inputs, behind, np.split(deviations, ends[:-1]), strict=True)
        ]
        return Jacobian(xp, blocks)


class _Trial(NamedTuple):
    cost: float
    blocks: Sequence[np.ndarray]
    at: Pass
    residuals: np.ndarray


class _Step:
    """The penalised least-squares problem, linearised at one state."""

    def __init__(
        self, model: Model, state: State, at: Pass, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        self.model, self.targets = model, targets
        self.scales = np.sqrt(weights / state.noise)
        deviations = np.sqrt(state.variances)
        self.system = System(model.backend, model.jacobian(at, self.scales, deviations))
        self.shapes = [block.shape for block in state.blocks]
        self.units = np.repeat(deviations, np.repeat(*np.array(self.shapes).T[::-1]))
        self.weights = np.concatenate(state.blocks, axis=None) / self.units
        self.start = self._trial(self.weights, state.blocks, at)

    def _trial(self, weights: np.ndarray, blocks: Sequence[np.ndarray], at: Pass) -> _Trial:
        residuals = (self.scales * (self.targets - at.outputs)).T.ravel()
        return _Trial(residuals @ residuals + weights @ weights, blocks, at, residuals)

    def attempt(self, factor: Array, damping: float) -> _Trial:
        """A damped step. Each correction aims past what the last try missed by."""
        model, system, aim, best = self.model, self.system, self.start.residuals, None
        for _ in range(1 + CORRECTIONS):
            step = system.step(factor, damping, model.put(self.weights), model.put(aim))
            moved = self.weights + model.backend.numpy(step)
            flat, blocks = moved * self.units, []
            for rows, columns in self.shapes:
                blocks.append(flat[: rows * columns].reshape(rows, columns))
                flat = flat[rows * columns :]
            with np.errstate(over="ignore", invalid="ignore"):  # a wild step is simply refused
                trial = self._trial(moved, blocks, model.forward(blocks))
            if not trial.cost < (100 * self.start.cost if best is None else best.cost):
                break
            best, aim = trial, trial.residuals + model.backend.numpy(system.jacobian.times(step))
        return best or trial


def iterate(
    backend: Backend,
    design: Design,
    targets: np.ndarray,
    weights: np.ndarray,
    settings: Settings,
    state: State,
) -> Iterator[State]:
    """The state after each step, for as long as a step helps."""
    model = Model(backend, design, settings.activation, state.precise)
    at = model.forward(state.blocks)
    while True:
        row_weights = weights[:, None] * settings.loss.reweighting(
            at.outputs - targets, state.noise
        )
        bend = settings.loss.bend(np, at.outputs - targets)
        if bend is not None and state.steps >= TRUSTING_STEPS:
            bend = np.maximum(bend, np.sqrt(state.noise))
            row_weights *= settings.loss.kept(at.outputs - targets, bend, FAR)
        step = _Step(model, state, at, targets, row_weights)
        damping, singular, moved = state.damping, False, False
        for _ in range(TRIES):
            factor = step.system.factor(damping)
            singular |= factor is None
            if (
                factor is not None
                and (trial := step.attempt(factor, damping)).cost < step.start.cost
            ):
                state = replace(state, blocks=trial.blocks, damping=damping / DAMPING_FACTOR)
                at, moved = trial.at, True
                break
            damping = DAMPING_FACTOR * damping + 0.1
        if not moved and state.precise:
            return
        state = replace(state, steps=state.steps + 1)
        if settings.tune and state.steps % TUNE_EVERY == 0:
            factor = step.system.factor(0.0)
            singular |= factor is None
            if factor is not None:
                determined = np.maximum(backend.numpy(step.system.determined(factor)), 0)
                errors = np.sqrt(weights[:, None]) * settings.loss.tamed(at.outputs - targets)
                state = reestimated(state, determined, errors, design.owners, settings.cap)
        if (singular or not moved) and not state.precise:
            state = replace(state, precise=True)
            model = Model(backend, design, settings.activation)
            at = model.forward(state.blocks)
        del step  # or two Jacobians would be in memory at once
        yield state


def to_layers(state: State) -> tuple[Layer, ...]:
    return tuple(Layer(block[:-1], block[-1]) for block in state.blocks[1:])
