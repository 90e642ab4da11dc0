import numpy as np
import pytest
from numpy import cos, exp, sin, tanh

from relufit import construct
from relufit.construction import models
from relufit.construction.models import HierarchicalModel, Smooth, linear

RIDGE = models.single_index("sin(u)", [1, -2, 0.5])
# A model, the same function written out, and its rate exponent.
CASES = {
    "additive": (
        models.additive(["sin(3*t)", Smooth("abs(t - 0.5)", p=1)], n_inputs=3),
        lambda x, y, z: sin(3 * x) + abs(y - 0.5),
        2 / 3,
    ),
    "single index": (RIDGE, lambda x, y, z: sin(x - 2 * y + z / 2), 4 / 5),
    "projection pursuit": (
        models.projection_pursuit([("exp(u)", [1, 1]), (Smooth(cos, 3, 1), [0, 1, 2])]),
        lambda x, y, z: exp(x + y) + cos(y + 2 * z),
        4 / 5,
    ),
    "horowitz-mammen": (
        models.horowitz_mammen("tanh(u)", [("u^2", [("sin(u)", 0), ("u^3", 1)]), ("cos(u)", 2)]),
        lambda x, y, z: tanh((sin(x) + y**3) ** 2 + cos(z)),
        4 / 5,
    ),
    "interaction": (
        models.interaction({(2, 0): "sin(b) * a", (1, 2): Smooth(lambda a, b: cos(a - b), 3, 1)}),
        lambda x, y, z: sin(x) * z + cos(y - z),
        2 / 3,
    ),
    "generalized": (
        models.generalized_hierarchical_interaction(
            [(Smooth(lambda a, b: sin(a + 2 * b), 3, 8), [RIDGE, [0, 1]]), ("exp(u)", [RIDGE])]
        ),
        lambda x, y, z: sin(sin(x - 2 * y + z / 2) + 2 * y) + exp(sin(x - 2 * y + z / 2)),
        3 / 4,
    ),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_evaluates_gives_its_rate_and_builds(kind, hard_points):
    model, written_out, exponent = CASES[kind]
    X = hard_points([(0, 1)] * 3)
    assert model.evaluate(X) == pytest.approx(written_out(*X.T))
    assert model.rate_exponent == pytest.approx(exponent)
    for built in (construct(model, tolerance=1e-4), construct(model, layout="deep", M=4)):
        assert abs(built.predict(X) - written_out(*X.T)).max() <= built.bound
        assert built.guaranteed == (kind in ("additive", "single index", "horowitz-mammen"))
    assert construct(model, tolerance=1e-3).bound <= 1e-3


def test_a_hierarchy_keeps_the_order_of_its_nodes():
    inner = Smooth(lambda a, b: sin(3 * a + 2 * b), 3, 27)(0, 1)
    outer = Smooth(lambda a, b: sin(2 * a + b), 3, 8)
    model = HierarchicalModel(outer(inner, Smooth("exp(u)", 3)(linear([0.5, 0.5], [2, 3]))), 4)
    Ms = [4, 6, 8, 11]
    errors = [construct(model, M=M).measured_error for M in Ms]
    assert np.polyfit(np.log(Ms), np.log(errors), 1)[0] == pytest.approx(-6, abs=0.3)


def test_idle_inputs_change_neither_rate_nor_sizes():
    wide = models.single_index("sin(u)", np.ones(2000), n_inputs=3000)
    assert wide.constraints == RIDGE.constraints == [(2, 1)]
    assert wide.theorem_sizes(1024, "wide", depth_constant=1, width_constant=3) == (7, 6)
    assert wide.sample(5)[0].shape == (5, 3000)


def test_samples_are_seeded_with_the_noise_asked_for():
    X, y = RIDGE.sample(4000, noise=0.3, seed=5)
    assert np.std(y - RIDGE.evaluate(X)) == pytest.approx(0.3, rel=0.05)
    assert np.array_equal(y, RIDGE.sample(4000, noise=0.3, seed=5)[1])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Smooth("a*b")(0), "takes 2 arguments"),
        (lambda: Smooth("u", p=0)(0), "positive"),
        (lambda: models.additive(["u", "u"], n_inputs=1), "from 0 to 0"),
        (lambda: models.additive([]), "at least one"),
        (lambda: construct(models.additive([sin]), tolerance=0.1), "needs C"),
        (lambda: construct(RIDGE, [(0, 1)], tolerance=0.1), "ranges"),
        (lambda: RIDGE.evaluate(np.zeros((2, 2))), "shape"),
    ],
)
def test_mistakes_are_explained(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
