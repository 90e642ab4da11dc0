"""The tree of a formula, and its value in float64."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Call:
    """One of OPERATIONS applied to its arguments."""

    name: str
    arguments: tuple["Tree", ...]


Tree: TypeAlias = Call | str | float  # a str is a variable


def _special(name: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        from scipy import special  # slow to import, and seldom needed

        return getattr(special, name)(x)

    return function


BINARY: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "atan2": np.arctan2,
}
UNARY: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "sqrt": np.sqrt,
    "cbrt": np.cbrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "sigmoid": lambda x: np.exp(-np.logaddexp(0.0, -x)),
    "softplus": lambda x: np.logaddexp(0.0, x),
    "erf": _special("erf"),
    "erfc": _special("erfc"),
    "gamma": _special("gamma"),
}
OPERATIONS = BINARY | UNARY


def call(name: str, *arguments: Tree) -> Tree:
    """A Call, or its value if the arguments are all numbers."""
    node = Call(name, arguments)
    return float(evaluate(node, {})) if all(isinstance(a, float) for a in arguments) else node


def balanced_sum(trees: Sequence[Tree]) -> Tree:
    """Shallow, so that a thousand terms do not overflow the stack."""
    half = len(trees) // 2
    return Call("+", (balanced_sum(trees[:half]), balanced_sum(trees[half:]))) if half else trees[0]


def evaluate(tree: Tree, values: Mapping[str, Any]) -> Any:
    """NaN or an infinity wherever the tree is not defined, with no warning."""
    if not isinstance(tree, Call):
        return values[tree] if isinstance(tree, str) else tree
    arguments = [evaluate(argument, values) for argument in tree.arguments]
    with np.errstate(all="ignore"):
        return OPERATIONS[tree.name](*arguments)


def subtrees(tree: Tree) -> Iterator[Tree]:
    """The tree and everything in it, from left to right."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            waiting.extend(reversed(node.arguments))


def variables(tree: Tree) -> tuple[str, ...]:
    """In the order in which they first appear."""
    return tuple(dict.fromkeys(node for node in subtrees(tree) if isinstance(node, str)))


def substitute(tree: Tree, replacements: Mapping[Tree, Tree]) -> Tree:
    if tree in replacements:
        return replacements[tree]
    if isinstance(tree, Call):
        return call(tree.name, *(substitute(a, replacements) for a in tree.arguments))
    return tree


def spell(tree: Tree) -> str:
    """Text for a message, with numbers cut to six digits."""
    if not isinstance(tree, Call):
        return tree if isinstance(tree, str) else f"{tree:g}"
    if tree.name not in _RANKS:
        return f"{tree.name}({', '.join(map(spell, tree.arguments))})"
    rank, (left, right) = _RANKS[tree.name], tree.arguments
    if tree.name == "*" and left == -1.0:
        return "-" + _operand(right, rank)
    sign = {"pow": "^", "+": " + ", "-": " - "}.get(tree.name, tree.name)
    return _operand(left, rank + (tree.name == "pow")) + sign + _operand(right, rank + 1)


_RANKS = {"+": 1, "-": 1, "*": 2, "/": 2, "pow": 3}


def _operand(tree: Tree, least_rank: int) -> str:
    loose = isinstance(tree, Call) and _RANKS.get(tree.name, least_rank) < least_rank
    return f"({spell(tree)})" if loose else spell(tree)
