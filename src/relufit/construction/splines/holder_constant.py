"""The Hölder constant C for which a formula in one variable is (p, C)-smooth.

With p = q + s, q whole and 0 < s <= 1, that is |f^(q)(x) - f^(q)(z)| <= C |x - z|^s.
"""

import math

from relufit.formula.intervals import Interval
from relufit.formula.ranges import derivative_range
from relufit.formula.tree import Call, Tree


def smoothness_constant(tree: Tree, variable: str, over: Interval, p: float) -> float:
    """C on the interval `over`, or infinity if none is found."""
    q = math.ceil(p) - 1
    s = p - q
    steepest = float(derivative_range(tree, variable, over, q + 1).magnitude)
    if steepest == math.inf:
        return _power_constant(tree, variable, over, p)
    if s == 1:
        return steepest
    # The difference is at most min(a, b |x - z|), so at most a^(1 - s) (b |x - z|)^s.
    return derivative_range(tree, variable, over, q).width ** (1 - s) * steepest**s


def _power_constant(tree: Tree, variable: str, over: Interval, p: float) -> float:
    """For x^a at 0, whose derivative of order q is a multiple of x^(a - q), with a - q < 1."""
    match tree:
        case Call("sqrt", (base,)) if base == variable and p <= 0.5:
            a = 0.5
        case Call("pow", (base, float(a))) if base == variable and p <= a < math.ceil(p):
            pass
        case _:
            return math.inf
    return math.prod(a - i for i in range(math.ceil(p) - 1)) * over.width ** (a - p)
