from dataclasses import replace

import numpy as np
import pytest

from relufit.construction.rates import theorem_sizes
from relufit.study.compared_methods import COMPARED
from relufit.study.trials import Trial

TRIAL = Trial("friedman", d=5, n=100, noise=0.05, method="kernel", starts=None, seed=0, repeat=0)


def test_idle_inputs_are_added_to_the_same_sample():
    X, y, fresh, truth = TRIAL.sample()
    wide_X, wide_y, wide_fresh, wide_truth = replace(TRIAL, d=40, method="forest").sample()
    places = [wide_X[0].tolist().index(value) for value in X[0]]
    assert wide_X.shape == (100, 40) and places != [0, 1, 2, 3, 4]
    for wide, narrow in [(wide_X[:, places], X), (wide_fresh[:, places], fresh)]:
        assert np.array_equal(wide, narrow)
    assert np.array_equal(wide_y, y) and np.array_equal(wide_truth, truth)


@pytest.mark.parametrize("change", [{"seed": 1}, {"repeat": 1}, {"n": 200}])
def test_other_samples_are_independent(change):
    assert not np.isin(replace(TRIAL, **change).sample()[0], TRIAL.sample()[0]).any()


def test_the_error_is_measured_against_the_function_without_its_noise(monkeypatch):
    class OffByThree:
        def predict(self, X):
            return TRIAL.sample()[3] + 3

    monkeypatch.setattr("relufit.study.trials.Method.fit", lambda *_: OffByThree())
    found = replace(TRIAL, noise=0.2).measure()
    assert found["error"] == pytest.approx(9)
    assert found["constant_error"] == pytest.approx(23.8, rel=0.1)  # the function's variance


@pytest.mark.parametrize("method", COMPARED)
def test_each_method_learns(method):
    found = replace(TRIAL, method=method).measure()
    assert found["error"] < 0.4 * found["constant_error"]


@pytest.mark.parametrize("regime", ["wide", "deep"])
def test_a_regime_has_the_sizes_of_the_theorem(regime):
    found = replace(TRIAL, function="interaction", d=6, n=50, method=regime, starts=1).measure()
    assert (found["depth"], found["width"]) == theorem_sizes(50, [(2, 2)], regime)
