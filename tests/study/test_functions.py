import subprocess
import sys

import numpy as np
import pytest

from relufit.study.functions import BAUER_KOHLER, FUNCTIONS, OF_FIVE_INPUTS, m1, m6


@pytest.mark.parametrize(
    ("name", "centre", "iqr"),
    [
        ("m1", 1.821524, 9.11),
        ("m2", 0.540609, 5.68),
        ("m3", 5.541234, 13.97),
        ("m4", 3.435074, 1.77),
        ("m5", 3.754202, 1.64),
    ],
)
def test_value_at_the_centre_and_size_of_the_noise(name, centre, iqr):
    function = FUNCTIONS[name]
    assert function.evaluate(np.full((1, function.n_inputs), 0.5)) == pytest.approx(
        centre, abs=1e-6
    )
    X, y, _, _ = function.sample(50_000, 0.2, seed=0, test_rows=100_000)
    assert np.std(y - function.evaluate(X)) == pytest.approx(0.2 * iqr, rel=0.03)


def test_m6_is_m1_of_mixed_inputs(monkeypatch):
    assert [*BAUER_KOHLER] == [*FUNCTIONS, "m6"] and len(FUNCTIONS) == 5
    X = np.random.default_rng(0).random((1000, 7))
    values = m6(X)
    monkeypatch.setattr("relufit.study.functions.m1", lambda mixed: mixed)
    mixing = m6(np.eye(7))
    assert (mixing > 0).all()
    for axis in (0, 1):  # as for half the absolute values of an orthogonal matrix
        assert np.linalg.norm(mixing, axis=axis) == pytest.approx(0.5)
    assert values == pytest.approx(m1(X @ mixing))


def test_friedman_agrees_with_scikit_learn():
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(100, 5, random_state=0)
    assert OF_FIVE_INPUTS["friedman"].evaluate(X) == pytest.approx(y)


def test_the_functions_import_without_the_studies():
    code = "import sys, relufit.study.functions; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "scipy", "sklearn"} & set(loaded)
