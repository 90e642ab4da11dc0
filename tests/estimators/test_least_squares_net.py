import math

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from relufit import LeastSquaresNet
from relufit.construction.rates import theorem_sizes
from relufit.study.functions import FUNCTIONS

X, Y, FRESH, TRUTH = FUNCTIONS["m4"].sample(200, 0.05, seed=0, test_rows=1000)


@parametrize_with_checks([LeastSquaresNet(1, 8, starts=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("depth", "width"), [(1, 12), (64, 8), (2, 256)])
def test_it_trains_one_network_of_exactly_that_size(plain_forward, depth, width):
    model = LeastSquaresNet(depth, width, starts=1).fit(X * 1e3 + 5e4, Y)
    layers = model.network_.layers()
    assert [W.shape for W, _ in layers] == [(7, width), *[(width, width)] * (depth - 1), (width, 1)]
    predictions = plain_forward(layers, FRESH * 1e3 + 5e4)[:, 0]
    np.testing.assert_allclose(model.predict(FRESH * 1e3 + 5e4), predictions, atol=1e-9)
    linear = np.c_[FRESH, np.ones(1000)] @ np.linalg.lstsq(np.c_[X, np.ones(200)], Y)[0]
    assert np.mean((predictions - TRUTH) ** 2) < np.mean((linear - TRUTH) ** 2)


@pytest.mark.parametrize("regime", ["wide", "deep"])
def test_a_regime_takes_the_sizes_of_the_theorem(regime):
    model = LeastSquaresNet(regime=regime, smoothness=2, order=1, starts=1).fit(X[:40], Y[:40])
    assert (model.network_.depth, model.network_.width) == theorem_sizes(40, [(2, 1)], regime)


def test_lists_are_chosen_from_on_held_out_rows():
    x = np.linspace(-3, 3, 100)[:, None]
    assert LeastSquaresNet([1], [1, 12], starts=1).fit(x, np.sin(2 * x[:, 0])).width_ == 12


@pytest.mark.parametrize("level", [{"truncate": 3.0}, {"truncate_log": 3 / math.log(60)}])
def test_truncation_is_one_more_layer_of_units(plain_forward, level):
    free = LeastSquaresNet(2, 6, starts=1).fit(X[:60], Y[:60] - 3).predict(FRESH * 3 - 1)
    model = LeastSquaresNet(2, 6, starts=1, **level).fit(X[:60], Y[:60] - 3)
    assert model.network_.widths == (6, 6, 6) and free.min() < -3 < 3 < free.max()
    plain = plain_forward(model.network_.layers(), FRESH * 3 - 1)[:, 0]
    np.testing.assert_allclose(plain, free.clip(-3, 3), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "depth must be"),
        ({"width": 2.5}, "width must be"),
        ({"regime": "wide"}, "smoothness and order"),
        ({"regime": "wide", "smoothness": 2, "order": 1, "depth": 3}, "either"),
        ({"truncate": -1}, "positive"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        LeastSquaresNet(**options).fit(X, Y)
