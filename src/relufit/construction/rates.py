"""The rate and the network sizes of Kohler and Langer's Theorem 1.

A *constraint* is a pair (p, K): a node of the model is p times differentiable in K arguments.
"""

import math
from collections.abc import Iterable

Constraints = Iterable[tuple[float, int]]

# (depth constant, width constant). The theorem says only "large enough"; these values are ours.
DEFAULT_CONSTANTS = {"wide": (0.4, 10.0), "deep": (0.5, 16.0)}


def rate_exponent(constraints: Constraints) -> float:
    """The smallest 2p / (2p + K). Up to logarithms, the L2 error falls as n to minus this power.

    >>> rate_exponent([(2, 1), (3, 2)])  # pairs (p, K)
    0.75
    """
    pairs = list(constraints)
    if not pairs:
        raise ValueError("Give at least one pair (smoothness p, order K).")
    for p, order in pairs:
        if not (p > 0 and 1 <= order < math.inf and order == int(order)):
            raise ValueError(
                f"The smoothness must be positive, and the order a whole number from 1 up; "
                f"got {p} and {order}."
            )
    return min(1 / (1 + order / (2 * p)) for p, order in pairs)


def theorem_sizes(
    n: int,
    constraints: Constraints,
    regime: str = "wide",
    *,
    depth_constant: float | None = None,
    width_constant: float | None = None,
) -> tuple[int, int]:
    """(depth, width) for n samples. With A the largest n^(K / (2 (2p + K))), rounded up:

        wide:  depth = depth_constant * log(n)        width = width_constant * A
        deep:  depth = depth_constant * A * log(n)    width = width_constant

    The paper gives the constants no value. The defaults (wide 0.4 and 10, deep 0.5 and 16) are
    ours, chosen to give sizes that can be trained, and carry no guarantee.

    >>> theorem_sizes(1000, [(2, 1), (3, 2)], "wide")
    (3, 24)
    """
    if regime not in DEFAULT_CONSTANTS:
        raise ValueError(f"regime must be 'wide' or 'deep'; got {regime!r}.")
    if not 1 <= n < math.inf:
        raise ValueError(f"The number of samples must be at least 1; got {n}.")
    depth = DEFAULT_CONSTANTS[regime][0] if depth_constant is None else depth_constant
    width = DEFAULT_CONSTANTS[regime][1] if width_constant is None else width_constant
    if not (0 < depth < math.inf and 0 < width < math.inf):
        raise ValueError(f"The constants must be positive numbers; got {depth} and {width}.")
    growth = n ** ((1 - rate_exponent(constraints)) / 2)
    if regime == "wide":
        return _round_up(depth * math.log(n)), _round_up(width * growth)
    return _round_up(depth * growth * math.log(n)), _round_up(width)


def _round_up(size: float) -> int:
    return max(1, math.ceil(round(size, 9)))  # so that 1024^0.1 counts as 2
