"""compress: one small dense network that stands in for a model, wherever its inputs may fall.

The network is fitted by least squares to the model's predictions on made-up rows, half of them
around the real rows and half between them. For a worst error, the rows are then reweighted by
their errors (Lawson's algorithm). It is measured on the real rows and on fresh rows of both kinds.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from relufit._util.threads import one_thread
from relufit._util.wording import rounded_up
from relufit.columns.columns import knows_ranges
from relufit.deploy.compression.around import rows_around
from relufit.deploy.compression.between import near_hull, rows_between
from relufit.deploy.compression.pruning import without_steady_units
from relufit.deploy.compression.squashing import squash_for
from relufit.deploy.exporting.c import budgets
from relufit.deploy.exporting.draft import read_precision
from relufit.deploy.importing import import_network
from relufit.network.facts import Compression, Facts
from relufit.network.network import Network
from relufit.training.data.encoding import Rows
from relufit.training.dense.descent import CHECKS, Units, check_size, descend, start_matrices
from relufit.training.ensemble.workers import Progress
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import relu
from relufit.training.solvers.minibatch.trainer import Settings

MAX_INPUTS = 20_000
MOST_VALUES = 30_000_000  # in the matrix of inputs that the small network learns from
WIDEST = 256, 128  # that a flash budget tries: for one hidden layer, and for more
ANCHORS = 20_000  # real rows to make others from; more would be slower and add little
PEAKS = 64  # the worst fresh rows, round which a still worse one is sought
FRESH_ROWS = 20_000  # of each kind
REWEIGHTINGS = 3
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
    worst: bool = False,
    flash: int | None = None,
    precision: Any = None,
    random_state: int = 0,
    progress: Progress | None = None,
) -> Network:
    """A network of `depth` x `width` (default 2 x 32), trained on the model's own predictions.

    X: (rows, columns), like those that it will meet. It also learns the space between them.
    tolerance: an RMSE from the model, in the target's units. The result is the smallest of a
        ladder of sizes that reaches it. A given depth or width is then kept.
    worst: aim at the worst error, and take the tolerance as one.
    flash: the bytes that its C header may take. Without a tolerance, the result is the most
        accurate network that fits.
    precision: of that header, as for `export`; with `flash` it is "int16" by default. The
        tolerance then holds after rounding too.

    The result has the model's columns, monotone limits and intervals, and its distance from the
    model in `facts["compression"]`. If it would cross the model's bound at 0 or 1 near the data,
    a last layer of two more units keeps that bound.

    >>> import numpy as np
    >>> from relufit import Polyline, compress
    >>> x = np.linspace(0, 1, 50)
    >>> small = compress(Polyline(x, x**2), x, depth=1, tolerance=0.02, worst=True)
    >>> small.width <= 8, small.facts["compression"]["worst"][0] <= 0.02
    (True, True)
    """
    full = import_network(model)
    if precision is not None or flash is not None:
        precision = np.dtype(read_precision(precision or "int16")).name
        full = full if knows_ranges(full.columns) else import_network(full, X)
    sizes = _sizes(depth, width, tolerance)
    if flash is not None:
        sizes = _sizes_within(flash, precision, full, depth, width, sizes if tolerance else [])
    if full.n_inputs > MAX_INPUTS:
        raise ValueError(f"The model has {full.n_inputs:,} inputs; compress takes {MAX_INPUTS:,}.")
    cells = full.cells(X)
    if len(cells) < 2:
        raise ValueError(f"compress needs rows like those the model will meet; got {len(cells)}.")
    with one_thread():
        rng = np.random.default_rng(random_state)
        lesson = _Lesson(full, cells, worst, precision, rng, progress)
        if tolerance is None:
            tried = [lesson.learn(*size, share=1 / len(sizes)) for size in sizes]
            return min(tried, key=lesson.distance)
        tries, best, nearest = len(sizes).bit_length(), None, np.inf
        while sizes:  # bisection: a larger network is nearly always closer
            middle = len(sizes) // 2
            small = lesson.learn(*sizes[middle], share=1 / tries)
            nearest = min(nearest, reached := lesson.distance(small))
            if reached <= tolerance:
                best, sizes = small, sizes[:middle]
            else:
                sizes = sizes[middle + 1 :]
    if best is None:
        raise ValueError(
            f"The nearest that a network of up to {small.depth} x {small.width} came to the model "
            f"is {'a worst error' if worst else 'an RMSE'} of {rounded_up(nearest)}. Raise the "
            f"tolerance from {tolerance:g}, or give {'more flash' if flash else 'a larger size'}."
        )
    return best


def _sizes(depth: int | None, width: int | None, tolerance: float | None) -> list[tuple[int, int]]:
    check_size(1 if depth is None else depth, 1 if width is None else width)
    if tolerance is None:
        return [(depth or 2, width or 32)]
    if not tolerance > 0:
        raise ValueError(f"The tolerance must be positive; got {tolerance}.")
    return sorted({(depth or rung[0], width or rung[1]) for rung in LADDER})


def _sizes_within(
    flash: int, precision: str, full: Network, depth: int | None, width: int | None, ladder: list
) -> list[tuple[int, int]]:
    """The widest that fits at each depth; or the rungs of a ladder that fit, and one of those."""
    widest = {
        each: budgets.widest(full, each, width or WIDEST[each > 1], flash, precision)
        for each in ([depth] if depth else [1, 2, 3])
    }
    fitting = [(each, most) for each, most in widest.items() if most >= (width or 1)]
    if not fitting:
        least = budgets.network_bytes(full, depth or 1, width or 1, precision)
        raise budgets.OverBudget("such network", flash, least)
    if not ladder:
        return fitting
    rungs = [rung for rung in ladder if rung[1] <= widest[rung[0]]]
    return sorted({*rungs, *fitting[1:2]} or fitting[:1], key=lambda size: size[0] * size[1] ** 2)


class _Lesson:
    """The full model's predictions on made-up rows, ready to be learned at any size."""

    def __init__(
        self,
        full: Network,
        cells: np.ndarray,
        worst: bool,
        precision: str | None,
        rng: np.random.Generator,
        progress: Progress | None,
    ) -> None:
        self.full, self.worst, self.precision = full, worst, precision
        self.rng, self.progress, self.done = rng, progress, 0.0
        each = int(np.clip(100 * len(cells), 20_000, 150_000)) + FRESH_ROWS
        each = min(each, MOST_VALUES // full.n_inputs // 2)
        self.anchors = anchors = cells[rng.permutation(len(cells))[:ANCHORS]]
        made = (make(anchors, full.columns, each, rng) for make in (rows_around, rows_between))
        kinds = [self._possible(rows) for rows in made]
        fresh = min(FRESH_ROWS, *(len(rows) // 2 for rows, _ in kinds))
        rows, answers = (
            np.vstack([part[fresh:] for part in parts]) for parts in zip(*kinds, strict=True)
        )
        order = rng.permutation(len(rows))
        self.inputs, self.targets = full.columns.inputs(rows[order]), answers[order]
        self.exams = [(rows[:fresh], answers[:fresh]) for rows, answers in kinds]
        self.exams.append((cells, full.evaluate(cells)))

    def _possible(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those that may occur, with the model's answers.

        Where the model lies flat on a bound, as at a pressure of 0, nothing lies beyond the data.
        """
        answers = self.full.evaluate(rows)
        low, high = answers.min(axis=0), answers.max(axis=0)
        is_flat = np.minimum(answers - low, high - answers) < 1e-9 * (high - low)
        kept = near_hull(rows, self.anchors, self.full.columns, strict=is_flat.any(axis=1))
        return rows[kept], answers[kept]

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
        share /= 1 + REWEIGHTINGS * self.worst
        matrices = self._descend(rows, start, settings, share)
        if self.worst:
            gentle = replace(settings, steps=steps // 2, rate=settings.rate / 4)
            matrices = self._levelled(rows, units.outputs.scale, matrices, gentle, share)
        layers = units.raw(without_steady_units(mlp.to_layers(matrices), rows.inputs))
        layers, full = squash.before(layers) if squash else layers, self.full
        small = Network.from_layers(layers, full.columns, full.output_names)
        bounded, near = budgets.bounded_like(full, small), np.vstack([r for r, _ in self.exams])
        own = small.evaluate(near)
        crosses = abs(bounded.evaluate(near) - own) > 1e-9 * np.ptp(own, axis=0)
        return self._measured(bounded if crosses.any() else small)

    def _descend(
        self, rows: Rows, start: list[np.ndarray], settings: Settings, share: float
    ) -> list[np.ndarray]:
        for matrices in descend(rows, start, settings, self.rng, _monotone_signs(self.full)):
            latest = matrices
            self.done += share / CHECKS
            if self.progress is not None:
                self.progress(min(self.done, 1.0))
        return latest

    def _levelled(
        self, rows: Rows, unit: np.ndarray, start: list, settings: Settings, share: float
    ) -> list[np.ndarray]:
        """Trained on, with each row drawn in proportion to the product of its errors so far."""

        def errors(matrices: list[np.ndarray]) -> np.ndarray:
            outputs = mlp.forward(np, matrices, rows.inputs, relu)[0]
            return abs((outputs - rows.targets) * unit).max(axis=1)

        tried, weights = [start], np.ones(len(rows))
        for _ in range(REWEIGHTINGS):
            weights *= (missed := errors(tried[-1])) + missed.mean() + 1e-30
            drawn = self.rng.choice(len(rows), len(rows), p=weights / weights.sum())
            tried.append(self._descend(rows.take(drawn), tried[-1], settings, share))
        return min(tried, key=lambda matrices: errors(matrices).max())

    def _measured(self, small: Network) -> Network:
        full, (cells, expected) = self.full, self.exams[-1]
        errors = [abs(small.evaluate(rows) - answers) for rows, answers in self.exams]
        each, spread = [np.sqrt(np.mean(own**2, axis=0)) for own in errors], expected.std(axis=0)
        near, answers = self._possible(self._near_peaks(errors[1]))
        errors.append(abs(small.evaluate(near) - answers))
        rmse, worst = np.max(each, axis=0), np.vstack(errors[1:]).max(axis=0)
        relative = np.divide(rmse, spread, out=np.zeros_like(rmse), where=spread > 0)
        distance = Compression(
            rmse.tolist(), worst.tolist(), relative.tolist(), each[-1].tolist(), self.precision
        )
        kept = ("loss", "target", "target_units", "correlated", "quantiles")
        facts = Facts(compression=distance, **{name: getattr(full.facts, name) for name in kept})
        own = small.evaluate(cells)
        calibration = full.calibration and full.calibration.for_copy(cells, expected, own)
        return replace(
            small,
            facts=facts,
            calibration=calibration,
            monotone=full.monotone,
            classes=full.classes,
        )

    def _near_peaks(self, errors: np.ndarray) -> np.ndarray:
        """Rows close to the worst of those between, since a sample just misses each peak."""
        rows, columns, rng = self.exams[1][0], self.full.columns, self.rng
        worst = np.argsort((errors / (errors.max(axis=0) + 1e-300)).max(axis=1))[-PEAKS:]
        peaks = rows[np.resize(worst, len(rows))]
        steps = np.nan_to_num(rng.permutation(rows) - rows) * 0.1 * rng.random((len(rows), 1)) ** 2
        steps *= [column.kind != "text" and not column.binary for column in columns.each]
        return np.clip(peaks + steps, np.fmin.reduce(rows), np.fmax.reduce(rows))

    def distance(self, small: Network) -> float:
        """What a tolerance is held against: the largest over the outputs, rounded or not."""
        found = small.facts["compression"]["worst" if self.worst else "rmse"]
        if self.precision is None:
            return max(found)
        rows, answers = self.exams[1]
        errors = abs(budgets.rounded(small, self.precision)(small.columns.inputs(rows)) - answers)
        return max(*found, *(errors.max(0) if self.worst else np.sqrt(np.mean(errors**2, axis=0))))


def _monotone_signs(full: Network) -> np.ndarray:
    signs = np.zeros(full.n_inputs)
    for name, sign in full.monotone.items():
        signs[full.columns.input_starts[full.columns.names.index(name)]] = sign
    return signs
