import json

import numpy as np
import pytest

from relufit import load


def test_the_saved_network_keeps_the_printed_bound(relufit):
    ranges = ["--range", "t=-pi..pi", "--range", "0..4"]
    done = relufit(
        "construct", "sqrt(r)*cos(t)", *ranges, "--tolerance", 1e-3, "--json", "-o", "net.npz"
    )
    result = json.loads(done.out)
    assert (done.code, result["inputs"]) == (0, ["t", "r"])
    X = np.random.default_rng(0).uniform([-np.pi, 0], [np.pi, 4], (500, 2))
    error = abs(load("net.npz").predict(X) - np.sqrt(X[:, 1]) * np.cos(X[:, 0])).max()
    assert error <= result["bound"] <= 1e-3


def test_the_summary_keeps_bound_and_measurement_apart(relufit):
    done = relufit("construct", "exp(x)", "--range", "-1..1", "-M", 4, "-p", 3, "--layout", "deep")
    assert done.code == 0
    for words in ("guaranteed", "measured error", "p = 3, 16 cells"):
        assert words in done.out
    assert "Not saved" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x+y", "--range", "x=0..1"], "uses y"),
        (["x", "--range", "x=0,1"], "LOW..HIGH"),
        (["x", "--range", "x=0...5"], "LOW..HIGH"),
        (["x", "--range", "x=0..1", "--range", "x=1..2"], "two ranges"),
        (["log(x)", "--range", "0..1"], "x = 0"),
        (["x", "--range", "0..1", "-o", "net.onnx"], "relufit export"),
    ],
)
def test_bad_input_gets_one_line(relufit, arguments, message):
    done = relufit("construct", *arguments, "--tolerance", 1e-3)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err
