"""predict and show on small models that were built by hand, so that every answer is known."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relufit import Network, Polyline
from relufit.columns.columns import Column, Columns

DAY = 86400.0
COLUMNS = (
    Column("Area", low=0, high=100, fill=50),
    Column("code", "text", ("02", "None", "Steel", "Total")),
    Column("share", low=0, high=1),
    Column("day", "date", low=0, high=100 * DAY),
)
HEADER = "Area,code,share,day\n"


@pytest.fixture
def predict(relufit):
    """The model is Area + (100, 200, 300 or 400 by code) + share + days since 1970."""
    weights = np.array([[1, 100, 200, 300, 400, 1, 1 / DAY]]).T
    Network.from_layers([(weights, [0])], Columns(COLUMNS, True), ["price"]).save("model.npz")

    def run(content, *options):
        Path("new.csv").write_text(content, "utf-8")
        return relufit("predict", "model.npz", "new.csv", *options)

    return run


def predicted(outcome):
    assert outcome.code == 0, outcome.err
    frame = pd.read_csv(io.StringIO(outcome.out))
    assert frame.columns[-1] == "prediction"
    return frame["prediction"].round(9).tolist()


def test_rows_are_copied_and_text_stays_text(predict):
    outcome = predict(
        "id,Area,code,share,day,note,prediction\n007,5,Steel,0.5,1970-01-01,=A1,1.50\n"
    )
    assert outcome.out.splitlines() == [
        "id,Area,code,share,day,note,prediction (input),prediction",
        "007,5,Steel,0.5,1970-01-01,'=A1,1.50,305.5",
    ]
    assert outcome.err == "Read new.csv: 1 row, 4 columns (2 numeric, 1 date, 1 text).\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("DAY;Share;CODE;area\n03.01.1970;0,5;STEEL;5\n", [307.5]),
        (HEADER + "5,2,0,19700103\n5,2.0,0,3 Jan 1970\n5,02,0,25571\n", [107, 107, 107]),
        (HEADER + "5,None,yes,1970-01-01\n5,NA,FALSE,1970-01-01\n", [206, 5]),
        (HEADER + "5,Steel,50%,1970-01-01\n", [305.5]),
        (HEADER + "1,02,0,1970-01-01\n" * 3 + "2,Total,0,1970-01-01\n", [101, 101, 101, 402]),
    ],
)
def test_columns_are_read_as_the_model_knows_them(predict, content, expected):
    assert predicted(predict(content)) == expected


def test_surprises_are_told(predict):
    outcome = predict(HEADER + "n/a,brass,0,1970-01-01\n900,Steel,0,1970-01-01\n", "--no-copy")
    assert predicted(outcome) == [50, 1200] and outcome.out.startswith("prediction\n")
    assert "such as 'brass', in 'code'" in outcome.err and "gaps in 'Area'" in outcome.err
    assert "Outside the range of the model's data" in outcome.err


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "Areaa,code,share,day\n1,a,1,1970-01-01\n",
            [],
            "needs 'Area', which the table lacks. Did",
        ),
        (HEADER + "big,Steel,0,1970-01-01\n", [], "must hold numbers, but has 'big' on line 2"),
        (HEADER + "1,Steel,0,450\n", [], "must hold dates, but has '450' on line 2"),
        (HEADER + "1,Steel,0,1970-01-01\n", ["--interval", "90"], "such as 0.9"),
        (HEADER + "1,Steel,0,1970-01-01\n", ["--interval", "0.9"], "interval"),
        (HEADER + "1,Steel,0,1970-01-01\n", ["-o", "new.csv"], "also an input"),
        (HEADER + "1,Steel,0,1970-01-01\n", ["-o", "no/out.csv"], "no folder"),
    ],
)
def test_bad_input_gets_one_line(predict, content, options, message):
    outcome = predict(content, *options)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err and Path("new.csv").read_text() == content


def test_swapped_arguments(predict, relufit):
    predict(HEADER + "1,Steel,0,1970-01-01\n")
    assert "new.csv is not a relufit model" in relufit("predict", "new.csv", "model.npz").err
    assert "is a model file" in relufit("predict", "model.npz", "model.npz").err


def test_a_network_without_names_takes_columns_in_order(predict):
    Network.from_layers([([[1, 0], [10, 1]], [0, 0])]).save("model.npz")
    assert predict("p,q\n1,2\n").out == "p,q,prediction_1,prediction_2\n1,2,21,2\n"
    assert predict("1,2\n4,3\n", "--no-copy").out.splitlines()[1:] == ["21,2", "34,3"]
    assert "--ignore" in predict("id,p,q\n9,1,2\n").err
    assert predict("id,p,q\n9,1,2\n", "--ignore", "id").out.endswith(",21,2\n")
    assert "gap on line 3" in predict("p,q\n1,2\n1,\n").err


def test_a_polyline(predict, relufit):
    Polyline([0, 1, 3], [0, 2, 0], x_name="time", y_name="level").save("model.npz")
    outcome = predict("level,Time\n0,0.5\n0,\n0,4\n")
    np.testing.assert_array_equal(predicted(outcome), [1, np.nan, -1])
    shown = relufit("show", "model.npz", "new.csv")
    assert shown.code == 0 and "2 pieces" in shown.out


def test_show_measures_on_a_table(predict, relufit):
    predict("Area,code,share,day,cost\n1,02,0,1970-01-01,104\n5,02,0,1970-01-01,102\n")
    assert "errors are not measured" in relufit("show", "model.npz", "new.csv").err
    shown = relufit("show", "model.npz", "new.csv", "--target", "COST")
    assert shown.out.splitlines()[1].split()[-4:] == ["2", "rows", "3", "-8.000"]
    assert "no column 'costs'" in relufit("show", "model.npz", "new.csv", "-t", "costs").err
    assert "end in .html" in relufit("show", "model.npz", "-o", "report.pdf").err


def test_every_row_gets_a_prediction_C47(predict):
    rows = "".join(f"{who},{k},02,0,1970-01-01\n" for k, who in enumerate(["Ann", "Bob", "Max"]))
    assert predicted(predict("who," + HEADER + rows)) == [100, 101, 102]


def test_a_column_that_the_model_does_not_use_never_blocks(predict):
    rows = "".join(f'"{cell}",1,02,0,1970-01-01\n' for cell in ("1,500", "7", "oops", "inf"))
    assert predicted(predict("junk," + HEADER + rows)) == [101] * 4


@pytest.mark.parametrize(
    "command", ["fit -t y --effort fast", "curve", "table --x mass --y y --pieces 1"]
)
def test_a_fit_remembers_its_units_C49(relufit, command):
    Path("in.csv").write_text("mass,y\n" + "".join(f"{k} kg,{2 * k}\n" for k in range(50, 70)))
    assert relufit(*command.split(), "in.csv", "-o", "m.npz").code == 0
    Path("new.csv").write_text("mass\n60 lb\n")
    assert "was fitted in 'kg'" in relufit("predict", "m.npz", "new.csv").err
