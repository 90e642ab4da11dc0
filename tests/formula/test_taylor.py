import numpy as np
import pytest

from relufit.formula import parse_formula
from relufit.formula.intervals import STEPS, Interval
from relufit.formula.ranges import derivative_range, value_range
from relufit.formula.taylor import derivatives, enclose
from relufit.formula.tree import UNARY

SMOOTH = [f"{name}(x + {name == 'acosh':d})" for name in UNARY if name not in (*STEPS, "abs")]
MIXED = ["x^2.5 / (1 + x^-3)", "2^x * x^x", "atan2(x, 1 - 3*x)", "sin(9*x) * tan(x^3 - x)"]


@pytest.mark.parametrize("text", SMOOTH + MIXED)
def test_derivatives_match_a_chebyshev_interpolant(text):
    formula, x = parse_formula(text), np.linspace(0.4, 0.6, 9)
    fit = np.polynomial.Chebyshev.interpolate(lambda t: formula.evaluate({"x": t}), 30, (0.3, 0.7))
    at_points = derivatives(formula.tree, "x", Interval.point(x), 4)
    over_all = derivatives(formula.tree, "x", Interval(0.39, 0.61), 4)
    for order, (thin, wide) in enumerate(zip(at_points, over_all, strict=True)):
        expected = fit.deriv(order)(x)
        assert thin.middle == pytest.approx(expected, abs=1e-4 * abs(expected).max() + 1e-6)
        assert (wide.low <= thin.low).all()
        assert (thin.high <= wide.high).all()


@pytest.mark.parametrize(
    "text", [f"{name}(x)" for name in UNARY] + MIXED + ["1/x", "x^-2", "x^3", "max(x, -x^2)"]
)
def test_intervals_hold_every_defined_value(text):
    rng, formula = np.random.default_rng(0), parse_formula(text)
    low = np.append(rng.normal(0, 3, 300), np.zeros(20))
    high = low + 10 ** rng.uniform(-3, 1, len(low))
    found = enclose(formula.tree, {"x": Interval(low, high)})
    values = formula.evaluate({"x": np.linspace(low, high, 101)})
    held = (found.low <= values) & (values <= found.high)
    defined = np.isfinite(values) & ((low > 0) | ("^x" not in text))
    assert held[defined].all()


@pytest.mark.parametrize(
    "name", sorted(UNARY.keys() - {*STEPS, "abs", "cbrt", "log2", "log10", "sigmoid", "softplus"})
)
def test_intervals_hold_the_values_of_200_bit_arithmetic(name, extra):
    flint = extra("flint")
    x = np.random.default_rng(0).uniform(0.01, 0.99, 200) + (name == "acosh")
    x *= 1 if name in ("asin", "acos", "atanh") else np.geomspace(1, 100, len(x))
    found = enclose(parse_formula(f"{name}(x)").tree, {"x": Interval.point(x)})
    with flint.ctx.workprec(200):
        for at, low, high in zip(x.tolist(), found.low.tolist(), found.high.tolist(), strict=True):
            assert low <= getattr(flint.arb(at), name)() <= high


def test_ranges_are_tight_where_variables_repeat():
    tree = parse_formula("x*(1 - x) + y*(1 - y)").tree
    found = value_range(tree, dict.fromkeys("xy", Interval(0.0, 1.0)))
    assert -0.02 <= found.low <= 0
    assert 0.5 <= found.high <= 0.52


def test_a_derivative_is_bounded_only_if_it_is():
    unit = Interval(0.0, 1.0)
    assert 27 <= derivative_range(parse_formula("sin(3*x)").tree, "x", unit, 3).magnitude < 27.1
    assert derivative_range(parse_formula("sqrt(x)").tree, "x", unit, 1).high == np.inf


def test_a_maximum_has_the_derivatives_of_the_side_that_wins():
    cells = Interval(np.array([-2.0, -0.5, 2.0]), np.array([-1.0, 0.5, 3.0]))
    _, slope, bend = derivatives(parse_formula("max(x^3, 0)").tree, "x", cells, 2)
    np.testing.assert_allclose([slope.low, slope.high], [[0, 0, 12], [0, 0.75, 27]], atol=1e-9)
    np.testing.assert_allclose(bend.high, [0, np.inf, 18], atol=1e-9)
