import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from relufit import fit_polyline

X = np.linspace(0, 10, 101)
LINE, KINK = 1 + 0.3 * X, 1 + 0.5 * np.minimum(X, 4.05)


def autoregressive(rng, rho, n=101):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=n + 200))[200:]


NOISES = {
    "even": lambda rng, level: 0.2 * rng.normal(size=101),
    "proportional": lambda rng, level: 0.1 * (level - 0.8) * rng.normal(size=101),
    "AR(0.8)": lambda rng, level: 0.2 * autoregressive(rng, 0.8),
}


def test_c52_proportional_noise_invents_no_kinks():
    rng, counts = np.random.default_rng(0), []
    for _ in range(40):
        x = np.exp(rng.uniform(0, 6, 100))
        fit = fit_polyline(x, 2 * x * (1 + 0.2 * rng.normal(size=100)))
        counts.append(fit.pieces)
    assert np.mean(np.array(counts) > 1) <= 0.1
    assert "fold" in str(fit.summary()) and "weighted" in str(fit.summary())
    assert_allclose(fit([2, 300]), [4, 600], rtol=0.15)


def test_c53_correlated_noise_invents_no_kinks():
    rng, x = np.random.default_rng(0), np.arange(100)
    fits = [fit_polyline(x, 0.05 * x + autoregressive(rng, 0.7, 100)) for _ in range(60)]
    assert np.mean([fit.pieces > 1 for fit in fits]) <= 0.1
    assert all(fit.kink_p_value < 0.05 for fit in fits if fit.pieces > 1)
    assert "correlated along x" in str(fits[0].summary())


@pytest.mark.parametrize("name", NOISES)
def test_a_clear_kink_is_found_and_covered(name):
    rng = np.random.default_rng(0)
    fits = [fit_polyline(X, KINK + NOISES[name](rng, KINK), max_pieces=2) for _ in range(60)]
    found = [fit.kinks() for fit in fits if fit.pieces == 2]
    assert len(found) >= 0.85 * 60
    assert np.mean([kink.low[0] < 4.05 < kink.high[0] for kink in found]) >= 0.9


def test_a_wild_point_earns_no_spike():
    y = KINK + NOISES["even"](np.random.default_rng(0), KINK) + 4 * (X == 7)
    assert fit_polyline(X, y, noise="independent").pieces == 5
    summary = fit_polyline(X, y).summary()
    assert summary.kinks.value == approx([4.05], abs=0.5) and "heavy tails" in summary.noise
    assert (summary.worst_at, summary.worst_residual) == (7, approx(4, abs=0.6))


@pytest.mark.parametrize("noise", [0, 0.003, 0.1])
def test_a_wavy_curve_is_not_taken_for_correlated_noise(noise):
    rng = np.random.default_rng(0)
    x = rng.random(100)
    fit = fit_polyline(x, np.sin(20 * x) + noise * rng.normal(size=100))
    assert np.std(fit(x) - np.sin(20 * x)) < 0.03 + noise


def test_given_pieces_stay_plain_least_squares_unless_asked():
    y = KINK + 0.01 * np.exp(0.4 * X) * np.random.default_rng(0).normal(size=101)
    plain, default, weighted = (
        fit_polyline(X, y, 2, noise=noise) for noise in ("independent", "estimate", "weighted")
    )
    assert default.sse == plain.sse < weighted.sse
    errors = [fit.slopes().standard_error[0] for fit in (plain, default, weighted)]
    assert errors[0] > 3 * errors[1] > 3 * errors[2]
    low, high = default.prediction_band([1, 9])
    assert_allclose((high - low) / 4, 0.01 * np.exp([0.4, 3.6]), rtol=0.4)


@pytest.mark.parametrize("rho", [0.6, -0.5])
def test_errors_are_those_of_the_true_covariance(rho):
    x = np.linspace(0, 1, 2000)
    spread, design = 1 + 3 * x, np.column_stack([x**0, x])
    loadings = np.linalg.pinv(design)[1] * spread
    true = np.sqrt(loadings @ toeplitz(rho ** np.arange(2000)) @ loadings)
    fit = fit_polyline(x, x + spread * autoregressive(np.random.default_rng(0), rho, 2000), 1)
    assert fit.slopes().standard_error[0] == approx(true, rel=0.2)


def test_the_order_of_repeated_x_does_not_matter():
    rng = np.random.default_rng(0)
    x = np.arange(30.0).repeat(4)
    y = abs(x - 12) + rng.normal(size=30).repeat(4) + 0.3 * (1 + x / 5) * rng.normal(size=120)
    fits = [fit_polyline(x[order], y[order], 2) for order in (y.argsort(), rng.permutation(120))]
    assert_allclose(*(fit.kinks().standard_error for fit in fits))
    assert "correlated" in fits[0].summary().noise
