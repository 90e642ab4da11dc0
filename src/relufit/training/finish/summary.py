"""What a fit found out, as the JSON-ready values of `Network.facts`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from relufit.training.data.encoding import Rows
from relufit.training.data.targets import Scaling
from relufit.training.ensemble.bag import Bag
from relufit.training.recipes.base import Entry
from relufit.training.recipes.sample import Sample
from relufit.training.recipes.screening import SHUFFLED_ROWS


def _rmse(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(np.average(errors.astype(float) ** 2, axis=0, weights=weights))


def held_out(
    rows: Rows, scaling: Scaling, errors: np.ndarray, linear: np.ndarray
) -> dict[str, Any]:
    """From the blend's and the linear fit's standardised errors on these rows."""
    spread = _rmse(rows.targets - np.average(rows.targets, 0, rows.weights), rows.weights)
    found: dict[str, Any] = {"rows": len(rows), "constant_rmse": (spread * scaling.scale).tolist()}
    for prefix, own in (("", errors), ("linear_", linear)):
        rmse = _rmse(own, rows.weights) * (scaling.scale > 0)
        unexplained = np.divide(rmse, spread, out=np.sign(rmse), where=spread > 0) ** 2
        found[f"{prefix}rmse"] = (rmse * scaling.scale).tolist()
        found[f"{prefix}r2"] = (1 - unexplained).tolist()
    return found


def recipes(
    sample: Sample,
    judged: np.ndarray,
    scaling: Scaling,
    entries: Sequence[Entry],
    errors: np.ndarray,
    bags: Sequence[Bag],
) -> list[dict[str, Any]]:
    """Every recipe that finished the race, the heaviest first. Losers have weight 0."""
    by_name, names, found = (
        {bag.entry.recipe.name: bag for bag in bags},
        sample.encoding.columns.names,
        [],
    )
    for entry, own in zip(entries, errors, strict=True):
        bag = by_name.get(entry.recipe.name, Bag(entry, [], []))
        read = sorted({j for member in entry.members for j in member.model.columns})
        found.append(
            {
                "name": entry.recipe.name,
                "members": len(bag.members),
                "weight": float(sum(weight.mean() for weight in bag.weights)),
                "held_out_rmse": (_rmse(own, sample.rows.weights[judged]) * scaling.scale).tolist(),
                "columns": [names[j] for j in read],
            }
        )
    return sorted(found, key=lambda recipe: -recipe["weight"])


def importance_shares(sample: Sample, bags: Sequence[Bag]) -> np.ndarray:
    """Each column's share of the change that shuffling columns makes, from one member per bag."""
    knots, positions = sample.encoding.knots, sample.rows.inputs[:SHUFFLED_ROWS]
    effects = np.sum(
        [b.members[0].shuffled_changes(knots, positions) * np.mean(sum(b.weights)) for b in bags], 0
    )
    return effects / (effects.sum() or 1.0)
