import math

import numpy as np
import pandas as pd
import pytest

from relufit import construct, load
from relufit.formula import parse_formula
from relufit.network import algebra
from relufit.study.functions import m3

pytestmark = pytest.mark.filterwarnings("error")
UNIT, SIGNED = (0, 1), (-1, 1)


@pytest.fixture
def check(plain_forward, hard_points):
    def check(text, box, tolerance, layout="wide", **options):
        built = construct(text, box, tolerance, layout, **options)
        X = hard_points(
            list(box.values()), max((n.cells or 8 for n in built.nodes), default=8), 300
        )
        truth = parse_formula(text, box).evaluate(dict(zip(box, X.T, strict=True)))
        error = np.nanmax(abs(plain_forward(built.network.layers(sparse=True), X)[:, 0] - truth))
        assert max(error, built.measured_error) <= built.bound <= tolerance, (text, box)
        assert built.guaranteed
        return built

    return check


@pytest.mark.parametrize("layout", ["wide", "deep"])
@pytest.mark.parametrize(
    ("text", "side", "tolerance"),
    [
        ("sin(3*x + 2*y)", UNIT, 1e-9),
        ("sqrt(x)", UNIT, 1e-6),
        ("x^0.3 * y^0.7", UNIT, 1e-3),
        ("sqrt(1 - x^2)", SIGNED, 1e-3),
        ("hypot(x, y)", SIGNED, 1e-6),
        ("x^(y + 0.5)", UNIT, 1e-2),
        ("log(x)", (1e-12, 1), 1e-4),
        ("x / (x + y)", (0.01, 1), 1e-4),
        ("1 / (x^2 - 2*x*y + y^2 + 0.05)", UNIT, 1e-3),
        ("sin(x) / x", (1e-6, 10), 1e-4),
        ("exp(-1/x)", UNIT, 1e-4),
        ("sigmoid(1000*x)", SIGNED, 1e-4),
        ("exp(-abs(x - 0.3)) + min(x*y, 0.2, sin(y))", UNIT, 1e-5),
        ("1e9 + sin(x)", UNIT, 1e-6),
        ("sin(x) * (y - 1e9)", (1e9, 1e9 + 3), 1e-4),
        ("1e-12 * exp(1e9 * x)", (0, 1e-9), 1e-17),
        ("atan2(y, x) + gamma(x)", (0.1, 1), 1e-3),
        ("atan2(y - 2, x) + atan2(y, x + 2) + x^0", SIGNED, 1e-3),
        ("sin(x - x)", UNIT, 1e-6),
    ],
)
def test_awkward_formulas_need_only_a_box_and_a_tolerance(check, text, side, tolerance, layout):
    check(text, dict.fromkeys(parse_formula(text).variables, side), tolerance, layout)


@pytest.mark.parametrize(
    ("text", "depth"),
    [("3", 0), ("2*x - (y - 1)/3", 0), ("abs(x - 0.3) + max(x, y)", 1), ("clip(x, 0.2, y)", 2)],
)
def test_piecewise_linear_formulas_are_exact(check, text, depth):
    built = check(text, {"x": UNIT, "unused": UNIT, "y": UNIT}, 1e-13)
    assert (built.network.depth, built.network.n_inputs, built.nodes) == (depth, 3, ())


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(
            ["x", "y", "z", f"({rng.normal():.2f}*x + y)", f"{rng.uniform(0, 3):.2f}"]
        )
    shapes = ["sin(A)", "cos(3*A)", "tanh(A)", "atan(A)", "exp(-(A)^2)", "abs(A)", "sqrt(abs(A))"]
    shapes += ["log(0.1 + (A)^2)", "(A)^2", "(A)^3/9", "(A + B)", "(A - B)", "(A * B)", "(A * B)"]
    shapes += ["(A / (1.2 + cos(B)))", "max(A, B)", "min(A, B)", "softplus(A)", "abs(A)^1.5"]
    first, second = random_formula(rng, depth - 1), random_formula(rng, rng.integers(depth))
    return rng.choice(shapes).replace("A", first).replace("B", second)


@pytest.mark.parametrize("seed", range(100))
def test_error_is_within_bound_is_within_tolerance(check, seed):
    rng = np.random.default_rng(seed)
    text = random_formula(rng, rng.integers(1, 4))
    lows = rng.choice([0, -1, *rng.normal(size=2)], 3)
    box = {
        name: (low, low + 10 ** rng.uniform(-2, 0.5)) for name, low in zip("xyz", lows, strict=True)
    }
    p = rng.choice([None, None, 2.5, 3])
    check(text, box, 10 ** rng.uniform(-5, -1), rng.choice(["wide", "deep"]), p=p)


def test_ten_variables_split_into_nodes_of_two():
    text = (
        "2*log(x1*x2 + 4*x3 + abs(tan(x4)) + 0.1) + x3^4*x5^2*x6 - x4*x7"
        " + (3*x8^2 + x9 + 2)^(0.1 + 4*x10^2)"
    )
    built = construct(text, [UNIT] * 10, tolerance=1e-4)
    X = np.random.default_rng(0).random((500, 10))
    assert abs(built.predict(X) - m3(X)).max() <= built.bound <= 1e-4
    assert max(node.arity for node in built.nodes) == 2


