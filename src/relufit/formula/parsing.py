"""From text to a Formula. Python's parser finds the structure, and only arithmetic is let in."""

import ast
import keyword
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial, reduce
from typing import Any

import numpy as np

from relufit.formula import tree as trees
from relufit.formula.tree import BINARY, UNARY, Tree, call

MAX_LENGTH = 2_000  # characters
MAX_DEPTH = 120  # operations inside one another; a sum of n terms is n deep

CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_MODULES = ("np", "numpy", "math")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "pow"}
_TYPOGRAPHY = str.maketrans(
    {"^": "**", "²": "**2", "³": "**3", "·": "*", "÷": "/", "\u00d7": "*", "\u2212": "-"}
)
_NUMBER = r"(?<![\w.])(?>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"
_MISSING_TIMES = re.compile(rf"({_NUMBER}|\)) ?([^\W\d]\w*|\()")
_HINTS = {"=": " Give only the right-hand side.", "|": " Write abs(x) for |x|."}
_SYNONYMS = {
    "ln": "log",
    "power": "pow",
    "fabs": "abs",
    "absolute": "abs",
    "minimum": "min",
    "maximum": "max",
    "expit": "sigmoid",
    **{"arc" + name[1:]: name for name in ("asin", "acos", "atan", "atan2")},
    **{"arc" + name[1:]: name for name in ("asinh", "acosh", "atanh")},
}


def _square(x: Tree) -> Tree:
    return call("pow", x, 2.0)


# By name and number of arguments.
_FUNCTIONS: dict[tuple[str, int], Callable[..., Tree]] = {
    **{(name, 1): partial(call, name) for name in UNARY},
    **{(name, 2): partial(call, name) for name in BINARY if name.isidentifier()},
    ("cot", 1): lambda x: call("/", call("cos", x), call("sin", x)),
    ("sec", 1): lambda x: call("/", 1.0, call("cos", x)),
    ("csc", 1): lambda x: call("/", 1.0, call("sin", x)),
    ("exp2", 1): lambda x: call("pow", 2.0, x),
    ("square", 1): _square,
    ("relu", 1): lambda x: call("max", x, 0.0),
    ("log", 2): lambda x, base: call("/", call("log", x), call("log", base)),
    ("hypot", 2): lambda x, y: call("sqrt", call("+", _square(x), _square(y))),
    ("clip", 3): lambda x, low, high: call("min", call("max", x, low), high),
}
FUNCTION_NAMES = sorted({name for name, _ in _FUNCTIONS})
# As a variable, sinx would silently give another curve. Only x is meant, so cost stays a name.
_MISSING_BRACKETS = re.compile(rf"({'|'.join(['ln', *FUNCTION_NAMES[::-1]])})(\d?x)")


@dataclass(frozen=True)
class Formula:
    """`variables` are in the order in which they first appear in `text`."""

    text: str
    variables: tuple[str, ...]
    tree: Tree = field(repr=False)

    def evaluate(self, values: Mapping[str, Any]) -> np.ndarray:
        """The formula in float64, in the shape that all the values broadcast to.

        Where it is not defined the result is NaN or infinite, with no warning.
        """
        if missing := [name for name in self.variables if name not in values]:
            raise ValueError(f"The formula needs a value for {', '.join(missing)}.")
        arrays = {name: np.asarray(value, float) for name, value in values.items()}
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        return np.array(np.broadcast_to(trees.evaluate(self.tree, arrays), shape), float)


