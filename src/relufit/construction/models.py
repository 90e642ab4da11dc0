"""Hierarchical composition models: functions built from smooth pieces of a few arguments each.

A *term* is an input, given by its index from 0, or a Composition of other terms. The constructors
take each piece as a Smooth, or as a bare formula or callable, which then counts as having p = 2.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from relufit.construction import rates
from relufit.construction.arguments import check_smoothness, in_natural_order, on_rows
from relufit.formula import parse_formula
from relufit.formula.tree import Call, Tree, balanced_sum, evaluate

Function: TypeAlias = str | Callable[..., Any]


@dataclass(frozen=True)
class Smooth:
    """A formula or callable, declared (p, C)-smooth. Only building a callable needs C.

    A formula takes its arguments in the alphabetical order of its variables.

    >>> HierarchicalModel(Smooth("a * b", p=3)(0, 2), n_inputs=3).evaluate([[2, 9, 4]])
    array([8.])
    """

    function: Function
    p: float = 2.0
    C: float | None = None

    def __call__(self, *arguments: "Term") -> "Composition":
        return Composition(self.function, arguments, self.p, self.C)


@dataclass(frozen=True)
class _Affine:
    weights: tuple[float, ...]
    offset: float = 0.0


@dataclass(frozen=True)
class Composition:
    """function(*arguments). Make one by calling a Smooth, or with `linear`.

    >>> Smooth("a * b")(0, 2).arguments
    (0, 2)
    """

    function: Function | _Affine
    arguments: tuple["Term", ...]
    p: float
    C: float | None = None

    def __post_init__(self) -> None:
        check_smoothness(None, self.C)
        rates.rate_exponent([(self.p, len(self.arguments))])
        if not callable(self.function) and len(self.expression[1]) != len(self.arguments):
            raise ValueError(
                f"{self.function} takes {len(self.expression[1])} arguments; "
                f"got {len(self.arguments)}."
            )

    @cached_property
    def expression(self) -> tuple[Tree, list[str]]:
        """The tree of a function that is no callable, and its variables in order."""
        if isinstance(self.function, _Affine):
            names = [f"u{j}" for j in range(len(self.function.weights))]
            terms = [Call("*", pair) for pair in zip(self.function.weights, names, strict=True)]
            return balanced_sum([self.function.offset, *terms]), names
        formula = parse_formula(str(self.function))
        return formula.tree, in_natural_order(formula.variables)


Term: TypeAlias = Composition | int
Piece: TypeAlias = Smooth | Function


@dataclass(frozen=True)
class HierarchicalModel:
    """The function `root` of `n_inputs` inputs, some of which it may ignore.

    >>> model = HierarchicalModel(Smooth("sin(u)", p=3)(linear([3, 2, 1])), n_inputs=20)
    >>> X, y = model.sample(100)
    >>> X.shape, y.shape, model.constraints
    ((100, 20), (100,), [(3, 1)])
    """

    root: Composition
    n_inputs: int

    def __post_init__(self) -> None:
        for node in self.nodes:
            for a in node.arguments:
                is_input = isinstance(a, int | np.integer) and 0 <= a < self.n_inputs
                if not (is_input or isinstance(a, Composition)):
                    raise ValueError(
                        f"An argument is a Composition, or an input from 0 to {self.n_inputs - 1}; "
                        f"got {a!r}."
                    )

    @property
    def nodes(self) -> list[Composition]:
        return list(_nodes(self.root))

    @property
    def constraints(self) -> list[tuple[float, int]]:
        """The pairs (p, K) of the nodes. Linear ones, with p infinite, never decide the rate."""
        pairs = {(node.p, len(node.arguments)) for node in self.nodes if node.p < math.inf}
        return sorted(pairs) or [(math.inf, 1)]

    @property
    def rate_exponent(self) -> float:
        """Up to logarithms, Theorem 1's L2 error falls as n to minus this power."""
        return rates.rate_exponent(self.constraints)

    def theorem_sizes(self, n: int, regime: str = "wide", **constants: float) -> tuple[int, int]:
        """(depth, width); see `relufit.construction.rates.theorem_sizes`."""
        return rates.theorem_sizes(n, self.constraints, regime, **constants)

    def evaluate(self, X: ArrayLike) -> np.ndarray:
        points = np.asarray(X, float)
        if points.ndim != 2 or points.shape[1] != self.n_inputs:
            raise ValueError(f"X must have shape (rows, {self.n_inputs}); got {points.shape}.")
        return _evaluate(self.root, points)

    def sample(self, n: int, noise: float = 0.0, seed: Any = 0) -> tuple[np.ndarray, np.ndarray]:
        """X uniform on the unit cube, and y with normal noise of standard deviation `noise`."""
        rng = np.random.default_rng(seed)
        X = rng.random((n, self.n_inputs))
        return X, self.evaluate(X) + rng.normal(0.0, noise, n)


