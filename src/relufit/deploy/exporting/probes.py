"""The points on which an export is compared with `predict`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.deploy.exporting.draft import Source

MOST, FEWEST = 2048, 128
WORK = 1e10  # multiplications by the dense layers, which limits the count for a big model
GAP_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Probes:
    """Plain inputs, the model's outputs there, and how much each output varies and measures."""

    inputs: np.ndarray
    outputs: np.ndarray
    spreads: np.ndarray
    sizes: np.ndarray
    account: str

    def errors(self, run: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The largest distance for each output."""
        return abs(np.asarray(run(self.inputs), float) - self.outputs).max(axis=0)


def make_probes(source: Source, X: Any) -> Probes:
    network, domain, rng = source.network, source.domain, np.random.default_rng(0)
    columns = network.columns
    count = int(np.clip(WORK / network.n_dense_weights, FEWEST, MOST))
    if domain is None:
        cells = rng.standard_normal((count, len(columns.each)))
        place = "of a standard normal sample, as the model has no ranges"
        for j, column in enumerate(columns.each):
            if column.kind == "text":
                cells[:, j] = rng.integers(len(column.levels), size=count)
    else:
        cells, place = domain.cells(domain.sample(count, rng)), "across the inputs' ranges"
    gaps = rng.random(cells.shape) < [GAP_SHARE * column.has_gaps for column in columns.each]
    groups = [np.where(gaps, np.nan, cells)]
    if X is not None:
        groups.append(rng.permutation(network.cells(X))[:count])
    each = [network.evaluate(group) for group in groups]
    spreads = np.min([outputs.std(axis=0) for outputs in each], axis=0)
    if source.polyline is not None:
        groups.append(rng.permutation(source.polyline.x)[:count, None])
        each = [source.polyline(group) for group in groups]
    inputs, outputs = columns.inputs(np.vstack(groups)), np.vstack(each)
    sizes = abs(outputs).max(axis=0)
    return Probes(inputs, outputs, spreads, sizes, f"{len(inputs):,} points {place}")
