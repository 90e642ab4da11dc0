"""The points on which an export is compared with `predict`."""

from typing import Any

import numpy as np

from relufit.deploy.exporting.draft import Probes, Source

MOST, FEWEST = 2048, 128
WORK = 1e10  # multiplications by the dense layers, which limits the count for a big model
GAP_SHARE = 0.1


def sample_cells(source: Source, count: int, rng: np.random.Generator) -> np.ndarray:
    """Across the domain, with every kind of level and gap."""
    domain, columns = source.domain, source.network.columns.each
    if domain is None:
        cells = rng.standard_normal((count, len(columns)))
        for j, column in enumerate(columns):
            if column.kind == "text":
                cells[:, j] = rng.integers(len(column.levels), size=count)
    else:
        cells = domain.cells(domain.sample(count, rng))
    gaps = rng.random(cells.shape) < [GAP_SHARE * column.has_gaps for column in columns]
    return np.where(gaps, np.nan, cells)


def make_probes(source: Source, X: Any) -> Probes:
    network, rng = source.network, np.random.default_rng(0)
    count = int(np.clip(WORK / network.n_dense_weights, FEWEST, MOST))
    groups, place = [sample_cells(source, count, rng)], "across the inputs' ranges"
    if source.domain is None:
        place = "of a standard normal sample, as the model has no ranges"
    if X is not None:
        groups.append(rng.permutation(network.cells(X))[:count])
    each = [network.evaluate(group) for group in groups]
    spreads = np.min([outputs.std(axis=0) for outputs in each], axis=0)
    if source.polyline is not None:
        groups.append(rng.permutation(source.polyline.x)[:count, None])
        each = [source.polyline(group) for group in groups]
    if source.exact is not None:
        within = groups[: 1 + (X is not None)]
        each[: len(within)] = map(source.exact, within)
    inputs, outputs = network.columns.inputs(np.vstack(groups)), np.vstack(each)
    sizes = abs(outputs).max(axis=0)
    return Probes(inputs, outputs, spreads, sizes, f"{len(inputs):,} points {place}")