def test_every_digit_survives_saving_dense_matrices_and_padding(tmp_path, plain_forward):
    built = construct("sin(3*x)", UNIT, tolerance=1e-6, layout="deep")
    built.save(tmp_path / "net.npz")
    layers, X = built.network.layers(), np.linspace(0, 1, 301)[:, None]
    assert max(abs(W).max() for W, _ in layers) > 2**45
    loaded = load(tmp_path / "net.npz")
    for (W, b), (V, c) in zip(layers, loaded.layers(), strict=True):
        assert np.array_equal(W, V)
        assert np.array_equal(b, c)
    padded = algebra.pad(built, built.network.depth + 2, 80)
    for found in (loaded.predict(X), plain_forward(layers, X)[:, 0], padded.predict(X)):
        assert abs(found - np.sin(3 * X[:, 0])).max() <= built.bound


def test_the_box_names_and_orders_the_inputs():
    built = construct("e - 2*a*k", {"e": UNIT, "k": (3, 3), "a": UNIT}, tolerance=1e-9)
    assert built.predict([[1, 3, 0.5]]) == pytest.approx([-2])
    assert built.predict(pd.DataFrame({"a": [0.5], "e": [1], "k": [3]})) == pytest.approx([-2])


@pytest.mark.parametrize(
    ("f", "box"),
    [
        (np.sin, (0, 3)),
        (lambda X: np.sin(X[:, 0]), [(1e6, 1e6 + 3)]),
        (lambda X: np.sin(X.sum(axis=1)), [UNIT, (-2, 0)]),
        (lambda x, y: np.sin(x + y), {"x": UNIT, "y": (-2, 0)}),
        (np.vectorize(lambda x, y: math.sin(x + y)), [UNIT, UNIT]),
    ],
)
@pytest.mark.parametrize(("p", "C"), [(2, 1), (3.5, 2**0.5), (6, 1)])
def test_a_callable_rests_on_its_p_and_c(f, box, p, C, hard_points):
    built = construct(f, box, tolerance=1e-4, p=p, C=C)
    X = hard_points([(c.low, c.high) for c in built.network.columns.each], built.nodes[0].cells)
    assert abs(built.predict(X) - np.sin(X.sum(axis=1))).max() <= built.bound <= 1e-4
    assert not built.guaranteed
    assert f"p = {p:g}" in built.assumption
    assert built.assumption in built.summary()


@pytest.mark.parametrize(
    ("f", "box", "options", "message"),
    [
        ("sin(x)", UNIT, {"tolerance": 1e-15}, r"float64.*would take about \d+ layers"),
        ("1e15 + x", UNIT, {}, "float64"),
        ("sin(1e9*x)", UNIT, {}, r"would take about .*000,000 non-zero weights"),
        ("sin(x)", UNIT, {"tolerance": None, "M": 10**9}, "would take"),
        ("sin(x)", UNIT, {"p": 0.01}, "would take"),
        (lambda X: X.sum(axis=1), [UNIT] * 30, {"p": 2, "C": 1}, "would take"),
        ("log(x)", UNIT, {}, "-inf at x = 0"),
        ("sqrt(x - 0.1)", UNIT, {}, "nan at x = 0"),
        ("tan(x)", (0, 2), {}, "no bound"),
        ("floor(x)", (0.5, 1.7), {}, "jumps.*near x = 1"),
        ("x + y", {"x": UNIT}, {}, "uses y"),
        ("x + y", UNIT, {}, "1 ranges for the variables x, y"),
        ("x", (1, 0), {}, "low <= high"),
        ("x", (0, np.inf), {}, "low <= high"),
        ("x", "wide", {}, "a pair"),
        ("x", None, {}, "Give a box"),
        ("x", UNIT, {"tolerance": None}, "either"),
        ("x", UNIT, {"tolerance": np.nan}, "tolerance must"),
        ("x", UNIT, {"layout": "tall"}, "'wide' or 'deep'"),
        ("x", UNIT, {"p": 0}, "above 0"),
        ("x", UNIT, {"C": 1}, "derived"),
        (np.sin, UNIT, {}, "needs p and C"),
        (np.sin, (0, 30), {"p": 2, "C": 0.01}, "less smooth"),
        (math.sin, UNIT, {"p": 2, "C": 1}, "vectorize"),
        (lambda x: np.sum(x**2), UNIT, {"p": 2, "C": 2}, "one real number per point"),
    ],
)
def test_refusals_say_why(f, box, options, message):
    with pytest.raises(ValueError, match=message):
        construct(f, box, **{"tolerance": 1e-3} | options)


@pytest.mark.parametrize(
    ("function", "expected"),
    [(lambda y, x: x - 2 * y, -3.6), (lambda b, a: a - 2 * b, 1.5), (np.subtract, -1.7)],
)
def test_a_callable_gets_its_arguments_by_name_where_the_box_has_them(function, expected):
    built = construct(function, {"x": UNIT, "y": (1, 2)}, 1e-3, p=2, C=1)
    assert built.predict([[0.2, 1.9]]) == pytest.approx([expected], abs=1e-3)
