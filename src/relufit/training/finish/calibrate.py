"""Calibrating intervals on the race's held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.network.intervals import Calibration
from relufit.network.member import Knots, Lookup
from relufit.training.data import bases
from relufit.training.data.encoding import Rows, quantiles
from relufit.training.data.targets import Scaling
from relufit.training.ensemble.bag import Bag
from relufit.training.recipes.sample import Sample
from relufit.training.solvers.gauss_newton.channels import channels_for

NOISE_COLUMNS = 6
NOISE_LEVELS = 30  # a text column with more takes no part
PIECES = 6
RIDGES = np.geomspace(0.3, 1e4, 10)
HEAVIEST = 20  # times the median weight, so that no one row decides the intervals
STRETCHES = np.linspace(0.7, 1.5, 9)
MOST_SCORES = 999
COMPARED_ROWS = 300


@dataclass(frozen=True)
class Calibrating:
    learning: float = 0.55  # the error falls as the rows to about this power, where rows limit it
    least_gain: float = 0.7


def calibrate(
    sample: Sample,
    held: Rows,
    errors: np.ndarray,
    effects: np.ndarray,
    bags: Sequence[Bag],
    scaling: Scaling,
    rules: Calibrating,
) -> Calibration:
    """From the blend's `errors` on the `held` rows. `effects` rank the columns."""
    encoding = sample.encoding
    ranked = sorted(encoding.useful, key=lambda j: -effects[j])
    columns = [j for j in ranked if len(encoding.columns.each[j].levels) <= NOISE_LEVELS]
    columns = sorted(columns[:NOISE_COLUMNS])
    channels = list({c.column: c for c in channels_for(encoding, columns, PIECES)}.values())
    tables = [np.column_stack([c.fixed / 3, c.features]) for c in channels]
    on_columns = [
        bases.values_at(table, held.inputs[:, j]) for table, j in zip(tables, columns, strict=True)
    ]
    predictions, weights = held.targets + errors, held.weights.astype(float)
    weights = np.minimum(weights, HEAVIEST * np.median(weights))
    levels = np.quantile(predictions, np.linspace(0.01, 0.99, PIECES + 1), axis=0)
    steps = np.tri(PIECES + 1, PIECES, -1) * 2  # a ramp between each two levels
    fits, scores = [], []
    for k, own in enumerate(errors.T):
        on_level = np.column_stack([np.interp(predictions[:, k], levels[:, k], s) for s in steps.T])
        floor = 0.2 * np.median(abs(own)) + 1e-3 * abs(own).mean() + 1e-12
        fit, unseen = _ridge(np.hstack([*on_columns, on_level]), np.log(abs(own) + floor), weights)
        stretch = _best_stretch(abs(own) + floor / 10, unseen, weights)
        fit, unseen = stretch * fit, stretch * unseen
        scaled = _scores(-own / np.exp(unseen), weights)
        size = np.sqrt(np.mean(scaled.clip(*np.quantile(scaled, [0.02, 0.98])) ** 2)) or 1.0
        fit[-1] += np.log(size * scaling.scale[k] + 1e-300)  # so that the scale is an RMSE
        fits.append(fit)
        scores.append(scaled / size)
    ends = np.cumsum([*(table.shape[1] for table in tables), PIECES])
    *by_column, by_level, constant = np.split(np.column_stack(fits), ends)
    parts = {j: table @ fit for j, table, fit in zip(columns, tables, by_column, strict=True)}
    parts = parts or {ranked[0]: np.zeros((len(encoding.axes[ranked[0]].masses), len(fits)))}
    (lookup,), knots = bases.without_unread([bases.lookup_from(encoding, parts)], encoding.knots)
    return Calibration(
        knots,
        lookup,
        scaling.centre + scaling.scale * levels,
        steps @ by_level + constant + np.log(_gain(sample, errors, bags, rules)),
        np.column_stack(scores),
        np.array([weight for bag in bags for weight in bag.weights]),
        scaling.centre,
    )


def calibrate_constant(sample: Sample, errors: np.ndarray, scaling: Scaling) -> Calibration:
    """For a model that reads no column."""
    knots = Knots((np.zeros(0),) * len(sample.encoding.axes))
    nothing = Lookup(np.zeros(1, int), np.zeros((knots.starts[-1], errors.shape[1])))
    scores = [_scores(-own, sample.rows.weights) for own in (errors * scaling.scale).T]
    zeros = np.zeros((1, errors.shape[1]))
    return Calibration(knots, nothing, zeros, zeros, np.column_stack(scores), zeros + 1, zeros[0])


def _best_stretch(sizes: np.ndarray, logs: np.ndarray, weights: np.ndarray) -> float:
    """The floor and the ridge flatten the fit. This factor makes Laplace errors likeliest."""
    tried = STRETCHES[:, None] * (logs - np.average(logs, weights=weights))
    return float(STRETCHES[((sizes / np.exp(tried)) @ weights).argmin()])


def _scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    count = min(len(values), MOST_SCORES)
    return quantiles(values, weights, (np.arange(count) + 0.5) / count)


def _ridge(design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients with the constant last, and each row's fit when that row is left out."""
    means, mean = np.average(design, 0, weights), np.average(y, weights=weights)
    roots = np.sqrt(weights)
    U, sizes, Vt = np.linalg.svd((design - means) * roots[:, None], full_matrices=False)
    pulls = U.T @ ((y - mean) * roots)
    kept = sizes**2 / (sizes**2 + RIDGES[:, None])
    leverage = kept @ (U**2).T + weights / weights.sum()
    left_out = (y - mean - (kept * pulls) @ U.T / roots) / np.maximum(1 - leverage, 1e-3)
    best = (left_out**2 @ weights).argmin()
    fit = Vt.T @ (pulls * sizes / (sizes**2 + RIDGES[best]))
    return np.append(fit, mean - means @ fit), y - left_out[best]


def _gain(
    sample: Sample, errors: np.ndarray, bags: Sequence[Bag], rules: Calibrating
) -> np.ndarray:
    """The full bag's error over that of the race's few members, which made `errors`.

    On rows that both have seen, their distance is error that the bag has averaged away. On rows
    that only the bag has seen, it says how much one row moves the fit, and so how much the bag
    gained from the held-out fold. It gains more where it also ran longer.
    """
    knots, held = sample.encoding.knots, sample.held_rows(0)

    def distance(rows: np.ndarray) -> np.ndarray:
        positions, apart = sample.rows.inputs[rows[:COMPARED_ROWS]], 0.0
        for bag in bags:
            apart += sum(bag.weights) * bag.entry.members[0].model.predict(knots, positions)
            for member, weight in zip(bag.members, bag.weights, strict=True):
                apart -= weight * member.predict(knots, positions)
        return np.minimum(np.mean(np.abs(apart), 0) / (abs(errors).mean(axis=0) + 1e-30), 1)

    averaged = np.sqrt(1 - distance(sample.train_rows(0)) ** 2)
    longer = sum(sum(bag.weights) * max(bag.entry.recipe.member_cost(bag.entry), 1) for bag in bags)
    learned = (1 - len(held) / len(sample.rows)) ** (rules.learning * longer * distance(held))
    return np.maximum(averaged * learned, rules.least_gain)
