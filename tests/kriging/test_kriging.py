import numpy as np
import pytest
from scipy.stats import qmc

from relufit.kriging import QUICK, fit_teacher
from relufit.kriging.kernels import gaussian, matern32, matern52
from relufit.kriging.likelihood import Form, Likelihood, Settings
from relufit.kriging.space import Space


def wave(X):
    return np.sin(4 * X[:, 0]) + X[:, 1] ** 2


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.mark.parametrize("rows", [14, 15])
@pytest.mark.parametrize("product", [False, True])
@pytest.mark.parametrize("profile", [gaussian, matern32, matern52])
def test_the_gradient_matches_finite_differences(profile, product, rows):
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(rows), rng.integers(3, size=rows), rng.random(rows)]
    X[:3, 0] = np.nan
    space, form = Space.of(X, np.array([0, 3, 0]), None), Form(profile, product, True, True, True)
    y, weights = rng.uniform(0.5, 2, (2, rows))
    likelihood = Likelihood(space, form, space.features(X), y, weights)
    at = Settings(*(part + rng.random(part.shape) for part in Settings.first(space, form)))
    for k, gradient in enumerate(likelihood(at)[1]):
        step = 1e-6 * rng.normal(size=gradient.shape)
        up, down = (
            likelihood(Settings(*at[:k], at[k] + s, *at[k + 1 :]))[0] for s in (step, -step)
        )
        assert up - down == pytest.approx(2 * np.sum(gradient * step), rel=1e-4, abs=1e-11)


def test_exact_data_are_interpolated_and_noise_is_measured():
    rng = np.random.default_rng(1)
    X, T = qmc.LatinHypercube(2, seed=0).random(60), rng.random((200, 2))
    assert rmse(fit_teacher(X, wave(X)).predict(T), wave(T)) < 1e-4
    noisy = fit_teacher(X, wave(X) + 0.1 * rng.normal(size=60))
    mean, sd = noisy.posterior(T)
    best = noisy.processes[0]
    assert 0.07 < best.noise * abs(best.unit) < 0.13
    assert np.mean(abs(mean - wave(T)) < 2 * sd) > 0.8
    assert sd.mean() < 0.07


def test_conditioning_agrees_with_leaving_one_out():
    rng = np.random.default_rng(2)
    X = rng.random((21, 2))
    y = np.exp(wave(X)) + 0.01 * rng.normal(size=21)
    before = fit_teacher(X[:-1], y[:-1], search=QUICK)
    after = before.conditioned(X[-1:], y[-1:])
    assert after.leave_one_out()[-1] == pytest.approx(before.predict(X[-1:])[0], rel=1e-6)
    assert after.posterior(X[-1:])[1] < before.posterior(X[-1:])[1]


def test_text_gaps_and_weights():
    rng = np.random.default_rng(3)
    X = np.c_[rng.random((160, 2)), rng.integers(3, size=160)]
    truth = wave(X) + np.array([0, 2, -1])[X[:, 2].astype(int)]
    y, weights, seen = truth[:80].copy(), np.ones(80), X[:80].copy()
    seen[:8, 0] = np.nan
    y[8:16] += rng.normal(size=8)
    weights[8:16] = 1e-9
    teacher = fit_teacher(seen, y, weights, levels=[0, 0, 3])
    assert rmse(teacher.predict(X[80:]), truth[80:]) < 0.01
    assert np.isfinite(teacher.predict(np.full((1, 3), np.nan))).all()


def test_a_constant_target_and_a_warm_start():
    X = np.random.default_rng(4).random((20, 2))
    assert fit_teacher(X, np.full(20, 3.0)).predict(X[:2] / 2) == pytest.approx(3)
    first = fit_teacher(X, wave(X), search=QUICK)
    again = fit_teacher(X, wave(X), search=QUICK, start=first)
    assert again.processes[0].nll <= first.processes[0].nll + 1e-6
    with pytest.raises(ValueError, match="finite targets"):
        fit_teacher(X, np.full(20, np.nan))
