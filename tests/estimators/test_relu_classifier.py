import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

from relufit import ReluClassifier, compress, explain, export, load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
X, FRESH = np.split(np.random.default_rng(0).normal(size=(3000, 3)), [1000])
DRAWS = np.random.default_rng(1).random(1000)


def log_odds(rows):
    return np.c_[2 * rows[:, 0], 2 * abs(rows[:, 1]) - 1, 0 * rows[:, 2]]


@parametrize_with_checks([ReluClassifier("fast")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module", params=[2, 3])
def fitted(request):
    def truth(rows):
        return softmax(log_odds(rows)[:, : request.param], axis=1)

    y = np.array(["a", "b's", "c"])[(truth(X).cumsum(axis=1) < DRAWS[:, None]).sum(axis=1)]
    return ReluClassifier("fast").fit(X, y), truth(FRESH), y


def test_probabilities_and_the_held_out_loss_are_true(fitted):
    model, truth, y = fitted
    shares = model.predict_proba(FRESH)
    assert abs(shares - truth).mean() < 0.05
    true_loss = -(truth * np.log(shares)).sum(axis=1).mean()
    assert model.held_out_log_loss_ == pytest.approx(true_loss, rel=0.15)
    right = model.classes_[model.held_out_probabilities_.argmax(axis=1)] == y[model.held_out_rows_]
    assert right.mean() == pytest.approx(model.held_out_accuracy_)


def test_it_is_saved_compressed_exported_and_explained(fitted, tmp_path, plain_forward):
    model, shares = fitted[0], fitted[0].predict_proba(FRESH)
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(FRESH), shares)
    assert loaded.facts == model.network_.facts
    plain = plain_forward(loaded.layers(), FRESH)
    np.testing.assert_allclose(plain.squeeze(), model.decision_function(FRESH), atol=1e-9)
    small = compress(model, X, 1, 16)
    assert abs(small.predict_proba(FRESH) - shares).mean() < 0.02
    export(small, tmp_path / "small.py")
    exported = runpy.run_path(str(tmp_path / "small.py"))
    assert exported["CLASSES"] == model.classes_.tolist()
    np.testing.assert_allclose(exported["predict_proba"](X), small.predict_proba(X), atol=1e-4)
    export(small, tmp_path / "small.h")
    assert "The probability of" in (tmp_path / "small.h").read_text()
    found = explain(model, X[:5])
    np.testing.assert_allclose(
        found.base + found.contributions.sum(1), model.decision_function(X[:5])
    )


def test_monotone_limits_groups_weights_and_time():
    y = pd.Series(expit(2 * X[:, 0] + np.sin(4 * X[:, 0])) > DRAWS, dtype="boolean")
    model = ReluClassifier("fast", monotone={0: 1})
    model.fit(X, y, np.where(y, 3, 1), groups=np.arange(1000) // 5, time=np.arange(1000))
    along = model.predict_proba(np.c_[np.linspace(-4, 4, 500), np.zeros((500, 2))])[:, 1]
    assert np.diff(along).min() > -1e-12 and along[250] == pytest.approx(0.75, abs=0.1)
    assert model.held_out_rows_.min() >= 500 and model.classes_.tolist() == [False, True]


def test_rows_that_recur_are_remembered():
    cells = np.random.default_rng(2).integers(5, size=(1500, 3))
    y = (DRAWS[:125].reshape(5, 5, 5) < 0.5)[tuple(cells.T)]
    assert ReluClassifier("fast").fit(cells[:1000], y[:1000]).score(cells[1000:], y[1000:]) > 0.97


def test_inputs_that_never_change_give_the_shares():
    model = ReluClassifier().fit(np.ones((20, 1)), list("aaaab") * 4)
    np.testing.assert_allclose(model.predict_proba([[1]]), [[0.8, 0.2]], atol=1e-6)


def test_awkward_targets_get_a_clear_message():
    for y, limits, message in [
        (np.arange(1000) % 300, None, "300 classes; the limit is 100"),
        (["a"] * 1000, None, "only one class: 'a'"),
        (["a", None] * 500, None, "gap .* row index 1"),
        (np.arange(1000) % 3, {0: 1}, "monotone needs two classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            ReluClassifier(monotone=limits).fit(X, y)
    with pytest.warns(UserWarning, match="Only one row has the class 'odd'"):
        model = ReluClassifier("fast").fit(X[:41], ["a", "b"] * 20 + ["odd"])
    assert model.predict_proba(X).mean(axis=0)[2] < 0.1
