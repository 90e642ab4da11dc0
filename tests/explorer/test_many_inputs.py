import numpy as np
import pytest
from numpy.testing import assert_allclose

from relufit.explorer import many_inputs
from relufit.explorer.questions import answer
from relufit.study.rough_models import MODELS

X = np.random.default_rng(0).random((4000, 6))


@pytest.mark.parametrize("name", many_inputs.NAMES[:-1])
def test_the_pieces_read_off_the_true_function_are_the_true_pieces(name):
    reader = many_inputs.PieceReader(MODELS[name], X)
    true = [piece["curves"] for piece in reader.true_pieces()]
    assert_allclose(reader.pieces_of(MODELS[name].evaluate(X) + 7), true, atol=0.06)
    assert np.ptp(true) > 0.4


def test_a_piece_comes_from_the_values_and_not_from_the_model():
    reader = many_inputs.PieceReader(MODELS["additive"], X)
    first, *others = reader.pieces_of(3 * X[:, 0])
    assert_allclose(np.diff(first[0]) / np.diff(reader.true_pieces()[0]["x"]), 3, rtol=0.01)
    assert_allclose(others, 0, atol=1e-4)


def test_the_network_gains_from_rows_where_idle_inputs_stop_the_neighbours(monkeypatch):
    monkeypatch.setattr(many_inputs, "ROWS", (100, 800))
    model, few, many = answer("many-inputs", {"model": "single-index", "idle": 20}, {})
    assert (model["d"], model["K"]) == (26, 1)
    assert many["network"] < few["network"] / 3 and many["network"] < many["neighbours"] / 3
    assert many["neighbours"] > few["neighbours"] / 2


@pytest.mark.parametrize(
    "question", [{"model": "m1", "idle": 0}, {"model": "additive", "idle": 51}]
)
def test_other_models_and_too_many_inputs_are_refused(question):
    with pytest.raises(ValueError, match="must be"):
        next(answer("many-inputs", question, {}))
