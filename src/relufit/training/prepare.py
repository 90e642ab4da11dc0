"""From observations to the sample that recipes train on.

The sample's rows and columns are put in an order that depends on their content alone, so the order
in which a user gives them cannot change a fit.
"""

from dataclasses import replace

import numpy as np

from relufit._util.hashing import row_keys
from relufit.training.data.encoding import Encoding, encode_inputs, merge_rows
from relufit.training.data.folds import cells_with_copies
from relufit.training.data.observations import Observations
from relufit.training.data.targets import Scaling
from relufit.training.likelihoods import Likelihood, Squared
from relufit.training.policy import Policy
from relufit.training.prepared import Prepared, columns_in, knots_in
from relufit.training.recipes.sample import Sample


def prepare(seen: Observations, likelihood: Likelihood, policy: Policy, device: str) -> Prepared:
    scaling = likelihood.scaling(seen.targets, seen.weights)
    targets = scaling.standardise(seen.targets)
    encoding, positions = encode_inputs(seen.columns, seen.named, seen.weights)
    order = _by_content(encoding, positions, targets[:, 0], seen.weights)
    axes = [replace(encoding.axes[j], straight=j == seen.time_column) for j in order]
    encoding = Encoding(
        columns_in(encoding.columns, order), knots_in(encoding.knots, order), tuple(axes)
    )
    rows, merged = merge_rows([positions[j] for j in order], targets, seen.weights, seen.groups)
    del positions
    _, origins, copies = np.unique(merged, return_index=True, return_counts=True)
    groups = None if seen.groups is None else seen.groups[origins]
    joined = cells_with_copies(rows, copies) if groups is None else groups
    if seen.time is not None:
        earliest = np.full(len(rows), np.inf)
        np.minimum.at(earliest, merged, seen.time)
        folds = policy.folding.in_time(earliest, groups)
    else:
        folds = policy.folding.at_random(len(rows), joined)
    targets, components, own = rows.targets, None, scaling
    if isinstance(likelihood, Squared) and not seen.directions and scaling.scale.any():
        components = policy.reducing.components(rows.inputs, targets.astype(float), rows.weights)
    if components is not None:
        rows = replace(rows, targets=(targets @ components.smoothing).astype(np.float32))
        own = Scaling(scaling.centre[components.pivots], scaling.scale[components.pivots])
    places = {int(j): place for place, j in enumerate(order)}
    sample = Sample(
        encoding,
        rows,
        folds,
        own,
        likelihood.for_rows(rows),
        {places[j]: sign for j, sign in seen.directions.items()},
        device,
        recurring=groups is None and policy.recalling.recurring_rows(rows, copies),
        grouped=joined is not None,
        reduced=components is not None,
    )
    return Prepared(sample, order, origins, copies, targets, scaling, components)


def _by_content(
    encoding: Encoding, positions: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The columns, sorted by keys that neither the order of the rows nor their copies change."""
    target, pull = target + np.float32(0), weights * target / weights.sum()
    keys = [
        (row_keys([own, target]).min(), round(float(own @ pull), 5), name)
        for own, name in zip(positions, encoding.columns.names, strict=True)
    ]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))
