"""Uneven noise: rows that cannot be predicted well count for less, so that they spoil no others.

A regression tree on the log size of the race's errors parts the rows by their inputs: a gap, a
noisy region, a level. Rows with a wild cell are a part of their own. Each part's noise is its mean
squared error, and a row is weighed by the inverse of that. Since weights follow from the inputs,
and not from a row's own target, the prediction remains the mean.

Where errors are large because the signal is, such weights would hurt. So they are kept only if
held-out rows are then clearly better predicted where they are calm, and no worse on the whole.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from relufit.training.data import bases
from relufit.training.recipes.sample import Sample

CONTINUOUS_FROM = 50  # knots
MOST_CELLS = 200_000  # for the tree


@dataclass(frozen=True)
class Reweighting:
    least_rows: int = 4  # in a part
    most_parts: int = 8
    penalty: float = 16  # what a split must gain, in variances of one row's log error
    calm_share: float = 0.3  # the noise at this quantile is the typical one
    spared: float = 1.5  # times the typical variance, up to which a row keeps its weight
    least_gain: float = 2.5  # by which the weights must promise to divide an estimate's variance
    settled: float = 1.2  # re-estimating ends when it changes the weighted loss by less
    rounds: int = 3
    hopeless: float = 4.0  # times the blend's loss, from which a recipe is not worth a trial
    clearly: float = 2.0  # standard errors, by which the calm rows must gain
    doubt: float = 1.0  # standard errors, by which all rows may lose; up to thrice for a great gain

    def variances(self, sample: Sample, held: np.ndarray) -> np.ndarray:
        """Each row's noise over the typical one, from raw predictions on the judged rows."""
        judged, (rows, columns) = sample.judged_rows, sample.rows.inputs.shape
        squares = sample.likelihood.errors(held, sample.rows.targets[judged]) ** 2
        squares = np.mean(squares / (squares.mean(axis=0) + 1e-300), axis=1) + 1e-12
        logs = np.log(np.sqrt(squares) + 0.2 * np.sqrt(np.median(squares)))
        seen = min(max(MOST_CELLS // columns, 200), len(judged))
        tree = DecisionTreeRegressor(
            min_samples_leaf=self.least_rows,
            max_leaf_nodes=self.most_parts,
            min_impurity_decrease=self.penalty * 0.6 / seen,  # the variance for normal errors
            random_state=0,
        ).fit(sample.rows.inputs[judged[:seen]], logs[:seen])
        wild = np.zeros(rows, bool)
        for axis, positions in zip(sample.encoding.axes, sample.rows.inputs.T, strict=True):
            if (slots := bases.wild_slots(axis)).any():
                wild |= slots[np.rint(positions).astype(int)]
        parts = np.where(wild, tree.tree_.node_count, tree.apply(sample.rows.inputs))
        weights, count = sample.rows.weights[judged], tree.tree_.node_count + 1
        sums = np.bincount(parts[judged], weights * squares, count)
        noise = sums / np.maximum(np.bincount(parts[judged], weights, count), 1e-30)
        # One noisy row on the calm side of a border does more harm than the reverse.
        each = noise[parts]
        nudge = np.array(
            [
                a.places is not None and len(a.places) > CONTINUOUS_FROM
                for a in sample.encoding.axes
            ],
            np.float32,
        )
        for step in (nudge, -nudge) if count > 2 else ():
            each = np.maximum(each, noise[tree.apply(sample.rows.inputs + step)])
        return each / np.quantile(noise[parts[judged]], self.calm_share)

    def factors(self, variances: np.ndarray) -> np.ndarray:
        return self.spared / np.maximum(variances, self.spared)

    def promising(self, variances: np.ndarray, current: np.ndarray | None) -> bool:
        """Whether these variances call for other factors than the `current` ones, or than none."""
        new = self.factors(variances)
        if current is None:
            return bool(
                variances.mean() * new.mean() ** 2 > self.least_gain * np.mean(new**2 * variances)
            )
        return bool(current @ variances > self.settled * new @ variances)

    def helps(self, sample: Sample, factors: np.ndarray, old: np.ndarray, new: np.ndarray) -> bool:
        """Whether the `new` raw predictions on the judged rows are to be preferred."""
        before, after = sample.row_losses([old, new], sample.judged_rows)
        calm = factors[sample.judged_rows]
        gain = (before @ calm) / (after @ calm + 1e-300)
        allowed = min(self.doubt * min(gain, 10) ** 2, 3 * self.doubt)
        clear = _standard_errors((before - after) * calm) > self.clearly
        return clear and _standard_errors(before - after) > -allowed


def reweighted(sample: Sample, factors: np.ndarray) -> Sample:
    weights = sample.rows.weights * factors
    weights = (weights / weights.mean()).astype(np.float32)
    return replace(sample, rows=replace(sample.rows, weights=weights))


def _standard_errors(gains: np.ndarray) -> float:
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-300))