def parse_formula(text: str, variables: Collection[str] = ()) -> Formula:
    """Read a formula such as "exp(-x^2) * sin(2*pi*y)", or raise a ValueError that says why not.

    Any name that is no function or constant is a variable, and so is `e` or `pi` if it is among
    `variables`. Parts without a variable become float64 numbers here.

    >>> formula = parse_formula("x^2 + y")
    >>> formula.evaluate({"x": [1, 2], "y": 10})  # arrays broadcast, as in NumPy
    array([11., 14.])
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula may have {MAX_LENGTH:,} characters; this has {len(text):,}.")
    source = " ".join(text.translate(_TYPOGRAPHY).split())
    _check_spelling(source)
    try:
        body = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        reason = error.msg.split(". Perhaps")[0]
        raise ValueError(f"Cannot read the formula {_quoted(text)}: {reason}.") from None
    except (RecursionError, MemoryError):  # how the parser reports its own depth limit
        raise _too_deep() from None
    tree = _Reader(source.encode(), variables).read(body, depth=0)
    return Formula(text.strip(), trees.variables(tree), tree)


def _check_spelling(source: str) -> None:
    if not source:
        raise ValueError("The formula is empty. Write one such as sin(3*x).")
    if stray := re.search(r"[^\w .,+\-*/()]", source):
        raise ValueError(f"A formula cannot contain {stray[0]!r}.{_HINTS.get(stray[0], '')}")
    for word in re.findall(r"\w+", source):
        if keyword.iskeyword(word):
            raise ValueError(f"{word!r} cannot be used in a formula. Choose another name.")
    if gap := _MISSING_TIMES.search(source):
        raise ValueError(f"Write * for multiplication: {gap[1]}*{gap[2]} in place of {gap[0]}")


@dataclass(frozen=True)
class _Reader:
    source: bytes  # the parser counts places in UTF-8
    variables: Collection[str]

    def read(self, node: ast.expr, depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise _too_deep()
        tree = self._convert(node, depth)
        if isinstance(tree, float) and not math.isfinite(tree):
            raise ValueError(f"{_quoted(self._text(node))} is not a finite real number.")
        return tree

    def _convert(self, node: ast.expr, depth: int) -> Tree:
        match node:
            case ast.Constant(value=int() | float()):
                return float(self._text(node))  # too large a number becomes inf
            case ast.Name():
                return self._name(self._text(node))
            case ast.Attribute(ast.Name(module), name) if module in _MODULES and name in CONSTANTS:
                return CONSTANTS[name]
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                return call("*", -1.0, self.read(operand, depth + 1))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                operands = self.read(left, depth + 1), self.read(right, depth + 1)
                return call(_SIGNS[type(sign)], *operands)
            case ast.Call(function, arguments, []):
                below = depth + max(1, len(arguments) - 1)  # min(a, b, c) is min(min(a, b), c)
                name = re.sub(rf"^({'|'.join(_MODULES)})\.", "", self._text(function))
                return _function(name, len(arguments))(*(self.read(a, below) for a in arguments))
        hint = " Decimals take a point, as in 1.5." if isinstance(node, ast.Tuple) else ""
        raise ValueError(f"{_quoted(self._text(node))} is not allowed in a formula.{hint}")

    def _name(self, name: str) -> Tree:
        if name in self.variables:
            return name
        if name in FUNCTION_NAMES and name != "gamma":  # which is a common name for a variable
            raise ValueError(f"{name} is a function. Write {name}(x).")
        if bare := _MISSING_BRACKETS.fullmatch(name):
            raise ValueError(f"Write {bare[1]}({'*'.join(bare[2])}) in place of {name}.")
        if name == "pix" or ("π" in name and name != "π"):
            product = "*".join(filter(None, re.split("(π|^pi)", name)))
            raise ValueError(f"Write * for multiplication: {product} in place of {name}")
        return CONSTANTS.get(name, name)

    def _text(self, node: ast.expr) -> str:
        return self.source[node.col_offset : node.end_col_offset].decode()


def _function(typed: str, count: int) -> Callable[..., Tree]:
    name = _SYNONYMS.get(typed.lower(), typed.lower())
    if name in ("min", "max") and count >= 2:
        return lambda *arguments: reduce(partial(call, name), arguments)
    if (name, count) in _FUNCTIONS:
        return _FUNCTIONS[name, count]
    if counts := [str(n) for known, n in _FUNCTIONS if known == name]:
        takes = "1 argument" if counts == ["1"] else f"{' or '.join(counts)} arguments"
        raise ValueError(f"{typed} takes {takes}; got {count}.")
    near = get_close_matches(name, FUNCTION_NAMES, n=1, cutoff=0.7)
    hint = f"Did you mean {near[0]}?" if near else f"There are {', '.join(FUNCTION_NAMES)}."
    raise ValueError(f"There is no function {_quoted(typed)}; to multiply, write *. {hint}")


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _too_deep() -> ValueError:
    return ValueError(f"A formula may nest {MAX_DEPTH} operations. Group a long sum in brackets.")
