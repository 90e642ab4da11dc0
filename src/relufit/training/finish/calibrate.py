"""Calibrating intervals on the race's held-out errors.

The log of a row's typical error is fitted by ridge regression, on polylines of the strongest
columns and of the prediction. Each error is divided by its typical size as fitted without that row,
and the quantiles of those scores set an interval's two ends (normalised split conformal).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.network.intervals import Calibration
from relufit.network.member import Knots, Lookup
from relufit.training.data import bases
from relufit.training.data.encoding import Encoding, Rows, quantiles
from relufit.training.data.targets import Scaling
from relufit.training.ensemble.bag import Bag
from relufit.training.ensemble.noise import NoiseModel

MOST_SCORES = 999


@dataclass(frozen=True)
class Calibrating(NoiseModel):
    heaviest: float = 20  # times the median weight, so that no one row decides the typical error

    def calibration(
        self,
        encoding: Encoding,
        held: Rows,
        predictions: np.ndarray,
        importance: np.ndarray,
        bags: Sequence[Bag],
        scaling: Scaling,
    ) -> Calibration:
        """From the blend's standardised predictions on the `held` rows."""
        tables = self.tables(encoding, importance)
        on_columns = [bases.values_at(table, held.inputs[:, j]) for j, table in tables.items()]
        weights = np.minimum(held.weights.astype(float), self.heaviest * np.median(held.weights))
        levels = np.quantile(predictions, np.linspace(0.01, 0.99, self.pieces + 1), axis=0)
        steps = np.tri(self.pieces + 1, self.pieces, -1) * 2  # a ramp between each two levels
        fits, scores = [], []
        for k, own in enumerate((held.targets - predictions).T):
            on_level = [np.interp(predictions[:, k], levels[:, k], step) for step in steps.T]
            fit, unseen = self.log_sizes(np.column_stack([*on_columns, *on_level]), own, weights)
            scaled = _scores(own / np.exp(unseen), held.weights)
            size = np.sqrt(np.mean(scaled.clip(*np.quantile(scaled, [0.02, 0.98])) ** 2)) or 1.0
            fit[-1] += np.log(size * scaling.scale[k] + 1e-300)  # so that the scale is an RMSE
            fits.append(fit)
            scores.append(scaled / size)
        ends = np.cumsum([*(table.shape[1] for table in tables.values()), self.pieces])
        *by_column, by_level, constant = np.split(np.column_stack(fits), ends)
        parts = {j: tables[j] @ fit for j, fit in zip(tables, by_column, strict=True)}
        first = encoding.useful[0]
        parts = parts or {first: np.zeros((len(encoding.axes[first].masses), len(fits)))}
        (lookup,), knots = bases.without_unread(
            [bases.lookup_from(encoding, parts)], encoding.knots
        )
        shares = np.array([weight for bag in bags for weight in bag.weights])
        return Calibration(
            knots,
            lookup,
            scaling.restore(levels),
            steps @ by_level + constant,
            np.column_stack(scores),
            shares if shares.shape[1] == len(fits) else shares[:, :1].repeat(len(fits), axis=1),
            scaling.centre,
        )


def calibrate_constant(
    n_columns: int, errors: np.ndarray, weights: np.ndarray, scaling: Scaling
) -> Calibration:
    """For a model that reads no column."""
    knots = Knots((np.zeros(0),) * n_columns)
    nothing = Lookup(np.zeros(1, int), np.zeros((knots.starts[-1], errors.shape[1])))
    scores = [_scores(-own, weights) for own in (errors * scaling.scale).T]
    zeros = np.zeros((1, errors.shape[1]))
    return Calibration(knots, nothing, zeros, zeros, np.column_stack(scores), zeros + 1, zeros[0])


def _scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    count = min(len(values), MOST_SCORES)
    return quantiles(values, weights, (np.arange(count) + 0.5) / count)
