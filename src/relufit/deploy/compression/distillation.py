"""compress: one small dense network that stands in for a model, near the rows it will meet."""

from dataclasses import replace
from typing import Any

import numpy as np

from relufit._util.threads import one_thread
from relufit.deploy.compression.pruning import without_steady_units
from relufit.deploy.compression.sampling import rows_around
from relufit.deploy.compression.squashing import squash_for
from relufit.deploy.importing import import_network
from relufit.network.facts import Compression, Facts
from relufit.network.network import Network
from relufit.training.data.encoding import Rows
from relufit.training.dense.descent import CHECKS, Units, check_size, descend, start_matrices
from relufit.training.ensemble.workers import Progress
from relufit.training.solvers import mlp
from relufit.training.solvers.minibatch.trainer import Settings

MAX_INPUTS = 20_000
MOST_VALUES = 30_000_000  # in the matrix of inputs that the small network learns from
# The sizes that `tolerance` tries, as (depth, width), by rising number of weights.
LADDER = (
    *((1, width) for width in (2, 4, 8)),
    *((2, width) for width in (8, 12, 16, 24, 32)),
    *((3, width) for width in (32, 48, 64, 96, 128)),
)


def compress(
    model: Any,
    X: Any,
    depth: int | None = None,
    width: int | None = None,
    tolerance: float | None = None,
    *,
    random_state: int = 0,
    progress: Progress | None = None,
) -> Network:
    """A network of `depth` x `width` (default 2 x 32), trained on the model's own predictions.

    With `tolerance`, an RMSE from the model on the rows of X in the target's units, it is the
    smallest of a ladder of sizes that reaches it. A given depth or width is then kept. The result
    has the model's columns, monotone limits and intervals, and its distance from the model in
    `facts["compression"]`.
    """
    full = import_network(model)
    sizes = _sizes(depth, width, tolerance)
    if full.n_inputs > MAX_INPUTS:
        raise ValueError(f"The model has {full.n_inputs:,} inputs; compress takes {MAX_INPUTS:,}.")
    cells = full.cells(X)
    if len(cells) < 2:
        raise ValueError(f"compress needs rows like those the model will meet; got {len(cells)}.")
    with one_thread():
        lesson = _Lesson(full, cells, np.random.default_rng(random_state), progress)
        if tolerance is None:
            return lesson.learn(*sizes[0], share=1.0)
        tries, best = len(sizes).bit_length(), None
        while sizes:  # bisection: a larger network is nearly always closer
            middle = len(sizes) // 2
            small = lesson.learn(*sizes[middle], share=1 / tries)
            reached = max(small.facts["compression"]["rmse"])
            if reached <= tolerance:
                best, sizes = small, sizes[:middle]
            else:
                sizes = sizes[middle + 1 :]
    if best is None:
        raise ValueError(
            f"The largest network tried, {small.depth} x {small.width}, is at RMSE {reached:.3g} "
            f"from the model. Raise the tolerance from {tolerance:g}, or give a larger size."
        )
    return best


def _sizes(depth: int | None, width: int | None, tolerance: float | None) -> list[tuple[int, int]]:
    check_size(1 if depth is None else depth, 1 if width is None else width)
    if tolerance is None:
        return [(depth or 2, width or 32)]
    if not tolerance > 0:
        raise ValueError(f"The tolerance must be positive; got {tolerance}.")
    return sorted({(depth or rung[0], width or rung[1]) for rung in LADDER})


class _Lesson:
    """The full model's predictions at and around the rows, ready to be learned at any size."""

    def __init__(
        self, full: Network, cells: np.ndarray, rng: np.random.Generator, progress: Progress | None
    ) -> None:
        self.full, self.cells, self.rng, self.progress, self.done = full, cells, rng, progress, 0.0
        count = int(np.clip(200 * len(cells), 20_000, 300_000))
        around = rows_around(cells, full.columns, min(count, MOST_VALUES // full.n_inputs), rng)
        self.inputs = full.columns.inputs(around)
        self.targets, self.expected = full.evaluate(around), full.evaluate(cells)

    def learn(self, depth: int, width: int, share: float) -> Network:
        """`share` is this run's part of the progress."""
        squash = squash_for(self.inputs, width) if depth > 1 else None
        inputs, hidden = self.inputs, [width] * depth
        if squash is not None:
            inputs, hidden = squash(inputs), hidden[1:]
        weights = np.ones(len(inputs), np.float32)
        units = Units.of(inputs, self.targets, weights)
        rows = Rows(
            units.inputs.standardise(inputs), units.outputs.standardise(self.targets), weights
        )
        steps = int(np.clip(250 * width, 2000, 16_000))
        settings = Settings(steps, 256, 0.01 * min(1, 4 / depth), 0.0)
        start = start_matrices(rows, hidden, 0.25, self.rng)
        for matrices in descend(rows, start, settings, self.rng, _monotone_signs(self.full)):
            latest = matrices
            self.done += share / CHECKS
            if self.progress is not None:
                self.progress(min(self.done, 1.0))
        layers = units.raw(without_steady_units(mlp.to_layers(latest), rows.inputs))
        layers, full = squash.before(layers) if squash else layers, self.full
        small = Network.from_layers(layers, full.columns, full.output_names)
        return _with_distance(small, full, self.cells, self.expected)


def _monotone_signs(full: Network) -> np.ndarray:
    signs = np.zeros(full.n_inputs)
    for name, sign in full.monotone.items():
        signs[full.columns.input_starts[full.columns.names.index(name)]] = sign
    return signs


def _with_distance(
    small: Network, full: Network, cells: np.ndarray, expected: np.ndarray
) -> Network:
    own = small.evaluate(cells)
    rmse, spread = np.sqrt(np.mean((own - expected) ** 2, axis=0)), expected.std(axis=0)
    relative = np.divide(rmse, spread, out=np.zeros_like(rmse), where=spread > 0)
    worst = abs(own - expected).max(axis=0)
    distance = Compression(rmse.tolist(), worst.tolist(), relative.tolist())
    facts = Facts(loss=full.facts.loss, compression=distance)
    calibration = full.calibration and full.calibration.for_copy(cells, expected, own)
    return replace(small, facts=facts, calibration=calibration, monotone=full.monotone)
