"""`optimize`: the best point of a model in a box, with a bound on what any point can reach."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.columns.columns import Key, position
from relufit.deploy.constraints import read_rules
from relufit.deploy.domain import read_domain
from relufit.deploy.importing import import_network
from relufit.deploy.optimization.problem import Problem
from relufit.deploy.optimization.strategy import Minimisation

REPORT_EVERY = 0.25  # seconds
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
    output: Key = 0,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    limits: Mapping[Key, tuple[float | None, float | None]] | None = None,
    time_limit: float | None = 60.0,
    gap: float = 1e-6,
    progress: Callable[[float, float, float], None] | None = None,
) -> Optimum:
    """The global minimum or maximum of one output of a model.

    box: one entry per column, or a dict by name. An entry is (low, high) or a fixed value; for a
        text column, a level or a list of levels. The default is the training range, or any level.
    fixed, integer: values to hold, and columns that take whole numbers, by name or index.
    constraints: each is text such as "a + 2*b <= 5", a (coefficients, low, high), or a SciPy
        LinearConstraint. Text may name outputs too.
    limits: {output: (low, high)}, with None for no limit.
    time_limit: seconds, after which the best point so far is returned, with its bound.
    gap: value and bound have met once they are this close, as a share of the output's standard
        deviation over the box.
    progress: called a few times a second with (seconds, value, bound).

    Raises ValueError if no point meets the constraints, or none was found in time.
    """
    start = time.monotonic()
    sign = {"min": 1, "minimize": 1, "max": -1, "maximize": -1}.get(sense)
    if sign is None:
        raise ValueError(f"sense must be 'min' or 'max'; got {sense!r}.")
    if time_limit is not None and not time_limit > 0:
        raise ValueError(f"The time limit must be above 0 seconds; got {time_limit}.")
    if not 0 <= gap < math.inf:
        raise ValueError(f"The gap must be 0 or more; got {gap}.")
    network = import_network(model)
    domain, names = read_domain(network, box, fixed, integer), network.output_labels
    objective = sign * np.eye(1, len(names), position(output, names))[0]
    rules = read_rules(domain, names, constraints, limits)
    problem = Problem(network, domain, objective, rules, max(gap, 1e-7))
    reported = -math.inf

    def report(bound: float) -> None:
        nonlocal reported
        if progress is not None and (now := time.monotonic()) > reported + REPORT_EVERY:
            reported = now
            progress(now - start, sign * problem.value, sign * min(bound, problem.value))

    seconds = time_limit or math.inf
    deadline = start + max(seconds - RESERVE, 0.9 * seconds)
    minimisation = Minimisation(problem, deadline, report)
    bound = minimisation.run()
    minimisation.zoom()
    if problem.point is None:
        raise ValueError(
            "No point in the box meets the constraints and limits. Loosen them, or widen the box."
            if bound == math.inf
            else "Found no point that meets the constraints and limits in the time allowed. "
            "Loosen them, raise the time limit, or compress the model first."
        )
    row = domain.row(problem.point)
    outputs = network.evaluate(domain.cells(problem.point[None]))[0]
    value = float(outputs @ objective)
    return Optimum(
        x=row,
        value=sign * value,
        bound=sign * float(min(bound, value)),
        proved=bool(value - bound <= problem.tolerance),
        point=dict(zip(domain.columns.names, row.tolist(), strict=True)),
        outputs=dict(zip(names, outputs.tolist(), strict=True)),
        seconds=time.monotonic() - start,
    )
