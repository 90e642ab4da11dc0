import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from relufit.explorer.gradient_descent import (
    METHODS,
    Run,
    Sums,
    dead_units,
    descend,
    initial_weights,
    loss_and_gradient,
    split,
    without_padding,
)

X = np.sort(np.r_[-1, 1, np.random.default_rng(0).uniform(-1, 1, 60).round(1)])  # with repeats
Y = np.sin(4 * X)


def plain_loss(weights):
    a, b, v, c = split(weights)
    return np.mean((np.maximum(X[:, None] * a + b, 0) @ v + c - Y) ** 2)


def finite_differences(weights):
    nudges = 1e-6 * np.eye(len(weights))
    return np.array([plain_loss(weights + h) - plain_loss(weights - h) for h in nudges]) / 2e-6


def test_loss_and_gradient_match_the_plain_formula_and_finite_differences():
    weights = np.random.default_rng(1).normal(size=(5, 3 * 7 + 1))
    losses, gradients = loss_and_gradient(weights, Sums(X, Y))
    assert_allclose(losses, [plain_loss(row) for row in weights])
    assert_allclose(gradients, [finite_differences(row) for row in weights], atol=1e-7)


def test_plain_descent_steps_by_the_rate_times_the_gradient():
    runs = [Run(5, 1, 0.02)]
    weights = initial_weights(runs)[0]
    for _ in range(10):
        weights = weights - 0.02 * finite_differences(weights)
    (end,) = descend(Sums(X, Y), runs, "plain", [10])
    assert_allclose(end.weights[0], weights, atol=1e-7)


def test_adam_first_moves_every_weight_by_the_rate_and_then_converges():
    start, first, end = descend(Sums(X, Y), [Run(8, 1, 0.03)], "adam", [0, 1, 600])
    assert_allclose(abs(first.weights - start.weights), 0.03, rtol=1e-3)
    assert end.loss[0] < start.loss[0] / 20


@pytest.mark.parametrize("method", METHODS)
def test_a_run_is_the_same_alone_and_beside_wider_or_diverging_ones(method):
    run = Run(9, 2, 0.1)
    (alone,) = descend(Sums(X, Y), [run], method, [200])
    (among,) = descend(Sums(X, Y), [Run(30, 1, 1e20), run], method, [200])
    assert_array_equal(without_padding(among.weights[1], 9), alone.weights[0])
    assert among.stopped_at[0] > 0 == among.stopped_at[1]
    assert np.isfinite(among.weights).all()


def test_dead_units_are_those_that_are_off_everywhere_and_none_starts_so():
    start, end = descend(Sums(X, Y), [Run(20, 1, 0.2)], "plain", [0, 300])
    a, b, _, _ = split(end.weights[0])
    off = np.flatnonzero((X[:, None] * a + b <= 0).all(axis=0))
    assert off.size > 0 == dead_units(start.weights[0]).size
    assert_array_equal(dead_units(end.weights[0]), off)


def test_blocks_of_many_points_give_the_same_loss():
    random = np.random.default_rng(2)
    x = np.sort(np.r_[random.normal(0, 0.01, 50_000), random.uniform(-1, 1, 20)])
    y, weights = np.sin(40 * x), initial_weights([Run(30, 1, 0.1)])
    a, b, v, c = split(weights[0])
    expected = np.mean((np.maximum(x[:, None] * a + b, 0) @ v + c - y) ** 2)
    assert loss_and_gradient(weights, Sums(x, y))[0] == pytest.approx(expected, rel=1e-6)