def linear(
    weights: ArrayLike, terms: Sequence[Term] | None = None, offset: float = 0.0
) -> Composition:
    """A weighted sum of terms; by default, of the first inputs.

    >>> HierarchicalModel(linear([3, 2], offset=1), n_inputs=2).evaluate([[1, 10]])
    array([24.])
    """
    factors = np.asarray(weights, float)
    if factors.ndim != 1 or not np.isfinite([*factors, offset]).all():
        raise ValueError(f"The weights must be a list of finite numbers; got {factors}.")
    arguments = tuple(range(len(factors)) if terms is None else terms)
    return Composition(_Affine(tuple(factors.tolist()), float(offset)), arguments, math.inf)


def additive(pieces: Sequence[Piece], n_inputs: int | None = None) -> HierarchicalModel:
    """g_0(x_0) + g_1(x_1) + ...

    >>> additive(["x^2", "-x"]).evaluate([[3, 1]])  # (rows, inputs) to (rows,)
    array([8.])
    """
    return interaction({(j,): piece for j, piece in enumerate(pieces)}, n_inputs)


def single_index(
    link: Piece, direction: ArrayLike, n_inputs: int | None = None
) -> HierarchicalModel:
    """g(a . x), for a direction a with one number per input.

    >>> single_index("u^2", [1, 2]).evaluate([[3, 1]])
    array([25.])
    """
    return _model(_smooth(link)(linear(direction)), n_inputs)


def projection_pursuit(
    ridges: Sequence[tuple[Piece, ArrayLike]], n_inputs: int | None = None
) -> HierarchicalModel:
    """The sum of g(a . x) over pairs (g, a).

    >>> projection_pursuit([("u^2", [1, 2]), ("abs(u)", [-1, 0])]).evaluate([[3, 1]])
    array([28.])
    """
    return _model(_sum([_smooth(link)(linear(a)) for link, a in ridges]), n_inputs)


def interaction(
    pieces: Mapping[tuple[int, ...], Piece], n_inputs: int | None = None
) -> HierarchicalModel:
    """The sum of g(x_i, x_j, ...) over the items (i, j, ...): g.

    >>> interaction({(0, 1): "a * b", (2,): "-x"}).evaluate([[3, 2, 1]])
    array([5.])
    """
    return _model(_sum([_smooth(piece)(*inputs) for inputs, piece in pieces.items()]), n_inputs)


def horowitz_mammen(
    link: Piece, summands: Sequence[Any], n_inputs: int | None = None
) -> HierarchicalModel:
    """g(g_1(...) + g_2(...) + ...), where every function has one argument.

    A summand is (piece, input index), or (piece, list of summands) for one more level.

    >>> horowitz_mammen("sqrt(u)", [("x^2", 0), ("x^2", 1)]).evaluate([[3, 4]])
    array([5.])
    """

    def nest(piece: Piece, inner: Any) -> Composition:
        is_sum = isinstance(inner, Sequence)
        return _smooth(piece)(_sum([nest(*summand) for summand in inner]) if is_sum else inner)

    return _model(nest(link, summands), n_inputs)


def generalized_hierarchical_interaction(
    summands: Sequence[tuple[Piece, Sequence[Any]]], n_inputs: int | None = None
) -> HierarchicalModel:
    """The sum of g(f_1, ..., f_K) over pairs (g, [f_1, ..., f_K]).

    Each f is a direction a, meaning a . x, or a model of the level below.

    >>> generalized_hierarchical_interaction([("a * b", [[1, 1], [1, -1]])]).evaluate([[3, 2]])
    array([5.])
    """

    def term(f: Any) -> Composition:
        return f.root if isinstance(f, HierarchicalModel) else linear(f)

    return _model(_sum([_smooth(piece)(*map(term, inner)) for piece, inner in summands]), n_inputs)


def _smooth(piece: Piece) -> Smooth:
    return piece if isinstance(piece, Smooth) else Smooth(piece)


def _sum(terms: Sequence[Composition]) -> Composition:
    if not terms:
        raise ValueError("A model needs at least one piece.")
    return terms[0] if len(terms) == 1 else linear(np.ones(len(terms)), terms)


def _model(root: Composition, n_inputs: int | None) -> HierarchicalModel:
    used = [a for node in _nodes(root) for a in node.arguments if not isinstance(a, Composition)]
    return HierarchicalModel(root, int(max(used)) + 1 if n_inputs is None else n_inputs)


def _nodes(term: Term) -> Iterator[Composition]:
    if isinstance(term, Composition):
        yield term
        for argument in term.arguments:
            yield from _nodes(argument)


def _evaluate(term: Term, X: np.ndarray) -> np.ndarray:
    if not isinstance(term, Composition):
        return X[:, term]
    values = [_evaluate(argument, X) for argument in term.arguments]
    if callable(term.function):
        return on_rows(term.function, len(values))(np.column_stack(values))
    tree, names = term.expression
    return np.array(evaluate(tree, dict(zip(names, values, strict=True))))
