import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relufit.formula import parse_formula
from relufit.formula.parsing import FUNCTION_NAMES
from relufit.formula.tree import spell

X, Y = 0.3, 1.7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*x^2 + 1", 2 * X**2 + 1),
        ("-x^2", -(X**2)),
        ("y^x^2", Y ** (X**2)),
        ("2^-x", 2**-X),
        (" np.sin(pi*x)\n + math.cos(np.pi*y)", math.sin(math.pi * X) + math.cos(math.pi * Y)),
        ("ln(y) + log(y, 2) + log10(y)", math.log(Y) + math.log2(Y) + math.log10(Y)),
        ("e^x * 1e-3 * .5E+1", math.exp(X) * 5e-3),
        ("max(x, y, 1) - min(x, y) + abs(x - y)", 2 * (Y - X)),
        ("x² \u2212 3·y", X**2 - 3 * Y),
        ("sigmoid(x) + softplus(x)", 1 / (1 + math.exp(-X)) + math.log1p(math.exp(X))),
        ("Erf(x) + gamma(y) + arctan(x)", math.erf(X) + math.gamma(Y) + math.atan(X)),
        ("hypot(x, y) + clip(y, 0, 1) + cot(x)", math.hypot(X, Y) + 1 + 1 / math.tan(X)),
        ("x / (y * (x - (y - 1)))", X / (Y * (X - (Y - 1)))),
    ],
)
def test_reads_what_people_type(text, expected):
    formula = parse_formula(text)
    assert formula.evaluate({"x": X, "y": Y}) == pytest.approx(expected, rel=1e-14)
    respelled = parse_formula(spell(formula.tree))
    assert respelled.evaluate({"x": X, "y": Y}) == pytest.approx(expected, rel=1e-4)


def test_variables_keep_their_order_and_spelling():
    assert parse_formula("b*e + \u00b5/x1 + b").variables == ("b", "\u00b5", "x1")
    assert parse_formula("d + e", variables=["d", "e"]).variables == ("d", "e")


def test_a_constant_takes_the_shape_of_the_values():
    assert parse_formula("2 + 1").evaluate({"x": np.zeros(4)}).tolist() == [3.0] * 4


@pytest.mark.filterwarnings("error")
def test_undefined_values_are_quietly_not_finite():
    assert not np.isfinite(parse_formula("log(x)").evaluate({"x": [0, -1]})).any()


def test_a_missing_value_is_named():
    with pytest.raises(ValueError, match="value for y"):
        parse_formula("x + y").evaluate({"x": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("2x", r"2\*x"),
        ("(x+1)(x-1)", "multiplication"),
        ("y = x", "right-hand side"),
        ("|x|", "abs"),
        ("sin(x", "never closed"),
        ("sinn(x)", "Did you mean sin"),
        ("sin(x, y)", "takes 1 argument"),
        ("sin + 1", "is a function"),
        ("1,5*x", "point"),
        ("9**9**9", "not a finite"),
        ("1" * 400, "not a finite"),
        ("sqrt(-1) + x", "not a finite"),
        ("x.real", "not allowed"),
        ("x // 2", "not allowed"),
        ("open('notes.txt')", "cannot contain"),
        ("lambda * x", "another name"),
        ("x+" * 1000 + "x", "2,000 characters"),
        ("-" * 1999 + "x", "nest"),
        ("x" + "^x" * 900, "nest"),
        ("max(" + "x," * 900 + "x)", "nest"),
    ],
    ids=lambda text: text[:12],
)
def test_refusals_say_why(text, message):
    with pytest.raises(ValueError, match=message):
        parse_formula(text)


TOKENS = [*"xye0129.,()+-*/^ _jé²", "**", "1e308", "np.", "0x", "if", "...", "pi", "(x)", "(x,y)"]


@pytest.mark.filterwarnings("error")
@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(TOKENS * 3 + FUNCTION_NAMES), max_size=8).map("".join))
def test_any_text_gives_a_formula_or_a_value_error(text):
    try:
        formula = parse_formula(text)
    except ValueError as error:
        assert str(error)
        return
    values = dict.fromkeys([*formula.variables, "x"], np.array([-1.0, 0.0, 2.0]))
    assert formula.evaluate(values).shape == (3,)


@pytest.mark.parametrize(
    ("text", "advice"),
    [("sin(πx)", "π*x"), ("sin(pix)", "pi*x"), ("sinx", "sin(x)"), ("1 + cos2x", "cos(2*x)")],
)
def test_names_that_run_together_are_refused_unless_they_are_declared(text, advice):
    with pytest.raises(ValueError) as refusal:
        parse_formula(text)
    assert f"{advice} in place of" in str(refusal.value)
    assert parse_formula("logx + cost", ["logx"]).variables == ("logx", "cost")
