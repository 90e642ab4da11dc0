"""Squares, products and polynomials by folding alone: no table, and depth O(log(1 / tolerance))."""

import math
from collections.abc import Mapping, Sequence

from relufit.construction.arguments import Box, read_box
from relufit.construction.blueprints import input_nodes, tree_truth
from relufit.construction.building import Blueprint, build, check_request
from relufit.construction.nodes.arithmetic import Sum
from relufit.construction.nodes.base import Node
from relufit.construction.nodes.from_formula import MAX_NODES, Splitter
from relufit.construction.result import Construction
from relufit.formula.tree import Call, Tree, balanced_sum

MAX_DEGREE = 64


def square_network(tolerance: float, box: Box = (0.0, 1.0)) -> Construction:
    """x^2. Each layer of 3 or 4 neurons divides the error by four.

    >>> square_network(1e-6).predict([0.3, 0.5]).round(5)  # (rows,) to (rows,)
    array([0.09, 0.25])
    """
    return polynomial_network({(2,): 1.0}, box, tolerance)


def product_network(tolerance: float, box: Box = ((0.0, 1.0), (0.0, 1.0))) -> Construction:
    """x y. Each layer of 5 to 7 neurons divides the error by four.

    >>> product_network(1e-6).predict([[0.3, 0.5]]).round(5)  # (rows, 2) to (rows,)
    array([0.15])
    """
    return polynomial_network({(1, 1): 1.0}, box, tolerance)


def polynomial_network(
    coefficients: Mapping[tuple[int, ...], float] | Sequence[float], box: Box, tolerance: float
) -> Construction:
    """{(2, 1): 3, (0, 0): -1} is 3 x^2 y - 1. A list is c_0 + c_1 x + c_2 x^2 + ...

    >>> polynomial_network([1, 0, 3], (0, 2), 1e-6).predict([2]).round(5)  # (rows,) to (rows,)
    array([13.])
    """
    check_request(tolerance, None, "wide")
    if not isinstance(coefficients, Mapping):
        coefficients = {(e,): c for e, c in enumerate(coefficients)}
    sides = read_box(box)
    _check(coefficients, len(sides))
    splitter = Splitter(input_nodes(sides), sides)
    factors, trees, nodes = [], [], []
    for exponents, coefficient in coefficients.items():
        if coefficient:
            names = [name for name, e in zip(sides, exponents, strict=True) for _ in range(e)]
            tree, node = _monomial(names, splitter)
            factors.append(float(coefficient))
            trees.append(Call("*", (factors[-1], tree)))
            nodes.append(node)
    root, truth = Sum(tuple(factors), tuple(nodes)), tree_truth(balanced_sum([0.0, *trees]), sides)
    blueprint = Blueprint("the polynomial", root, sides, isinstance(box, Mapping), truth)
    return build(blueprint, tolerance, None, "wide")


def _monomial(names: Sequence[str], splitter: Splitter) -> tuple[Tree, Node]:
    if len(names) < 2:
        tree = names[0] if names else 1.0
        return tree, splitter.split(tree)
    halves = names[::2], names[1::2]  # alike if every exponent is even, which makes a square
    factors = dict(_monomial(half, splitter) for half in dict.fromkeys(map(tuple, halves)))
    monomial = Call("*", tuple(factors)) if len(factors) == 2 else Call("pow", (*factors, 2.0))
    return monomial, splitter.product(monomial, factors)


def _check(coefficients: Mapping[tuple[int, ...], float], n_inputs: int) -> None:
    if len(coefficients) > MAX_NODES:
        raise ValueError(f"A polynomial may have {MAX_NODES} terms; got {len(coefficients)}.")
    for exponents, coefficient in coefficients.items():
        whole = isinstance(exponents, tuple) and all(e in range(MAX_DEGREE + 1) for e in exponents)
        if not (whole and len(exponents) == n_inputs and math.isfinite(coefficient)):
            raise ValueError(
                f"Each term needs a tuple of {n_inputs} whole exponents from 0 to {MAX_DEGREE}, "
                f"one per range, and a finite coefficient; got {exponents}: {coefficient}."
            )
