import numpy as np
import pytest
from scipy.spatial.distance import cdist

from relufit.kriging.metric import Metric, gradient, learn_metric, local_experts


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.uniform(0.5, 2, 40)

    def nll(matrix, nugget):
        C = np.exp(-cdist(X @ matrix, X @ matrix)) + np.diag(nugget / weights)
        return (
            40 * np.log(np.sum(y * np.linalg.solve(C, y), 0)).mean() + np.linalg.slogdet(C)[1]
        ) / 2

    matrix, step = rng.normal(size=(3, 3)), 1e-6 * rng.normal(size=(3, 3))
    in_matrix, in_nugget = gradient(Metric(matrix, 0.1), X, y, weights)
    assert nll(matrix + step, 0.1) - nll(matrix, 0.1) == pytest.approx(
        np.sum(in_matrix * step), 1e-2
    )
    assert nll(matrix, 0.1 + 1e-6) - nll(matrix, 0.1) == pytest.approx(1e-6 * in_nugget, 1e-2)


def test_the_metric_finds_the_direction_that_matters():
    rng = np.random.default_rng(1)
    X, direction = rng.normal(size=(600, 4)), np.array([0.6, -0.8, 0, 0])
    y = np.sin(2 * X @ direction)[:, None] + 0.05 * rng.normal(size=(600, 1))
    matrix = learn_metric(X, y, np.ones(600), 40, 200, rng).matrix
    assert abs(np.linalg.svd(matrix)[0][:, 0] @ direction) > 0.98


def test_local_experts_agree_with_the_whole_process():
    rng = np.random.default_rng(2)
    Z, points = (rng.uniform(0, 8, (n, 2)).astype(np.float32) for n in (900, 200))
    y = np.sin(Z[:, :1]) * np.cos(Z[:, 1:])
    experts, neighbours = local_experts(Z, y, np.full(900, 0.01), 80, 300)
    whole = np.exp(-cdist(points, Z)) @ np.linalg.solve(
        np.exp(-cdist(Z, Z)) + 0.01 * np.eye(900), y
    )
    np.testing.assert_allclose(experts.predict(points), whole, atol=0.01)
    nearest = np.argsort(cdist(Z, Z))[:, 1:11]
    assert np.mean(np.sort(neighbours) == np.sort(nearest)) > 0.99


def test_copies_of_one_row_can_be_solved():
    Z = np.repeat(np.float32([[0, 0], [500, 500]]), 200, axis=0)
    experts, _ = local_experts(Z, Z[:, :1] / 500, np.full(400, 1e-9), 50, 100)
    np.testing.assert_allclose(experts.predict(Z[[0, -1]])[:, 0], [0, 1], atol=0.01)
