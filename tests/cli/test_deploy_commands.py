"""compress, export and optimize from the command line."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relufit import Network, Polyline, load
from relufit.columns.columns import Column, Columns


@pytest.fixture
def model(relufit):
    """gain = 2 a + |b=c| + (0 for x, 5 for y), and cost = a."""
    columns = (
        Column("a", low=0, high=4),
        Column("b=c", low=-3, high=2),
        Column("t", "text", ("x", "y")),
    )
    first = [[1, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, 0], [0, 0, 0, 1]]
    layers = [(first, np.zeros(4)), ([[2, 1], [1, 0], [1, 0], [5, 0]], [0, 0])]
    Network.from_layers(layers, Columns(columns, True), ["gain", "cost"]).save("model.npz")
    return "model.npz"


def test_optimize_prints_the_point_and_the_proof(relufit, model):
    done = relufit("optimize", model, "--sense", "max", "-o", "best.csv")
    assert done.code == 0 and done.out.startswith("Highest gain: 16\n") and "Proved" in done.out
    row = pd.read_csv("best.csv").iloc[0].to_dict()
    assert row == {"a": 4, "b=c": -3, "t": "y", "gain": 16, "cost": 4}


def test_optimize_takes_every_kind_of_restriction(relufit, model):
    options = "--sense max --range b=c=-1.. --fix T=x --integer a --json"
    done = relufit("optimize", model, *options.split(), "--constraint", "cost + b=c <= 4.5")
    result = json.loads(done.out)
    assert result["point"] == {"a": 4, "b=c": pytest.approx(-1), "t": "x"}
    assert result["value"] == pytest.approx(9) and result["proved"]


def test_optimize_speaks_dates(relufit):
    days = np.array(["2020-01-01", "2020-03-01", "2021-01-01"], "datetime64[s]")
    Polyline(days, [0, 2, 1], x_name="day").save("line.npz")
    done = relufit(
        "optimize", "line.npz", "--range", "day=2020-02-01..2020-02-10", "--sense", "max"
    )
    assert "2020-02-10 00:00:00" in done.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fix a", "Expected NAME=VALUE"),
        ("--range a=3", "LOW..HIGH"),
        ("--range a=0..1 --fix a=1", "given twice"),
        ("--fix t=z", "no level 'z'"),
        ("--target gian", "Did you mean 'gain'"),
        ("--constraint a>=9", "No point"),
    ],
)
def test_optimize_explains_bad_options(relufit, model, options, message):
    done = relufit("optimize", model, *options.split())
    assert (done.code, done.out) == (1, "") and message in done.err


def test_export_states_the_inputs_and_its_error(relufit, model):
    done = relufit("export", model, "pump.h", "--precision", "double", "--name", "9 lives")
    assert "x[3]  1 if 't' is 'y'" in done.out and "distance from predict" in done.out
    assert "typedef double model_9_lives_real;" in Path("pump.h").read_text()
    assert relufit("export", model, "-o", "pump.py").code == 0
    assert "Name one file" in relufit("export", model).err
    assert "also an input" in relufit("export", model, model).err


def test_an_onnx_file_serves_as_a_model(relufit, model, extra):
    extra("onnx")
    relufit("export", model, "model.onnx")
    assert relufit("optimize", "model.onnx", "--sense", "max").out.startswith("Highest gain: 16\n")


def test_compress_writes_a_model_and_its_distance(relufit, model):
    rng = np.random.default_rng(0)
    columns = {"t": rng.choice(["x", "y"], 200), "a": rng.uniform(0, 4, 200)}
    frame = pd.DataFrame(columns | {"b=c": rng.uniform(-3, 2, 200)})
    frame.to_csv("data.csv", index=False)
    done = relufit("compress", model, "data.csv", "--depth", 1, "--width", 6, "-o", "small.npz")
    small = load("small.npz")
    assert small.depth == 1 and small.width <= 6
    assert f"on gain: RMSE {small.facts['compression']['rmse'][0]:.3g}" in done.out
    assert abs(small.predict(frame) - load(model).predict(frame)).mean() < 0.1


def test_the_manuals_c_example_compiles(relufit):
    if not shutil.which("gcc") and not os.environ.get("RELUFIT_TEST_ALL"):
        pytest.skip("needs gcc")
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8")
    include, body = page.split("```c\n")[1].split("```")[0].split("\n", 1)
    main = f'int main(void) {{{body} printf("%g", y[0]); }}'
    Path("main.c").write_text(f"#include <stdio.h>\n{include}\n{main}\n")
    Network.from_layers([(np.ones((8, 1)), [0])]).save("sum.npz")
    relufit("export", "sum.npz", "pump.h")
    subprocess.run(
        ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "pump"], check=True
    )
    given = re.search(r"= \{(.*)\},", page)[1]
    assert float(subprocess.check_output("./pump")) == sum(map(float, given.split(",")))


def test_optimize_takes_true_and_false_as_a_table_does(relufit, model):
    done = relufit("optimize", model, "--fix", "a=True", "--fix", "b=c=false", "--json")
    assert json.loads(done.out)["point"] == {"a": 1, "b=c": 0, "t": "x"}
