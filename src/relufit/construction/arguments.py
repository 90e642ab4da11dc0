"""Checking what callers hand to a construction: boxes, callables and smoothness."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from relufit.construction.nodes.from_formula import LARGEST_VALUE
from relufit.construction.splines.quasi_interpolation import MAX_SMOOTHNESS
from relufit.formula.intervals import Interval

Box = Mapping[str, Sequence[float]] | Sequence[Sequence[float]] | Sequence[float] | np.ndarray


def read_box(box: Box, names: Sequence[str] | None = None) -> dict[str, Interval]:
    """From a mapping, a list of pairs or one pair. Pairs take `names`, or else x0, x1, ..."""
    try:
        ends = np.array([*box.values()] if isinstance(box, Mapping) else box, float, ndmin=2)
    except (TypeError, ValueError):
        ends = np.zeros(0)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(
            f'The box needs a pair (low, high) per input, as in {{"x": (0, 1)}}; got {box!r:.80}.'
        )
    if isinstance(box, Mapping):
        names = [str(name) for name in box]
    elif not names:
        names = [f"x{j}" for j in range(len(ends))]
    elif len(names) != len(ends):
        raise ValueError(f"The box has {len(ends)} ranges for the variables {', '.join(names)}.")
    for name, (low, high) in zip(names, ends, strict=True):
        if not -LARGEST_VALUE <= low <= high <= LARGEST_VALUE:
            raise ValueError(
                f"The range of {name} needs low <= high, both within {LARGEST_VALUE:g} of zero; "
                f"got ({low:g}, {high:g})."
            )
    return {name: Interval(*pair) for name, pair in zip(names, ends.tolist(), strict=True)}


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Alphabetical, with x2 before x10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def check_smoothness(p: float | None, C: float | None) -> None:
    if p is not None and not 0 < p <= MAX_SMOOTHNESS:
        raise ValueError(
            f"p must be above 0, and at most {MAX_SMOOTHNESS}, as float64 gains nothing from more; "
            f"got {p}."
        )
    if C is not None and not 0 <= C < math.inf:
        raise ValueError(f"C must be a finite number from 0 up; got {C}.")


def on_rows(function: Callable[..., Any], arity: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function of a matrix of points, from f(X) or from f(x, y, ...) with an array each."""
    spread = arity > 1 and _takes_several(function)

    def evaluate(X: np.ndarray) -> np.ndarray:
        try:
            values = np.asarray(function(*X.T.copy()) if spread else function(X.copy()))
        except TypeError as error:
            raise ValueError(
                f"The function failed on arrays of points ({error}). It must take one array per "
                "argument or one matrix of rows; np.vectorize adapts a function of numbers."
            ) from error
        if values.dtype.kind not in "fiub" or values.size != len(X):
            raise ValueError(
                f"The function must give one real number per point; for {len(X)} points it gave "
                f"{values.dtype} values of shape {values.shape}."
            )
        values = values.ravel().astype(float)
        check_finite(values, X, [f"argument {j + 1}" for j in range(arity)])
        return values

    return evaluate


def argument_order(function: Callable[..., Any], names: Sequence[str]) -> list[int]:
    """Which input each argument takes: the one of its name if the names agree, else its place."""
    try:
        parameters = list(_parameters(function))[: len(names)]
    except ValueError:  # a built-in without a signature
        parameters = []
    agree = sorted(parameters) == sorted(names)
    return [names.index(name) for name in (parameters if agree else names)]


def check_finite(values: np.ndarray, X: np.ndarray, names: Iterable[str]) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        place = ", ".join(f"{name} = {x:g}" for name, x in zip(names, X[bad[0]], strict=True))
        raise ValueError(
            f"The function is {values[bad[0]]} at {place}. Choose a box on which it is finite."
        )


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(getattr(function, "pyfunc", function)).parameters


def _takes_several(function: Callable[..., Any]) -> bool:
    if isinstance(function, np.ufunc):
        return function.nin > 1
    parameters = _parameters(function).values()
    required = [p for p in parameters if p.default is p.empty and p.kind < p.KEYWORD_ONLY]
    return len(required) > 1 or any(p.kind is p.VAR_POSITIONAL for p in required)
