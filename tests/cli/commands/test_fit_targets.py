"""`fit` on classes and on rows in time order, with a second table and a report."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relufit import load, read_table
from relufit.report import summary


@pytest.fixture
def tables(relufit):
    rng = np.random.default_rng(0)
    x, day = rng.normal(size=400), np.arange(400)
    table = pd.DataFrame({"date": pd.date_range("2022-01-01", periods=400), "x": x.round(3)})
    table["risk"] = np.where(3 * x + rng.logistic(size=400) > 0, "good", "=bad")
    table["sales"] = (100 + 0.1 * day + 3 * x + rng.normal(size=400)).round(2)
    table[:300].to_csv("old.csv", index=False)
    table[300:].to_csv("new.csv", index=False)
    return table


def test_a_text_target_is_classes_through_fit_predict_and_show(relufit, tables):
    options = "--effort", "fast", "--test", "new.csv", "--report", "fit.html"
    fit = relufit("fit", "old.csv", "-t", "risk", "--ignore", "sales", "--ignore", "date", *options)
    assert fit.code == 0 and "Taking 'risk' as 2 classes" in fit.err
    page = Path("fit.html").read_text("utf-8")
    assert "Confusion table, on held-out rows" in page and "Reliability plot" in page
    assert "on these" not in page

    found = pd.read_csv(io.StringIO(relufit("predict", "model.npz", "new.csv").out))
    shares = load("model.npz").predict_proba(tables[300:])
    np.testing.assert_allclose(found[["probability_=bad", "probability_good"]], shares, rtol=1e-6)
    assert list(found["prediction"]) == list(np.where(shares[:, 1] > 0.5, "good", "'=bad"))
    accuracy = np.mean((shares[:, 1] > 0.5) == (tables["risk"][300:] == "good"))
    for out in (fit.out, relufit("show", "model.npz", "new.csv").out):
        (line,) = (line for line in out.splitlines() if "on these 100 rows" in line)
        assert f"{accuracy:.1%}" in line
    assert "no intervals" in relufit("predict", "model.npz", "new.csv", "--interval", 0.9).err


def test_later_rows_are_held_out_and_the_report_draws_them(relufit, tables):  # C24
    options = "--effort", "fast", "--time", "date", "--test", "new.csv", "--report", "fit.html"
    said = " ".join(relufit("fit", "old.csv", "-t", "sales", *options).out.split())
    assert "The held-out rows were later rows." in said
    assert "100 of these 100 rows lie outside the data" in said
    assert "Predicted against actual, on held-out rows" in Path("fit.html").read_text("utf-8")


def test_a_leak_is_named_and_a_bad_second_table_loses_no_fit(relufit, tables):
    tables.assign(tax=tables["sales"] / 5).drop(columns="date").to_csv("all.csv", index=False)
    fit = relufit("fit", "all.csv", "-t", "sales", "--effort", "fast", "--test", "new.csv")
    assert "Possible leak: tax alone" in fit.out and Path("model.npz").exists()
    assert fit.code == 1 and "needs 'tax'" in fit.err


@pytest.mark.parametrize("command", ["fit", "curve"])
def test_true_values_in_another_unit_score_the_same_or_are_refused(relufit, command):
    x = np.linspace(0, 1, 40)
    y = (0.2 + 0.6 * x + np.random.default_rng(0).normal(0, 0.02, 40)).round(2)
    forms = {"kg": "{} kg", "lb": "{} lb", "bare": "{}", "percent": "{:.0%}"}
    for name, form in forms.items():
        pd.DataFrame({"x": x, "y": map(form.format, y)}).to_csv(f"{name}.csv", index=False)
    options = ("-t", "y", "--effort", "fast") if command == "fit" else ()
    for name in ("kg", "bare", "percent"):
        assert relufit(command, f"{name}.csv", *options, "-o", f"{name}.npz").code == 0

    def shown(model, table):
        return relufit("show", f"{model}.npz", f"{table}.csv")

    assert "RMSE" in shown("kg", "kg").out and shown("kg", "bare").out == shown("kg", "kg").out
    assert shown("bare", "percent").out == shown("bare", "bare").out
    assert "is in 'lb', but the model was fitted in 'kg'" in shown("kg", "lb").err
    assert "the model's data had percent signs" in shown("percent", "bare").err
    pounds = read_table("lb.csv").frame
    with pytest.raises(ValueError, match="fitted in 'kg'"):
        summary(load("kg.npz"), pounds[["x"]], pounds["y"])
