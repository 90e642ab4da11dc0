import numpy as np
import pytest

from relufit.construction import polynomial_network, product_network, square_network


@pytest.mark.parametrize("folds", [2, 5, 12])
def test_each_layer_divides_the_error_by_four(folds, hard_points):
    best = 4.0 ** -(folds + 1)
    X = hard_points([(0, 1)] * 2)
    square, product = square_network(1.5 * best), product_network(1.5 * best)
    assert 0.9 * best <= abs(square.predict(X[:, 0]) - X[:, 0] ** 2).max() <= square.bound
    assert abs(product.predict(X) - X.prod(axis=1)).max() <= product.bound <= 1.5 * best
    assert (square.network.depth, square.network.width) == (folds + 1, 3)
    assert (product.network.depth, product.network.width) == (folds + 2, 5)


def test_a_polynomial_on_any_box(hard_points):
    box = [(-2, 1), (3, 4)]
    built = polynomial_network(
        {(2, 1): 3, (0, 5): -0.1, (2, 2): 1, (1, 0): 2, (0, 0): 7}, box, 1e-7
    )
    X = hard_points(box)
    x, y = X.T
    truth = 3 * x**2 * y - 0.1 * y**5 + x**2 * y**2 + 2 * x + 7
    assert abs(built.predict(X) - truth).max() <= built.bound <= 1e-7


def test_a_list_holds_rising_powers():
    x = np.linspace(-1, 1, 101)
    built = polynomial_network([1, 0, -2, 0.5], (-1, 1), 1e-6)
    assert abs(built.predict(x) - np.polyval([0.5, -2, 0, 1], x)).max() <= built.bound


@pytest.mark.parametrize("terms", [{(1, 1): 1}, {(-1,): 1}, {(0.5,): 1}, {(1,): np.nan}, {2: 1}])
def test_bad_terms_are_refused(terms):
    with pytest.raises(ValueError, match="whole exponents"):
        polynomial_network(terms, (0, 1), 1e-3)
