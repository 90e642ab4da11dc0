"""The pages that show a fitted model, in a browser: the profiler and the report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from relufit import import_network
from relufit.explorer import profiler, server
from relufit.report import write_report

PHONE = {"viewport": {"width": 320, "height": 700}}


@pytest.fixture(scope="module")
def profile(serve):
    return lambda network: serve(server.profiler_app(profiler.Profiler(network, "<u>m</u>.npz")))


def field(visitor, name):
    return visitor.page.get_by_role("textbox", name=name, exact=True)


def type_in(visitor, **values):
    for name, value in values.items():
        field(visitor, name).select_text()
        field(visitor, name).press_sequentially(value)
        field(visitor, name).press("Enter")
    return visitor.settle()


def test_the_profiler_follows_its_controls_and_marks_where_the_data_end(visit, profile, ovens):
    network, X = ovens
    visitor = visit(profile(network)).go()
    page = type_in(visitor, heat="200", minutes="30", day="2024-02-01").page
    page.get_by_role("combobox", name="tin").select_option(label="steel")
    row = X[:1].assign(heat=200.0, minutes=30.0, tin="steel", day=pd.Timestamp("2024-02-01"))
    row["<i>power</i>"] = network.columns.each[1].fill
    low, high = network.predict_interval(row)
    assert visitor.settle().number("value0") == pytest.approx(network.predict(row)[0, 0], abs=0.01)
    assert visitor.numbers("interval1") == pytest.approx([low[0, 1], high[0, 1]], abs=0.01)
    assert page.locator(".plot").count() == 5 * 2 and visitor.text("departure") == ""
    assert page.locator("main :is(img, b), h2 *, h1 u").count() == 0
    assert page.locator("h2").all_text_contents() == list(X)

    before = visitor.path("[data-plot='0-1'] .fit")
    page.get_by_role("slider", name="minutes").press("End")
    assert visitor.settle().text("departure") == "This is outside the data's range of minutes."
    assert page.locator(".card.outside h2").all_text_contents() == ["minutes"]
    assert np.ptp(visitor.path("[data-plot='0-1'] .fit")[:, 1]) != np.ptp(before[:, 1])
    shown = visitor.text("value0")
    assert type_in(visitor, minutes="2,5").text("value0") == shown
    assert page.locator("[data-field]:invalid").count() == 1
    assert visitor.reload_with("x2=4").text("value0") == shown


def test_the_button_moves_the_free_sliders_to_the_optimum(visit, profile, ovens, monkeypatch):
    monkeypatch.setattr(profiler, "SEARCH_SECONDS", 600)  # two free inputs are soon proved
    visitor = type_in(visit(profile(ovens[0])).go(), heat="180", minutes="39")
    for j in (0, 1, 4):
        visitor.page.get_by_role("checkbox").nth(j).check()
    visitor.click("Go to the optimum")
    assert visitor.text("search") == "This is the model's optimum."
    assert float(field(visitor, "minutes").input_value()) == pytest.approx(22, abs=3)
    assert (field(visitor, "heat").input_value(), visitor.page.input_value("#x3")) == ("180", "1")
    assert visitor.number("value0") == pytest.approx(11.8, abs=0.3)
    assert type_in(visitor, minutes="30").text("search") == ""


def test_a_model_of_a_curve_gets_one_plot_and_needs_no_intervals(visit, profile, barriers):
    t = np.linspace(0, 1, 30)
    network = import_network([(np.array([t, t**2]), np.zeros(30))], [[0.0, 0.0], [2.0, 2.0]])
    visitor = type_in(visit(profile(network)).go(), x0="0", x1="2")
    assert visitor.page.locator(".plot").count() == 1 and visitor.text("interval0") == ""
    heights = visitor.path(".fit")[:, 1]
    np.testing.assert_allclose((heights[0] - heights) / np.ptp(heights), t**2, atol=0.005)
    visitor.page.get_by_label("Output to optimise").select_option(label="y29")
    assert visitor.click("Go to the optimum").number("value0") == 4
    assert barriers(visitor.page) == []


def test_a_classifier_shows_probabilities(visit, profile):
    network = import_network([([[2.0]], [-1.0])], [[0.0], [2.0]])
    visitor = type_in(visit(profile(replace(network, classes=("no", "<b>yes")))).go(), x0="1")
    assert (visitor.text("output0"), visitor.number("value0")) == ("P(<b>yes)", 0.731)
    assert visitor.click("Lowest", "radio").click("Go to the optimum").number("value0") == 0.269


def test_the_profiler_fits_a_small_phone_and_bars_nobody(visit, profile, ovens, barriers):
    phone = visit(profile(ovens[0]), **PHONE).go("x0=1e9")
    for _ in ("light", "dark"):
        assert (phone.scrolls_sideways(), barriers(phone.page)) == (False, [])
        phone.click("Switch between light and dark")


def test_the_report_bars_nobody(visit, ovens, barriers, tmp_path):
    network, X = ovens
    write_report(network, path := tmp_path / "report.html", X, network.predict(X) + 0.1)
    phone = visit(path.as_uri(), **PHONE)
    phone.page.goto(phone.address)
    assert (phone.scrolls_sideways(), barriers(phone.page)) == (False, [])
