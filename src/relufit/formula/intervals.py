"""Interval arithmetic on arrays: each result holds the true value for all points of the operands.

Ends are moved outwards after every operation. That covers IEEE rounding, and library functions
that are right to LIBRARY_ULPS. An operand is first cut to the function's domain, so nothing is
claimed where a formula is undefined. An infinite end means "no bound found".
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.formula.tree import UNARY

LIBRARY_ULPS = 8
SPECIAL_ULPS = 64  # for SciPy's erf and gamma functions
STEPS = ("sign", "floor", "ceil")
_ULP, _TINY, _HUGE = 2.0**-52, 2.0**-1000, np.finfo(float).max
_DOMAINS = {  # of the rising functions that are not defined everywhere
    **dict.fromkeys(("sqrt", "log", "log2", "log10"), (0.0, np.inf)),
    **dict.fromkeys(("asin", "acos", "atanh"), (-1.0, 1.0)),
    "log1p": (-1.0, np.inf),
    "acosh": (1.0, np.inf),
}
_GAMMA_DIP = 1.4616321449683623  # where gamma is least


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are numbers or arrays. Use under np.errstate(all="ignore")."""

    low: Any
    high: Any

    @classmethod
    def point(cls, value: Any) -> "Interval":
        return cls(value, value)

    @property
    def width(self) -> Any:
        return self.high - self.low

    @property
    def middle(self) -> Any:
        return self.low / 2 + self.high / 2

    @property
    def magnitude(self) -> Any:
        return np.maximum(-self.low, self.high)

    def hull(self) -> "Interval":
        """One interval around all of an array of them."""
        return Interval(float(np.min(self.low)), float(np.max(self.high)))

    def within(self, low: float, high: float) -> "Interval":
        return Interval(np.clip(self.low, low, high), np.clip(self.high, low, high))

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __abs__(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0.0), self.magnitude)

    def __add__(self, other: "Interval") -> "Interval":
        return _outwards(self.low + other.low, self.high + other.high)

    def __mul__(self, other: "Interval") -> "Interval":
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return _outwards(functools.reduce(np.fmin, ends), functools.reduce(np.fmax, ends))


def power(base: Interval, exponent: float) -> Interval:
    if exponent in (0, 1):
        return base if exponent else Interval.point(np.ones(np.shape(base.low)))
    if exponent < 0:
        return _reciprocal(power(base, -exponent))
    odd = exponent % 2 == 1
    if not odd:
        base = abs(base) if exponent % 2 == 0 else base.within(0.0, np.inf)
    result = _outwards(np.power(base.low, exponent), np.power(base.high, exponent), LIBRARY_ULPS)
    return result if odd else result.within(0.0, np.inf)


def apply(name: str, x: Interval) -> Interval:
    """A function from UNARY, other than those that `taylor` rewrites."""
    function = UNARY[name]
    if name == "abs":
        return abs(x)
    if name in STEPS:
        return Interval(function(x.low), function(x.high))
    x = abs(x) if name == "cosh" else x.within(*_DOMAINS.get(name, (-np.inf, np.inf)))
    ends = function(x.low), function(x.high)
    low, high = np.minimum(*ends), np.maximum(*ends)
    if name in ("sin", "cos"):
        peak = 0.25 if name == "sin" else 0.0
        low = np.where(_meets(x, 2 * np.pi, peak + 0.5), -1.0, low)
        high = np.where(_meets(x, 2 * np.pi, peak), 1.0, high)
    elif name == "tan":
        low, high = np.where(_meets(x, np.pi, 0.5), np.nan, np.array([low, high]))
    elif name == "gamma":
        low = np.where((x.low < _GAMMA_DIP) & (x.high > _GAMMA_DIP), function(_GAMMA_DIP), low)
        low, high = np.where(x.low > 0, np.array([low, high]), np.nan)
    result = _outwards(low, high, SPECIAL_ULPS if name in ("erf", "gamma") else LIBRARY_ULPS)
    return result.within(0.0, np.inf) if name in ("exp", "sqrt") else result


def polygamma(order: float, x: Interval) -> Interval:
    from scipy import special  # slow to import, and seldom needed

    ends = [special.polygamma(order, np.where(x.low > 0, end, np.nan)) for end in (x.low, x.high)]
    return _outwards(np.minimum(*ends), np.maximum(*ends), SPECIAL_ULPS)


def _reciprocal(x: Interval) -> Interval:
    low = np.where((x.low < 0) & (x.high >= 0), -np.inf, np.divide(1.0, x.high))
    high = np.where((x.low <= 0) & (x.high > 0), np.inf, np.divide(1.0, x.low))
    zero = (x.low == 0) & (x.high == 0)
    return _outwards(np.where(zero, np.nan, low), np.where(zero, np.nan, high))


def _meets(x: Interval, period: float, phase: float) -> Any:
    """Whether x may hold period * (phase + a whole number)."""
    turns = _outwards(x.low / period, x.high / period, 2) + Interval.point(-phase)
    return np.ceil(turns.low) <= turns.high


def _outwards(low: Any, high: Any, ulps: int = 1) -> Interval:
    """NaN ends become infinite."""
    low, high = np.minimum(low, _HUGE), np.maximum(high, -_HUGE)
    return Interval(
        np.fmax(low - (abs(low) * (ulps * _ULP) + _TINY), -np.inf),
        np.fmin(high + (abs(high) * (ulps * _ULP) + _TINY), np.inf),
    )
