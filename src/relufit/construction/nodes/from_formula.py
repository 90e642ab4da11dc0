"""From a formula to nodes of one or two arguments.

Sums, abs, min and max are exact. Any smooth stretch that depends on a single inner value becomes
one curve, as sin(u) cos(u) does with u = x + y. What is left joins two values by a product.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from relufit.construction.nodes.arithmetic import Absolute, Maximum, Product, Sum
from relufit.construction.nodes.base import Node
from relufit.construction.nodes.tabulated import DEFAULT_SMOOTHNESS, VARIABLE, FormulaSpline
from relufit.formula.intervals import Interval
from relufit.formula.ranges import cover, repeats, value_range
from relufit.formula.taylor import enclose, rewrite
from relufit.formula.tree import Call, Tree, balanced_sum, spell, substitute

MAX_NODES = 500
LARGEST_VALUE = 1e150  # so that a product of two values is still finite
_KINKS = ("abs", "min", "max")


@dataclass
class Splitter:
    """Each variable stands for one of `nodes`, with values in `box`."""

    nodes: Mapping[str, Node]
    box: Mapping[str, Interval]
    p: float | None = None
    _count: int = 0

    def split(self, tree: Tree) -> Node:
        terms = _linear_terms(tree)
        offset = terms.pop(1.0, Fraction(0))
        groups: dict[tuple[Tree, bool], list[tuple[float, Tree]]] = {}
        for term, factor in terms.items():
            if factor:
                core = _core(term)
                groups.setdefault((core, core == term), []).append((float(factor), term))
        pairs = [self._group(members) for members in groups.values()]
        if len(pairs) == 1 and pairs[0][0] == 1 and not offset:
            return pairs[0][1]
        return Sum(tuple(f for f, _ in pairs), tuple(node for _, node in pairs), float(offset))

    def product(self, tree: Tree, factors: Mapping[Tree, Node]) -> Node:
        """Of two factors, or the square of one."""
        ranges = tuple(self.range_of(factor) for factor in factors)
        arguments = tuple(factors.values())
        if len(ranges) == 1 and min(-ranges[0].low, ranges[0].high) > ranges[0].width / 4:
            # |x|^2 has a shorter range to fold, and no linear part to cancel near 0.
            arguments, ranges = (Absolute(*arguments),), (abs(ranges[0]),)
        return Product(_label(tree), arguments, ranges, self.p or DEFAULT_SMOOTHNESS)

    def range_of(self, tree: Tree) -> Interval:
        return _usable(tree, value_range(tree, self.box))

    def _group(self, members: list[tuple[float, Tree]]) -> tuple[float, Node]:
        """Terms that are smooth in the same inner value share one curve."""
        if len(members) == 1:
            return members[0][0], self._term(members[0][1])
        scaled = (term if factor == 1 else Call("*", (factor, term)) for factor, term in members)
        return 1.0, self._term(balanced_sum([*scaled]))

    def _term(self, tree: Tree) -> Node:
        if not isinstance(tree, Call):
            return self.nodes[str(tree)]
        self._count += 1
        if self._count > MAX_NODES:
            raise ValueError(f"The formula splits into more than {MAX_NODES} nodes. Shorten it.")
        core, first, last = _core(tree), tree.arguments[0], tree.arguments[-1]
        squared = last == {"pow": 2.0, "*": first}.get(tree.name)
        if squared and _linear_terms(substitute(first, {core: VARIABLE})).keys() <= {VARIABLE, 1.0}:
            return self.product(tree, {first: self.split(first)})
        if core != tree:
            return self._curve(tree, core)
        match tree.name:
            case "abs":
                return Absolute(self.split(first))
            case "max":
                return Maximum(self.split(first), self.split(last))
            case "min":
                negated = (Sum((-1.0,), (self.split(argument),)) for argument in (first, last))
                return Sum((-1.0,), (Maximum(*negated),))
            case "*":
                return self.product(tree, {first: self.split(first), last: self.split(last)})
            case "atan2" if self.range_of(last).low > 0:
                return self.split(Call("atan", (Call("/", (first, last)),)))
            case "atan2" if abs(y := self.range_of(first)).low > 0:
                from_axis = Call("atan", (Call("/", (last, first)),))
                return self.split(Call("-", (math.copysign(math.pi / 2, y.low), from_axis)))
            case "pow" if self.range_of(first).low <= 0 and self.range_of(last).low >= 0.2:
                return self._power_from_zero(tree)
        return self.split(rewrite(tree))

    def _power_from_zero(self, tree: Call) -> Node:
        """x^y is exp(y log(x)), which needs x moved off 0 by an amount that hardly shows."""
        base, exponent = tree.arguments
        least, most = min(self.range_of(exponent).low, 1.0), self.range_of(exponent).high
        shift = 1e-17 ** (1 / least)
        moved = Call("pow", (Call("+", (base, shift)), exponent))
        slack = shift**least + shift * most * max(1.0, self.range_of(moved).high)
        return Sum((1.0,), (self.split(rewrite(moved)),), slack=slack)

    def _curve(self, tree: Call, core: Tree) -> Node:
        argument, over = self.split(core), self.range_of(core)
        if repeats(core):  # look closest where the outer function is most sensitive
            closer = enclose(core, cover(tree, self.box)).hull()
            over = _usable(core, closer.within(over.low, over.high).hull())
        outer = substitute(tree, {core: VARIABLE})
        values = _usable(tree, value_range(outer, {VARIABLE: over}))
        return FormulaSpline(_label(tree), outer, values, argument, _label(core), over, self.p)


def _usable(tree: Tree, values: Interval) -> Interval:
    """The range, checked to be bounded, and never of length 0."""
    if not values.magnitude <= LARGEST_VALUE:
        raise ValueError(
            f"Found no bound up to {LARGEST_VALUE:g} for {_label(tree)} on this box. If it has a "
            "pole or a limit such as 0/0 there, keep the box a little away from it."
        )
    least = max(4 * math.ulp(values.low), 1 / LARGEST_VALUE)
    return Interval(values.low, max(values.high, values.low + least))


def _label(tree: Tree) -> str:
    text = spell(tree)
    return text if len(text) <= 60 else text[:57] + "..."


def _core(tree: Tree) -> Tree:
    """The innermost subtree u such that the tree is a function of u alone, with no kink."""
    if not isinstance(tree, Call) or tree.name in _KINKS:
        return tree
    first, *others = map(_core, [a for a in tree.arguments if not isinstance(a, float)])
    return first if others in ([], [first]) else tree


def _linear_terms(tree: Tree) -> dict[Tree, Fraction]:
    """The tree as an exact linear combination; the key 1.0 holds the constant."""
    terms: dict[Tree, Fraction] = {}
    waiting = [(tree, Fraction(1))]
    while waiting:
        node, factor = waiting.pop()
        match node:
            case Call("+" | "-" as sign, (a, b)):
                waiting += [(b, factor if sign == "+" else -factor), (a, factor)]
            case Call("*", (float(number), a)) | Call("*", (a, float(number))):
                waiting.append((a, factor * Fraction(number)))
            case Call("/", (a, float(number))) if number:
                waiting.append((a, factor / Fraction(number)))
            case Call("pow", (a, 1.0)):
                waiting.append((a, factor))
            case float(number):
                terms[1.0] = terms.get(1.0, 0) + factor * Fraction(number)
            case _:
                terms[node] = terms.get(node, 0) + factor
    if any(abs(factor) > 1e300 for factor in terms.values()):
        raise ValueError(f"A coefficient of {_label(tree)} is too large for float64.")
    return terms
