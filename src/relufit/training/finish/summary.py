"""The held-out errors of a fit and of its recipes, as facts. Errors are standardised."""

from collections.abc import Sequence

import numpy as np

from relufit.network.classes import ClassScores
from relufit.network.facts import HeldOut, RacedRecipe, UnlikeKind
from relufit.training.data.encoding import Rows
from relufit.training.ensemble.bag import Bag
from relufit.training.likelihoods.classes import Classes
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


def class_scores(
    prepared: Prepared, rows: np.ndarray | slice, own: np.ndarray, linear: np.ndarray
) -> dict[str, ClassScores]:
    """From the blend's and the linear fit's probabilities on these rows, if of classes."""
    if not isinstance(prepared.sample.likelihood, Classes):
        return {}
    held, copies = prepared.sample.rows.take(rows), prepared.copies[rows]
    weights = held.weights.astype(float) * copies.sum() / held.weights.sum()
    constant = np.tile(np.average(held.targets, 0, weights), (len(own), 1))
    actual, *shares = (
        np.hstack([1 - each, each]) if each.shape[1] == 1 else each
        for each in (held.targets, own, linear, constant)
    )
    named = zip(("network", "linear fit", "constant"), shares, strict=True)
    return {name: ClassScores.of(each, actual.argmax(axis=1), weights) for name, each in named}


def recipes(
    prepared: Prepared, held: Rows, entries: Sequence[Entry], bags: Sequence[Bag]
) -> list[RacedRecipe]:
    """Every recipe that finished the race, the heaviest first. Losers have weight 0."""
    weights, names = {bag.entry: bag.weights for bag in bags}, prepared.columns.names
    found, total = [], sum(weight.mean() for bag in bags for weight in bag.weights)
    for entry in entries:
        own, errors = weights.get(entry, []), prepared.outputs(entry.held) - held.targets
        read = {int(prepared.order[j]) for member in entry.members for j in member.model.columns}
        found.append(
            RacedRecipe(
                entry.recipe.name,
                len(own),
                float(sum(weight.mean() for weight in own) / total),
                (_rmse(errors, held.weights) * prepared.scaling.scale).tolist(),
                [names[j] for j in sorted(read)],
            )
        )
    return sorted(found, key=lambda recipe: -recipe.weight)
