import numpy as np
import pytest

from relufit.study.rates import theory
from relufit.study.rough_models import MODELS, RoughPiece


@pytest.mark.parametrize("arguments", [1, 2])
def test_a_piece_is_twice_differentiable_and_no_more(arguments):
    """Third differences of a smoother function would fall as h^3."""
    piece = RoughPiece.random(arguments, 0)
    U = 2 * np.random.default_rng(0).random((3000, arguments))
    steps = [0.1, 0.07, 0.05]
    for axis in np.eye(arguments):
        thirds = [np.diff([piece(U + k * h * axis) for k in range(4)], 3, axis=0) for h in steps]
        slope = np.polyfit(np.log(steps), np.log(np.std(thirds, axis=(1, 2))), 1)[0]
        assert slope == pytest.approx(2, abs=0.2)


def test_a_piece_is_its_fourier_series():
    piece, u = RoughPiece.random(2, 1), np.array([0.3, -0.8])
    terms = (
        c * np.exp(1j * np.pi * (i * u[0] + (j - 32) * u[1]))
        for (i, j), c in np.ndenumerate(piece.coefficients)
    )
    assert piece(u[None]) == pytest.approx(0.5 + sum(terms).real)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_uses_all_six_inputs_and_states_its_rates(name):
    X = np.random.default_rng(0).random((50, 6))
    for step in 0.1 * np.eye(6):
        assert abs(MODELS[name].evaluate(X + step) - MODELS[name].evaluate(X)).max() > 1e-4
    with_K = -4 / 6 if name in ("interaction", "hierarchical") else -4 / 5
    assert theory(name) == pytest.approx((with_K, -4 / 10))
