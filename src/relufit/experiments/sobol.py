"""`sensitivity`: Sobol indices, and the distribution of an output when its inputs scatter.

    first_j = Var E[f | x_j] / Var f        the share of the variance that x_j explains alone
    total_j = E Var[f | all but x_j] / Var f        the share that is left if only x_j varies

SciPy estimates both from pairs of points that share x_j, or all but x_j. Independent batches of
scrambled Sobol points give the sampling errors. Under constraints, a pair's other coordinates are
drawn again until they are allowed; the inputs are then dependent, and first_j may exceed total_j.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats

from relufit.columns.columns import Key
from relufit.deploy.constraints import listed, read_weights
from relufit.deploy.domain import column_entries
from relufit.deploy.importing import import_network
from relufit.deploy.region import Region, read_region, split_box

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BATCH = 1024
LEAST_BATCHES, MOST_BATCHES = 8, 64
ENOUGH = 0.002  # the standard error at which sampling stops
REDRAWS = 500


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The indices and their standard errors have one value per column, by name.

    `values` is a sample of the output, and `outside` the share of it for which some input lay
    beyond the model's data. The errors are those of sampling, and leave out the model's own.
    """

    first: pd.Series
    total: pd.Series
    first_error: pd.Series
    total_error: pd.Series
    name: str
    values: np.ndarray
    outside: float

    @property
    def frame(self) -> pd.DataFrame:
        """One row per column, the most important first."""
        names = "first", "first_error", "total", "total_error"
        table = pd.DataFrame({name: getattr(self, name) for name in names})
        return table.sort_values("total", ascending=False, kind="stable")

    def plot(self) -> "Figure":
        """The indices as bars, beside a histogram of the output."""
        from relufit.experiments.plots import plot_sensitivity

        return plot_sensitivity(self.frame, self.name, self.values)

    def __repr__(self) -> str:
        low, middle, high = np.quantile(self.values, [0.05, 0.5, 0.95])
        lines = [
            f"Shares of the variance of {self.name}: first alone, total with interactions.",
            self.frame.to_string(float_format="{:.3f}".format),
            f"{self.name}: mean {self.values.mean():.5g}, standard deviation "
            f"{self.values.std():.3g}, median {middle:.5g}; 90% lie from {low:.5g} to {high:.5g}.",
        ]
        if self.outside >= 0.005:
            lines.append(f"{self.outside:.0%} of the inputs drawn lie beyond the model's data.")
        return "\n".join(lines)


def sensitivity(
    model: Any,
    box: Any = None,
    *,
    output: Key | Mapping[Key, float] = 0,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    seed: int = 0,
) -> Sensitivity:
    """How much of an output's variance is due to each column.

    The arguments are as for `optimize`. An input is uniform over its range or its levels, unless
    its entry in the box is a SciPy distribution, such as `scipy.stats.norm(20, 2)`.

    >>> plane = [([[1.0], [2.0]], [0.0])]  # x0 + 2 x1
    >>> sensitivity(plane, [(0, 1), (0, 1)]).total.round(2).tolist()
    [0.2, 0.8]
    """
    network = import_network(model)
    columns, outputs = network.columns, network.output_labels
    box, own = split_box(box, columns.names)
    entries, quantiles = column_entries(box, columns, fixed), {}
    for j, (column, entry) in enumerate(zip(columns.each, entries, strict=True)):
        if (quantile := getattr(entry, "ppf", getattr(entry, "icdf", None))) is not None:
            quantiles[j], entries[j] = quantile, tuple(quantile([0.001, 0.999]))
            if column.kind == "text" or column.cycle or not np.isfinite(entries[j]).all():
                raise ValueError(f"Column {column.name!r} cannot follow that distribution.")
    constraints = [*own, *listed(constraints)]
    region = read_region(columns, outputs, dict(enumerate(entries)), None, integer, constraints)
    if region.rules.involve_outputs.any():
        raise ValueError("For sensitivity, a constraint may name only inputs.")
    domain, weights, rng = region.domain, read_weights(output, outputs), np.random.default_rng(seed)
    names = columns.given.names  # a date takes its calendar inputs along
    free = (domain.leaders == np.c_[: len(names)])[(domain.high > domain.low)[: len(names)]]
    if not len(free):
        raise ValueError("The box holds every column fixed, so nothing varies.")

    def draw(shares: np.ndarray) -> np.ndarray:
        points = domain.from_shares(shares)
        for j, quantile in quantiles.items():
            values = quantile(shares[:, j].clip(1e-12))
            points[:, j] = np.rint(values) if domain.whole[j] else values
        return domain.tied(points)

    def f(points: np.ndarray) -> np.ndarray:
        return (network.evaluate(domain.cells(points)) @ weights)[None]

    indices: list[list[np.ndarray]] = []
    values, outside, errors = [], [], np.ones(1)
    while len(indices) < LEAST_BATCHES or (errors.max() > ENOUGH and len(indices) < MOST_BATCHES):
        halves = np.hsplit(stats.qmc.Sobol(2 * len(entries), rng=rng).random(BATCH), 2)
        drawn_A, drawn_B = map(draw, halves)
        A, B = (_allowed(region, draw, rng, points) for points in (drawn_A, drawn_B))
        known = {"f_A": f(A), "f_B": f(B)}
        first, total = _indices(known, [f(_mixed(region, draw, rng, A, drawn_B, j)) for j in free])
        if len(region.limits):  # without constraints, the same points serve both
            first, _ = _indices(known, [f(_mixed(region, draw, rng, B, drawn_A, ~j)) for j in free])
        indices.append([first @ free, total @ free])
        errors = np.std(indices, axis=0) / np.sqrt(max(len(indices) - 1, 1))
        values.append(known["f_A"][0])
        outside.append(network.outside_range(domain.rows(A)).mean())
    name = "the weighted sum" if isinstance(output, Mapping) else outputs[weights.argmax()]
    parts = (*np.mean(indices, axis=0).clip(0, 1), *errors)
    first, total, first_error, total_error = (pd.Series(p[: len(names)], names) for p in parts)
    sample, beyond = np.concatenate(values), float(np.mean(outside))
    return Sensitivity(first, total, first_error, total_error, name, sample, beyond)


Draw = Callable[[np.ndarray], np.ndarray]


def _indices(known: dict[str, np.ndarray], crossed: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    padded = [*crossed, known["f_A"]]  # SciPy fails on a single input
    found = stats.sobol_indices(func=known | {"f_AB": padded}, n=BATCH)
    return found.first_order[:-1], found.total_order[:-1]


def _allowed(region: Region, draw: Draw, rng: np.random.Generator, drawn: np.ndarray) -> np.ndarray:
    points = _mixed(region, draw, rng, drawn, drawn, np.ones(drawn.shape[1], bool))
    if not region.allows(points).all():
        raise ValueError(
            f"The constraints on {region.constrained} leave the inputs too little room to vary "
            "one at a time. Under an equality, fit the model without one of its columns."
        )
    return points


def _mixed(
    region: Region,
    draw: Draw,
    rng: np.random.Generator,
    base: np.ndarray,
    donor: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """`base` with these columns from `donor`, or drawn afresh where that is not allowed."""
    points = np.where(columns, donor, base)
    broken = np.flatnonzero(~region.allows(points))
    for _ in range(REDRAWS):
        if not len(broken):
            break
        fresh = draw(rng.random((len(broken), len(columns))))
        points[broken] = np.where(columns, fresh, base[broken])
        broken = broken[~region.allows(points[broken])]
    points[broken] = base[broken]
    return points
