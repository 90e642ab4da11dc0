"""`optimize`: the best point of a model in a box, with a bound on what any point can reach."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.columns.columns import Key
from relufit.deploy.constraints import read_weights
from relufit.deploy.importing import import_network
from relufit.deploy.optimization.local_search import search
from relufit.deploy.optimization.problem import Problem
from relufit.deploy.optimization.strategy import Minimisation
from relufit.deploy.region import Region, read_region
from relufit.network.network import Network

REPORT_EVERY = 0.25  # seconds
SIGNS = {"min": 1, "minimize": 1, "max": -1, "maximize": -1}
MARGIN_ROUNDS = 3  # of local search
MARGIN_BOUND_SECONDS = 2.0  # once a margin is known to cost something, the bound cannot meet
RESERVE = 0.5  # seconds of the time limit, for the step that is under way to end


@dataclass(frozen=True, eq=False)
class Optimum:
    """`value` is the model's prediction at `x`, and no allowed point does better than `bound`.

    `x` is a row that `predict` takes; `point` and `outputs` give it and all its predictions by
    name. `proved` says that value and bound met, within the gap asked for.
    """

    x: np.ndarray
    value: float
    bound: float
    proved: bool
    point: dict[str, Any]
    outputs: dict[str, float]
    seconds: float

    @property
    def gap(self) -> float:
        """At most how much better the true optimum is, in the output's units."""
        return abs(self.value - self.bound)


def optimize(
    model: Any,
    box: Any = None,
    sense: str = "min",
    *,
    output: Key | Mapping[Key, float] = 0,
    equal_to: float | None = None,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    limits: Mapping[Key, tuple[float | None, float | None]] | None = None,
    margin: float | None = None,
    time_limit: float | None = 60.0,
    gap: float = 1e-6,
    progress: Callable[[float, float, float], None] | None = None,
) -> Optimum:
    """The global minimum or maximum of a model's output.

    box: one entry per column, or a dict by name. An entry is a fixed value, a list of levels, or
        (low, high), which "log" and "integer" may follow. The default is the training range, or
        any level. A dict may also have the entry "constraints".
    output: a name or an index, or {output: weight} for a weighted sum.
    equal_to: come as near as possible to this value, in place of `sense`.
    fixed, integer: values to hold, and columns that take whole numbers, by name or index.
    constraints: each is text such as "a + 2*b <= 5", a (coefficients, low, high), or a SciPy
        LinearConstraint. Text may name outputs too.
    limits: {output: (low, high)}, with None for no limit.
    margin: a coverage, such as 0.9. Limits and constraints on outputs must then hold over the
        model's whole interval. The bound is that of the problem without a margin.
    time_limit: seconds, after which the best point so far is returned, with its bound.
    gap: value and bound have met once they are this close, as a share of the output's standard
        deviation over the box; in a box far wider than the data, as a share of the value.
    progress: called a few times a second with (seconds, value, bound).

    Raises ValueError if no point meets the constraints, or none was found in time.

    >>> from relufit import Polyline
    >>> best = optimize(Polyline([0, 1, 3], [2, 0, 4]), (0, 3), equal_to=3)
    >>> round(best.point["x"], 4), best.proved
    (2.5, True)
    """
    start = time.monotonic()
    if sense not in SIGNS:
        raise ValueError(f"sense must be 'min' or 'max'; got {sense!r}.")
    if time_limit is not None and not time_limit > 0:
        raise ValueError(f"The time limit must be above 0 seconds; got {time_limit}.")
    if not 0 <= gap < math.inf:
        raise ValueError(f"The gap must be 0 or more; got {gap}.")
    if equal_to is not None and not math.isfinite(equal_to):
        raise ValueError(f"The value to equal must be a finite number; got {equal_to}.")
    network = import_network(model)
    names = network.output_labels
    region = read_region(network.columns, names, box, fixed, integer, constraints, limits)
    weights, gap = read_weights(output, names), max(gap, 1e-7)
    check_margin(region, margin)
    seconds, reported = time_limit or math.inf, -math.inf
    deadline = start + max(seconds - RESERVE, 0.9 * seconds)

    def report(value: float, bound: float) -> None:
        nonlocal reported
        if progress is not None and (now := time.monotonic()) > reported + REPORT_EVERY:
            reported = now
            progress(now - start, value, bound)

    if equal_to is None:
        sides = [_Side(network, region, weights, SIGNS[sense], None, gap, margin)]
    else:
        sides = [_Side(network, region, weights, sign, equal_to, gap, margin) for sign in (1, -1)]
        for side in sides:
            search(side.problem, start + (deadline - start) / 4)
        sides.sort(key=lambda side: side.value)
    for left, side in zip(range(len(sides), 0, -1), sides, strict=True):
        if min(each.value for each in sides) > side.bound + side.problem.tolerance:
            now = time.monotonic()
            side.solve(now + (deadline - now) / left, report)
    best, bound = min(sides, key=lambda side: side.value), min(side.bound for side in sides)
    if (point := best.problem.point) is None:
        raise ValueError(no_point(margin, proved=bound == math.inf))
    row = region.domain.rows(point[None])[0]
    outputs = network.evaluate(region.domain.cells(point[None]))[0]
    value, apart = float(outputs @ weights), max(best.value - bound, 0)
    return Optimum(
        x=row[: len(network.columns.given.each)],
        value=value,
        bound=float(value - best.sign * apart),
        proved=bool(apart <= best.problem.tolerance),
        point=dict(zip(region.domain.columns.names, row.tolist(), strict=True)),
        outputs=dict(zip(names, outputs.tolist(), strict=True)),
        seconds=time.monotonic() - start,
    )


