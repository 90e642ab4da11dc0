"""Tight ranges over a box, by halving the parts whose interval decides the answer."""

from collections.abc import Callable, Mapping

import numpy as np

from relufit.formula.intervals import Interval
from relufit.formula.taylor import derivatives, enclose
from relufit.formula.tree import Tree, subtrees, variables

Boxes = Mapping[str, Interval]

MAX_PARTS = 8_192
MAX_HALVINGS = 100
SLACK = 0.02  # how far, as a share of its width, a range may reach past the values seen


def cover(tree: Tree, box: Boxes) -> Boxes:
    """Parts of the box, as arrays, on which the tree's intervals are tight if that is in reach."""
    used = {name: box[name] for name in variables(tree)}
    return _refine(lambda parts: enclose(tree, parts), used) if repeats(tree) else used


def repeats(tree: Tree) -> bool:
    """Whether a variable appears twice. Only then is a plain interval wider than the range."""
    return sum(isinstance(node, str) for node in subtrees(tree)) > len(variables(tree))


def value_range(tree: Tree, box: Boxes) -> Interval:
    return enclose(tree, cover(tree, box)).hull()


def derivative_range(tree: Tree, variable: str, over: Interval, order: int) -> Interval:
    def derivative(parts: Boxes) -> Interval:
        return derivatives(tree, variable, parts[variable], order)[order]

    found = derivative(_refine(derivative, {variable: over}, first_halvings=6)).hull()
    margin = 1e-9 * found.magnitude  # for the rounded constants in the rules of differentiation
    return Interval(found.low - margin, found.high + margin) if margin < np.inf else found


def _refine(function: Callable[[Boxes], Interval], box: Boxes, first_halvings: int = 3) -> Boxes:
    def named(low: np.ndarray, high: np.ndarray) -> Boxes:
        return {name: Interval(low[:, j], high[:, j]) for j, name in enumerate(box)}

    low = np.array([[side.low for side in box.values()]], float)
    high = np.array([[side.high for side in box.values()]], float)
    sides = (high - low)[0]
    for _ in range(first_halvings):
        low, high = _halve(low, high, sides)
    settled: list[tuple[np.ndarray, np.ndarray]] = []
    least, most = np.inf, -np.inf
    for _ in range(MAX_HALVINGS):
        middle = low / 2 + high / 2
        found = function(named(np.vstack([low, middle]), np.vstack([high, middle])))
        count = len(low)
        least = min(least, float(found.high[count:].min()))
        most = max(most, float(found.low[count:].max()))
        slack = SLACK * max(most - least, 1e-3 * max(abs(least), abs(most)))
        loose = (found.low[:count] < least - slack) | (found.high[:count] > most + slack)
        unbounded = ~np.isfinite(found.magnitude[:count])
        loose |= unbounded
        if 2 * loose.sum() > MAX_PARTS / (1 if unbounded.any() else 8) or not loose.any():
            break
        settled.append((low[~loose], high[~loose]))
        low, high = _halve(low[loose], high[loose], sides)
    lows, highs = zip(*settled, (low, high), strict=True)
    return named(np.vstack(lows), np.vstack(highs))


def _halve(low: np.ndarray, high: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each part cut across its longest side, measured against the whole box's."""
    longest = ((high - low) / np.where(sides > 0, sides, 1.0)).argmax(axis=1)
    cut = np.arange(len(sides)) == longest[:, None]
    middle = low / 2 + high / 2
    return np.vstack([low, np.where(cut, middle, low)]), np.vstack(
        [np.where(cut, middle, high), high]
    )
