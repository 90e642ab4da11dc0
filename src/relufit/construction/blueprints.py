"""A formula, a callable or a hierarchical model as a tree of nodes that is ready to be wired."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from relufit.construction.arguments import (
    Box,
    argument_order,
    check_finite,
    in_natural_order,
    on_rows,
    read_box,
)
from relufit.construction.building import Blueprint, trial_points
from relufit.construction.models import Composition, HierarchicalModel, Term
from relufit.construction.nodes.arithmetic import Input
from relufit.construction.nodes.base import Node
from relufit.construction.nodes.from_formula import Splitter
from relufit.construction.nodes.tabulated import CallableSpline
from relufit.construction.splines.quasi_interpolation import MAX_SMOOTHNESS
from relufit.formula import Formula, parse_formula
from relufit.formula.intervals import Interval
from relufit.formula.taylor import enclose
from relufit.formula.tree import Tree, substitute

_PROBES = 1_000  # points at which a function must be finite before any work is done


def formula_blueprint(f: str | Formula, box: Box, p: float | None) -> Blueprint:
    if isinstance(f, str):
        f = parse_formula(f, box if isinstance(box, Mapping) else ())
    sides = read_box(box, in_natural_order(f.variables))
    if missing := [name for name in f.variables if name not in sides]:
        raise ValueError(
            f"The formula uses {', '.join(missing)}, but there are ranges only for "
            f"{', '.join(sides)}. Give every variable a range."
        )
    X = trial_points(sides, _PROBES, {})
    check_finite(f.evaluate(dict(zip(sides, X.T, strict=True))), X, sides)
    tree = substitute(f.tree, {name: side.low for name, side in sides.items() if not side.width})
    root = Splitter(input_nodes(sides), sides, p).split(tree)
    return Blueprint(f.text, root, sides, True, tree_truth(tree, sides))


def callable_blueprint(
    f: Callable[..., Any], box: Box, p: float | None, C: float | None
) -> Blueprint:
    if p is None or C is None:
        raise ValueError(
            "A callable needs p and C: for a whole p, C is the largest |p-th derivative| along any "
            'axis. Or give a formula such as "sin(3*x)", which needs neither.'
        )
    sides = _solid(read_box(box))
    named, in_place = isinstance(box, Mapping), on_rows(f, len(sides))
    order = argument_order(f, list(sides)) if named else slice(None)

    def function(X: np.ndarray) -> np.ndarray:
        return in_place(X[:, order])

    nodes = tuple(input_nodes(sides).values())
    root = CallableSpline(_name(f), function, nodes, tuple(sides.values()), p, C)
    assumption = f"if the function is (p, C)-smooth with the given p = {p:g} and C = {C:g}"
    return Blueprint(
        root.text, root, sides, named, lambda X: Interval.point(function(X)), assumption
    )


def model_blueprint(model: HierarchicalModel, box: Box | None, keep_p: bool) -> Blueprint:
    """Without `keep_p`, the nodes that are formulas choose their own order."""
    names = [f"x{j}" for j in range(model.n_inputs)]
    sides = _solid(read_box([(0, 1)] * model.n_inputs if box is None else box, names))
    if len(sides) != model.n_inputs:
        raise ValueError(f"The model has {model.n_inputs} inputs, but the box has {len(sides)}.")
    X = trial_points(sides, _PROBES, {})
    check_finite(model.evaluate(X), X, sides)
    root, _ = _lower(model.root, [*input_nodes(sides).values()], keep_p)
    trusted = any(callable(node.function) for node in model.nodes)
    assumption = "if each callable is (p, C)-smooth with its given p and C" if trusted else ""

    def truth(X: np.ndarray) -> Interval:
        return Interval.point(model.evaluate(X))

    return Blueprint("the model", root, sides, isinstance(box, Mapping), truth, assumption)


def input_nodes(box: Mapping[str, Interval]) -> dict[str, Input]:
    return {name: Input(j, side) for j, (name, side) in enumerate(box.items())}


def tree_truth(tree: Tree, box: Mapping[str, Interval]) -> Callable[[np.ndarray], Interval]:
    """Intervals, so that the formula's own rounding is not counted against the network."""
    return lambda X: enclose(tree, dict(zip(box, map(Interval.point, X.T), strict=True)))


def _lower(term: Term, inputs: list[Input], keep_p: bool) -> tuple[Node, Interval]:
    """A model's node as one that can be wired, with an interval around its values."""
    if not isinstance(term, Composition):
        return inputs[term], inputs[term].over
    nodes, ranges = zip(*(_lower(a, inputs, keep_p) for a in term.arguments), strict=True)
    if callable(term.function):
        if term.C is None or term.p > MAX_SMOOTHNESS:
            raise ValueError(
                f"To be built, {_name(term.function)} needs C, and p <= {MAX_SMOOTHNESS}."
            )
        function = on_rows(term.function, len(nodes))
        node = CallableSpline(_name(term.function), function, nodes, ranges, term.p, term.C)
        return node, node.values()
    tree, names = term.expression
    box = dict(zip(names, ranges, strict=True))
    p = min(term.p, MAX_SMOOTHNESS) if keep_p else None
    splitter = Splitter(dict(zip(names, nodes, strict=True)), box, p)
    return splitter.split(tree), splitter.range_of(tree)


def _solid(box: dict[str, Interval]) -> dict[str, Interval]:
    for name, side in box.items():
        if not side.width > 1e-150:
            raise ValueError(
                f"The range of {name} needs low < high; got ({side.low}, {side.high})."
            )
    return box


def _name(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "the function"
