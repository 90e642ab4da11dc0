"""Intervals around a formula's value and its derivatives, by arithmetic on Taylor series.

A series is a list of Intervals; item n holds the n-th derivative over n!. A function enters by
its derivative alone: g(u) is g(u_0) plus the integral of g'(u) u'.
"""

import functools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from relufit.formula import intervals
from relufit.formula.intervals import STEPS, Interval
from relufit.formula.parsing import parse_formula
from relufit.formula.tree import Call, Tree, substitute

Series = list[Interval]

_ZERO, _ONE = Interval.point(0.0), Interval.point(1.0)
_DERIVATIVE_TEXTS = {
    "abs": "sign(u)",
    "sqrt": "0.5 * u^-0.5",
    "cbrt": "cbrt(u)^-2 / 3",
    "exp": "exp(u)",
    "expm1": "exp(u)",
    "log": "u^-1",
    "log1p": "(1 + u)^-1",
    "log2": "u^-1 / log(2)",
    "log10": "u^-1 / log(10)",
    "sin": "cos(u)",
    "cos": "-sin(u)",
    "tan": "1 + tan(u)^2",
    "asin": "(1 - u^2)^-0.5",
    "acos": "-(1 - u^2)^-0.5",
    "atan": "(1 + u^2)^-1",
    "sinh": "cosh(u)",
    "cosh": "sinh(u)",
    "tanh": "cosh(u)^-2",
    "asinh": "(1 + u^2)^-0.5",
    "acosh": "(u^2 - 1)^-0.5",
    "atanh": "(1 - u^2)^-1",
    "softplus": "sigmoid(u)",
    "erf": "2 / sqrt(pi) * exp(-u^2)",
}
_DERIVATIVES = {name: parse_formula(text).tree for name, text in _DERIVATIVE_TEXTS.items()}
_DERIVATIVES["gamma"] = Call("*", (Call("gamma", ("u",)), Call("polygamma", ("u", 0.0))))
_REWRITE_TEXTS = {
    "sigmoid": "(1 + exp(-u))^-1",
    "erfc": "1 - erf(u)",
    "/": "u * v^-1",
    "pow": "exp(v * log(u))",
    "atan2": "2 * atan(u / (hypot(u, v) + v))",
}
_REWRITES = {name: parse_formula(text).tree for name, text in _REWRITE_TEXTS.items()}


def rewrite(node: Call) -> Tree:
    """A quotient, a power with a variable exponent or atan2, in simpler operations."""
    return substitute(_REWRITES[node.name], dict(zip("uv", node.arguments, strict=False)))


def enclose(tree: Tree, values: Mapping[str, Interval]) -> Interval:
    """An interval around the tree's values, for each box in the arrays `values`."""
    with np.errstate(all="ignore"):
        return _series(tree, {name: [value] for name, value in values.items()}, 1)[0]


def derivatives(tree: Tree, variable: str, at: Interval, order: int) -> list[Interval]:
    """Intervals around the derivatives 0 to `order` of a tree in one variable."""
    with np.errstate(all="ignore"):
        identity = [at, _ONE, *[_ZERO] * order][: order + 1]
        series = _series(tree, {variable: identity}, order + 1)
        shaped = [Interval(*np.broadcast_arrays(c.low, c.high, at.low)[:2]) for c in series]
        return [c * Interval.point(float(math.factorial(n))) for n, c in enumerate(shaped)]


def _series(tree: Tree, values: Mapping[str, Series], length: int) -> Series:
    if isinstance(tree, str):
        return values[tree][:length]
    if not isinstance(tree, Call):
        return [Interval.point(tree), *[_ZERO] * (length - 1)]
    arguments = []
    for argument in tree.arguments:  # a comprehension would double the depth of the stack
        arguments.append(_series(argument, values, length))
    u, v, last = arguments[0], arguments[-1], tree.arguments[-1]
    match tree.name:
        case "+":
            return [a + b for a, b in zip(u, v, strict=True)]
        case "-":
            return [a + -b for a, b in zip(u, v, strict=True)]
        case "*" if isinstance(tree.arguments[0], float):
            return [u[0] * b for b in v]
        case "*":
            return [_total(u[j] * v[n - j] for j in range(n + 1)) for n in range(length)]
        case "min" | "max":
            pick = np.minimum if tree.name == "min" else np.maximum
            value = Interval(pick(u[0].low, v[0].low), pick(u[0].high, v[0].high))
            return [value, *_either(u, v, tree.name == "min")]
        case "pow" if isinstance(last, float):
            slope = Call("*", (last, Call("pow", ("u", last - 1)))) if last else 0.0
            return _integrate(intervals.power(u[0], last), slope, u)
        case "polygamma" if isinstance(last, float):
            slope = Call("polygamma", ("u", last + 1))
            return _integrate(intervals.polygamma(last, u[0]), slope, u)
        case name if name in _REWRITES:
            return _series(_REWRITES[name], {"u": u, "v": v}, length)
        case name if name in STEPS:
            value = intervals.apply(name, u[0])
            jump = np.where(value.width == 0, 0.0, np.inf)
            return [value, *[Interval(-jump, jump)] * (length - 1)]
    return _integrate(intervals.apply(tree.name, u[0]), _DERIVATIVES[tree.name], u)


def _either(u: Series, v: Series, lesser: bool) -> Iterator[Interval]:
    """The derivatives of a minimum or a maximum. Where u and v may cross, it has only a slope."""
    below, above = u[0].high < v[0].low, u[0].low > v[0].high
    one_wins = [below, above] if lesser else [above, below]
    for n, (a, b) in enumerate(zip(u[1:], v[1:], strict=True)):
        low = -np.inf if n else np.minimum(a.low, b.low)
        high = np.inf if n else np.maximum(a.high, b.high)
        yield Interval(
            np.select(one_wins, [a.low, b.low], low), np.select(one_wins, [a.high, b.high], high)
        )


def _integrate(value: Interval, derivative: Tree, u: Series) -> Series:
    if len(u) == 1:
        return [value]
    slope = _series(derivative, {"u": u}, len(u) - 1)
    return [value] + [
        _total(Interval.point(j / n) * u[j] * slope[n - j] for j in range(1, n + 1))
        for n in range(1, len(u))
    ]


def _total(terms: Iterable[Interval]) -> Interval:
    return functools.reduce(operator.add, terms)
