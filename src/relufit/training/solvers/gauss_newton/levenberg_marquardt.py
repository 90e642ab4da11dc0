"""The Gauss-Newton solver: Levenberg-Marquardt on all weights, under `evidence`'s penalties.

With residuals r in noise standard deviations and weights w in prior ones, it minimises
|r|^2 + |w|^2. A step d minimises the linearised |r - J d|^2 + |w + d|^2 + damping |d|^2.
The damping falls after a step that helps, and rises otherwise. Other likelihoods enter by
iteratively reweighted least squares. The work is in float32 until a factorisation or a step fails.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from relufit.training.backends import Array, Backend
from relufit.training.data.encoding import Rows
from relufit.training.likelihoods import Likelihood, Squared
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import Activation, silu
from relufit.training.solvers.gauss_newton.channels import Design
from relufit.training.solvers.gauss_newton.evidence import Evidence, State
from relufit.training.solvers.gauss_newton.jacobian import Jacobian, System
from relufit.training.solvers.result import Result, Stop

TRIES = 10  # of ever larger dampings, in one step
DAMPING_FACTOR = 3.0


@dataclass(frozen=True)
class Settings:
    """Without `tune`, the penalties stay as they are. For the first `trusting_steps`, no target is
    dropped as wild. A step gets up to so many `corrections` for the curvature along it."""

    activation: Activation = silu
    likelihood: Likelihood = field(default_factory=Squared)
    evidence: Evidence = field(default_factory=Evidence)
    tune: bool = True
    tune_every: int = 2
    trusting_steps: int = 8
    corrections: int = 3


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
        matrices = [self.put(matrix) for matrix in mlp.with_spare_columns(layers)]
        inputs = self.fixed + self.features @ (self.ownership * self.put(coefficients))
        outputs, *trace = mlp.forward(self.backend.xp, matrices, inputs, self.activation)
        return Pass(self.backend.numpy(outputs), matrices, *trace)

    def jacobian(self, at: Pass, row_scales: np.ndarray, deviations: np.ndarray) -> Jacobian:
        """Its rows are all rows for output 0, then for output 1, and so on."""
        xp, (rows, outputs) = self.backend.xp, row_scales.shape
        seeds = self.put(row_scales.T[:, :, None] * np.eye(outputs)[:, None])
        at_inputs, *hidden, last = mlp.backward(xp, at.matrices, at.slopes, seeds)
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

    def attempt(self, factor: Array, damping: float, corrections: int) -> _Trial:
        """A damped step, corrected for the network's curvature along it.

        The linearisation mispredicts the residuals at the end of a step. A correction adds that
        error to the residuals that the step aims at, and solves again with the same factor.
        """
        model, system, aim, best = self.model, self.system, self.start.residuals, None
        for _ in range(1 + corrections):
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


def solve(
    backend: Backend,
    design: Design,
    rows: Rows,
    settings: Settings,
    start: State,
    steps: int,
    stalled: Callable[[Sequence[State]], bool] = lambda states: False,
) -> Result[State]:
    """The start and the state after each step, until `stalled` says so of them."""
    states = [start]
    for state in islice(_iterate(backend, design, rows, settings, start), steps):
        states.append(state)
        if stalled(states):
            return Result(states, Stop.HELD_OUT)
    return Result(states, Stop.STEP_LIMIT if len(states) > steps else Stop.CONVERGED)


def _iterate(
    backend: Backend, design: Design, rows: Rows, settings: Settings, state: State
) -> Iterator[State]:
    """The state after each step, for as long as a step helps."""
    model = Model(backend, design, settings.activation, state.precise)
    at = model.forward(state.blocks)
    while True:
        step = _Step(model, state, at, *_reweighted(rows, at.outputs, settings, state))
        trial, damping, singular = _damped(step, state.damping, settings.corrections)
        if trial is None and state.precise:
            return
        if trial is not None:
            state, at = replace(state, blocks=trial.blocks, damping=damping), trial.at
        state = replace(state, steps=state.steps + 1)
        if settings.tune and state.steps % settings.tune_every == 0:
            if (factor := step.system.factor(0.0)) is None:
                singular = True
            else:
                determined = np.maximum(backend.numpy(step.system.determined(factor)), 0)
                errors = settings.likelihood.errors(at.outputs, rows.targets)
                state = settings.evidence.penalties(state, determined, design.owners)
                if settings.likelihood.has_noise:
                    errors = np.sqrt(rows.weights[:, None]) * errors
                    state = settings.evidence.noise(state, determined, errors)
        if (singular or trial is None) and not state.precise:
            state = replace(state, precise=True)
            model = Model(backend, design, settings.activation)
            at = model.forward(state.blocks)
        del step  # or two Jacobians would be in memory at once
        yield state


def _reweighted(
    rows: Rows, raw: np.ndarray, settings: Settings, state: State
) -> tuple[np.ndarray, np.ndarray]:
    """The targets and weights of the least-squares problem that stands in for the likelihood."""
    likelihood = settings.likelihood
    weights = rows.weights[:, None] * likelihood.curvature(raw, rows.targets, state.noise)
    if likelihood.drops_wild_targets and state.steps >= settings.trusting_steps:
        weights *= likelihood.kept(np, raw, rows.targets, state.noise)
    return likelihood.working_target(raw, rows.targets), weights


def _damped(step: _Step, damping: float, corrections: int) -> tuple[_Trial | None, float, bool]:
    """The first trial that lowers the cost, the next step's damping, and if a factor failed."""
    singular = False
    for _ in range(TRIES):
        if (factor := step.system.factor(damping)) is None:
            singular = True
        elif (trial := step.attempt(factor, damping, corrections)).cost < step.start.cost:
            return trial, damping / DAMPING_FACTOR, singular
        damping = DAMPING_FACTOR * damping + 0.1
    return None, damping, singular
