import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relufit import ReluRegressor, load


@pytest.fixture
def table(relufit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"size": rng.uniform(0, 1, 60).round(3), "kind": rng.choice(["a", "b"], 60)}
    )
    frame["price"] = (3 * frame["size"] + (frame["kind"] == "b") + rng.normal(0, 0.1, 60)).round(3)
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def handed(monkeypatch):
    """What the command hands to the estimator, in place of a fit."""
    seen = {}

    def record(self, X, y, sample_weight=None, groups=None, progress=None, time=None):
        seen.update(self.get_params(), X=X, y=y, weights=sample_weight, groups=groups)
        raise SystemExit

    monkeypatch.setattr(ReluRegressor, "fit", record)
    return seen


def test_fit_predict_and_show(relufit, table):
    Path("model.npz").write_text("someone's work")
    fitted = relufit("fit", "data.csv", "--target", "Price", "--effort", "fast", "--jobs", 1)
    assert fitted.code == 0 and fitted.err.startswith("Read data.csv: 60 rows, 3 columns")
    assert "linear fit" in fitted.out and "Saved model-2.npz" in fitted.out
    assert Path("model.npz").read_text() == "someone's work"

    table.loc[0, "size"] = 50
    table.to_csv("new.csv", index=False)
    outcome = relufit("predict", "model-2.npz", "new.csv", "--interval", 0.9)
    frame = pd.read_csv(io.StringIO(outcome.out))
    assert list(frame.columns) == [*table.columns, "outside_range", "low", "high", "prediction"]
    np.testing.assert_allclose(frame["prediction"], load("model-2.npz").predict(table), rtol=1e-14)
    assert frame["outside_range"].tolist()[:2] == [1, 0]
    assert (frame["prediction"] - frame["price"])[1:].std() < 0.2
    assert frame["price"].between(frame["low"], frame["high"]).mean() > 0.75

    shown = relufit("show", "model-2.npz", "data.csv", "-o", "report.html")
    assert "network, on these 60 rows" in shown.out
    assert "Predicted against actual" in Path("report.html").read_text("utf-8")


def test_options_reach_the_estimator(relufit, table, handed):
    table.assign(cost=1.5, w=range(60), who=["01", "1", "", ""] * 15, zip=7, junk=0).to_csv(
        "data.csv", index=False
    )
    options = "-t price -t cost --weights w --group who --text zip --ignore junk --loss 0.9 "
    options += "--monotone SIZE=-1 --seed 3 --jobs 2 --effort best --device cuda"
    relufit("fit", "data.csv", *options.split())
    assert handed["X"].dtypes.astype(str).to_dict() == {
        "size": "float64",
        "kind": "category",
        "zip": "category",
    }
    assert list(handed["y"]) == ["price", "cost"] and handed["weights"].tolist() == list(range(60))
    assert len(set(handed["groups"])) == 2 + 30 and handed["groups"][0] == handed["groups"][4]
    settings = ("monotone", "loss", "random_state", "n_jobs", "effort", "device")
    assert [handed[name] for name in settings] == [{"size": -1}, 0.9, 3, 2, "best", "cuda"]


def test_what_is_left_out_is_said(relufit, table, handed):
    table.insert(0, "id", range(1, 61))
    table = table.assign(name=[f"n{k}" for k in range(60)], blank="")
    table.loc[59, "price"] = np.nan
    table.to_csv("data.csv")
    said = relufit("fit", "data.csv", "-t", "price").err
    assert list(handed["X"]) == ["id", "size", "kind"] and len(handed["y"]) == 59
    assert said.count("\n") == 1
    for part in (
        "1 row with no target (first: line 61)",
        "'column 1' (a saved row index)",
        "'name' (text that differs in every row)",
        "'blank' (empty)",
        "kept 'id', which counts the rows",
    ):
        assert part in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing.csv -t price", "nothing.csv: No such file"),
        (". -t price", "Is a directory"),
        ("data.csv -t prise", "Did you mean 'price'?"),
        ("data.csv -t kind -t price", "classes must be the only one"),
        ("data.csv -t price --ignore size,kind", "no column left"),
        ("data.csv -t price --weights price", "both --target and --weights"),
        ("data.csv -t size --weights price", "must be 0 or more, but line 4 has -1"),
        ("data.csv -t price --monotone size", "COLUMN=+1"),
        ("data.csv -t price --monotone sise=+1", "Did you mean 'size'?"),
        ("data.csv -t price --monotone kind=+1", "kind"),
        ("data.csv -t price --loss 1.5", "between 0 and 1"),
        ("data.csv -t price -o data.csv", "also an input"),
    ],
)
def test_bad_input_gets_one_line(relufit, table, arguments, message):
    table.loc[2, "price"] = -1
    table.to_csv("data.csv", index=False)
    outcome = relufit("fit", *arguments.split())
    errors = [line for line in outcome.err.splitlines() if not line.startswith("Read ")]
    assert (outcome.code, outcome.out, len(errors)) == (1, "", 1)
    assert message in errors[0] and not Path("model.npz").exists()


def test_show_takes_a_table_for_a_model_whose_target_has_no_name(relufit, table):
    ReluRegressor("fast").fit(table[["size"]], table["price"].to_numpy()).save("model.npz")
    shown = relufit("show", "model.npz", "data.csv")
    assert shown.code == 0 and "No column of true values" in shown.err
    assert "on these 60 rows" in relufit("show", "model.npz", "data.csv", "-t", "price").out
