"""`construct`: real weight matrices for a function, with no training."""

from collections.abc import Callable
from typing import Any

from relufit.construction import blueprints
from relufit.construction.arguments import Box, check_smoothness
from relufit.construction.building import build, check_request
from relufit.construction.models import HierarchicalModel
from relufit.construction.result import Construction
from relufit.formula import Formula


def construct(
    f: str | Formula | HierarchicalModel | Callable[..., Any],
    box: Box | None = None,
    tolerance: float | None = None,
    layout: str = "wide",
    *,
    M: int | None = None,
    p: float | None = None,
    C: float | None = None,
) -> Construction:
    """A ReLU network within `.bound` of f everywhere on the box, when evaluated in float64.

    f: a formula such as "sin(3*x + 2*y)", whose bound is derived by interval arithmetic; a
        HierarchicalModel; or a callable on arrays, f(X) or f(x, y), whose bound rests on p and C.
    box: {"x": (0, 1), "y": (0, 1)}, which also orders the network's inputs; or a list of pairs,
        which a formula's variables take in alphabetical order. A model's default is the unit cube.
    tolerance: the largest absolute error. Or give M, for M^2 cells per axis and error O(M^-2p).
    layout: "wide" has depth O(log M); "deep" has a width that does not grow with M.
    p, C: the smoothness; for a whole p, C bounds the p-th derivative along each axis. A formula
        needs neither, and takes p wherever it is that smooth.

    Raises ValueError, with the size it would take, for what float64 or memory cannot hold.

    >>> built = construct("sin(3*x + 2*y)", {"x": (0, 1), "y": (0, 1)}, tolerance=1e-4)
    >>> built.predict([[0.1, 0.2]]).round(3), built.bound <= 1e-4  # (rows, inputs) to (rows,)
    (array([0.644]), True)
    """
    check_request(tolerance, M, layout)
    check_smoothness(p, C)
    if isinstance(f, HierarchicalModel):
        if p is not None or C is not None:
            raise ValueError("A model's nodes carry their own p and C. Leave them out here.")
        blueprint = blueprints.model_blueprint(f, box, keep_p=M is not None)
    elif box is None:
        raise ValueError('Give a box, such as {"x": (0, 1)}.')
    elif isinstance(f, str | Formula):
        if C is not None:
            raise ValueError("For a formula, C is derived. Leave it out, or give a callable.")
        blueprint = blueprints.formula_blueprint(f, box, p)
    elif callable(f):
        blueprint = blueprints.callable_blueprint(f, box, p, C)
    else:
        raise TypeError(f"f must be a formula, a callable or a model; got a {type(f).__name__}.")
    return build(blueprint, tolerance, M, layout)