def check_margin(region: Region, margin: float | None) -> None:
    if margin is not None and not 0 < margin < 1:
        raise ValueError(f"The margin is a coverage between 0 and 1, as in 0.9; got {margin}.")
    if margin is not None and not region.rules.involve_outputs.any():
        raise ValueError("A margin applies to limits on outputs. Give one, or leave it out.")


def no_point(margin: float | None, proved: bool) -> str:
    if proved:
        return (
            "No point in the box meets the constraints and limits. Loosen them, or widen the box."
        )
    if margin is not None:
        return (
            f"Found no point whose {100 * margin:g}% interval meets the limits. "
            "Loosen them, lower the margin, or fit the model to more runs."
        )
    return (
        "Found no point that meets the constraints and limits in the time allowed. "
        "Loosen them, raise the time limit, or compress the model first."
    )


class _Side:
    """Minimise sign * (outputs @ weights). To equal a value is to approach it from both sides.

    `value` and `bound` are signed, and measured from `wanted` if there is one.
    """

    def __init__(
        self,
        network: Network,
        region: Region,
        weights: np.ndarray,
        sign: int,
        wanted: float | None,
        gap: float,
        margin: float | None,
    ) -> None:
        self.sign, self.origin = sign, sign * (wanted or 0)
        self.bound = -math.inf if wanted is None else 0.0
        floor = None if wanted is None else self.origin
        self.problem = Problem(network, region, sign * weights, gap, margin, floor)

    @property
    def value(self) -> float:
        return self.problem.value - self.origin

    def solve(self, deadline: float, report: Callable[[float, float], None]) -> None:
        own, sign = self.problem, self.sign
        plain = own
        if own.margin is not None:  # intervals are no ReLU network: only a search can follow them
            for _ in range(MARGIN_ROUNDS):
                search(own, (time.monotonic() + deadline) / 2)
            search(plain := own.without_margin(), (time.monotonic() + deadline) / 2)
            if plain.value < own.value - own.tolerance:
                deadline = min(deadline, time.monotonic() + MARGIN_BOUND_SECONDS)

        def tell(bound: float) -> None:
            report(sign * own.value, sign * min(bound, own.value))

        minimisation = Minimisation(plain, deadline, tell, self.bound + self.origin)
        self.bound = minimisation.run() - self.origin
        if plain is not own and plain.point is not None:
            own.offer(plain.point[None])
