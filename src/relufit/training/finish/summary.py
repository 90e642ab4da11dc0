"""The held-out errors of a fit and of its recipes, as facts. Errors are standardised."""

from collections.abc import Sequence

import numpy as np

from relufit.network.facts import HeldOut, RacedRecipe, UnlikeKind
from relufit.training.data.encoding import Rows
from relufit.training.ensemble.bag import Bag
from relufit.training.prepared import Prepared
from relufit.training.recipes.base import Entry


def _rmse(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(np.average(errors.astype(float) ** 2, axis=0, weights=weights))


def held_out(
    held: Rows, scale: np.ndarray, own: np.ndarray, linear: np.ndarray, kind: UnlikeKind | None
) -> HeldOut:
    """From the blend's and the linear fit's predictions on these rows."""
    spread = _rmse(held.targets - np.average(held.targets, 0, held.weights), held.weights)
    scores = []
    for predictions in (own, linear):
        rmse = _rmse(predictions - held.targets, held.weights) * (scale > 0)
        unexplained = np.divide(rmse, spread, out=np.sign(rmse), where=spread > 0) ** 2
        scores += [(rmse * scale).tolist(), (1 - unexplained).tolist()]
    rmse, r2, linear_rmse, linear_r2 = scores
    return HeldOut(len(held), rmse, r2, linear_rmse, linear_r2, (spread * scale).tolist(), kind)


def recipes(
    prepared: Prepared, held: Rows, entries: Sequence[Entry], bags: Sequence[Bag]
) -> list[RacedRecipe]:
    """Every recipe that finished the race, the heaviest first. Losers have weight 0."""
    weights, names = {bag.entry: bag.weights for bag in bags}, prepared.columns.names
    found = []
    for entry in entries:
        own, errors = weights.get(entry, []), prepared.outputs(entry.held) - held.targets
        read = {int(prepared.order[j]) for member in entry.members for j in member.model.columns}
        found.append(
            RacedRecipe(
                entry.recipe.name,
                len(own),
                float(sum(weight.mean() for weight in own)),
                (_rmse(errors, held.weights) * prepared.scaling.scale).tolist(),
                [names[j] for j in sorted(read)],
            )
        )
    return sorted(found, key=lambda recipe: -recipe.weight)
