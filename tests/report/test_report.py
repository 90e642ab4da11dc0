"""Plots and rankings against a network whose function is known in closed form."""

import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from relufit import Network, Polyline, report
from relufit.columns.columns import Column, Columns
from relufit.network.facts import Facts

MARKUP = "<b>$x_{$</b>&\x07"
COLUMNS = (
    Column("a", low=-1, high=1),
    Column("b", low=-1, high=1),
    Column("c", low=0, high=1, fill=0.5),
    Column("idle", low=0, high=1),
    Column(MARKUP, "text", ("<i>low", "$high_{$")),
)
FACTS = {
    "rows": 200,
    "effort": "fast",
    "loss": 0.9,
    "held_out": {
        "rows": 200,
        "rmse": [0.125],
        "r2": [0.99992],
        "linear_rmse": [0.5],
        "linear_r2": [0.6],
        "constant_rmse": [21530.2],
    },
}


def truth(X):
    return np.maximum(X["a"] + X["b"], 0) + 4 * X["c"] + 0.25 * (X[MARKUP] == "$high_{$")


@pytest.fixture(scope="module")
def network():
    first = np.array([[1, 1, 0, 0, 0, 0], [0, 0, 4, 0, 0, 0.25]]).T
    plain = Network.from_layers([(first, [0, 0]), ([[1], [1]], [0])], Columns(COLUMNS, True), ["y"])
    return replace(plain, facts=Facts.from_json(FACTS), monotone={"c": 1})


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    numbers = {column.name: rng.uniform(column.low, column.high, 400) for column in COLUMNS[:4]}
    return pd.DataFrame(numbers | {MARKUP: rng.choice(COLUMNS[4].levels, 400)})


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_importance_is_the_total_share_of_variance(network, X):
    shares = report.importance(network, X)
    assert next(iter(shares)) == "c" and shares["idle"] == 0
    # Var(4c) = 4/3; a and b each account for 1/8 of a unit of variance, and the level for 1/64.
    assert shares["c"] == pytest.approx((4 / 3) / (4 / 3 + 2 / 8 + 1 / 64), abs=0.04)
    kept = replace(network, facts=Facts(importance={"b": 0.75, "a": 0.25}))
    assert list(report.importance(kept).items())[:2] == [("b", 0.75), ("a", 0.25)]


@pytest.mark.parametrize("with_rows", [True, False])
def test_only_the_true_pair_interacts(network, X, with_rows):
    (names, strongest), *others = report.strongest_pairs(network, X if with_rows else None).items()
    assert set(names) == {"a", "b"} and strongest > 1e-3
    assert all(share < 1e-20 for _, share in others)


def test_effect_of_an_additive_input_is_its_line(network, X, ax):
    x, y = report.plot_effect(network, "c", X, ax=ax).lines[-1].get_data()
    np.testing.assert_allclose(y, 4 * x + (truth(X) - 4 * X["c"]).mean(), atol=0.25)
    np.testing.assert_allclose(np.diff(y) / np.diff(x), 4)


def test_effect_of_levels(network, X, ax):
    low, high = report.plot_effect(network, MARKUP, X, ax=ax).lines[-1].get_ydata()
    assert high - low == pytest.approx(0.25)
    assert ax.get_xticklabels()[0].get_text() == "<i>low"


def test_heat_map_of_a_pair(network, X, ax):
    heat = report.plot_pair(network, "a", "c", X, ax=ax).collections[0].get_array()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "c")
    np.testing.assert_allclose(heat[-1] - heat[0], 4 * np.ptp(X["c"]))


def test_error_plots(network, X):
    y = (truth(X) + 0.5).where(X.index > 9)
    axes = Figure().subplots(3)
    dots = report.plot_predictions(network, X, y, ax=axes[0]).collections[0].get_offsets()
    np.testing.assert_allclose(dots[:, 0] - dots[:, 1], np.full(390, 0.5))
    dots = report.plot_residuals(network, X, y, ax=axes[1]).collections[0].get_offsets()
    np.testing.assert_allclose(dots[:, 1], 0.5)
    bars = report.plot_errors(network, ax=axes[2]).patches
    assert [bar.get_width() for bar in bars] == [0.125, 0.5, 21530.2]


def test_summary(network, X):
    lines = [line.split() for line in report.summary(network, X, truth(X) + 0.5).splitlines()]
    assert lines[1][-2:] == ["0.125", "0.999920"] and lines[3][-2] == "21,530"
    assert lines[4][-4:-1] == ["400", "rows", "0.5"]
    assert ["Loss", "quantile", "0.9"] in lines and ["Monotone", "rises", "with", "c"] in lines


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_page_stands_alone_and_keeps_text_as_text(network, X, tmp_path):
    X = X.assign(idle=np.exp(-X["a"]))
    report.write_report(network, tmp_path / "report.html", X, truth(X))
    page = Page(tmp_path / "report.html")
    assert "tell them apart: a and idle." in page.text
    assert page.tags.isdisjoint({"script", "link", "b", "i"}) and MARKUP in page.text
    assert len(page.sources) == 1 + 2 + 1 + len(COLUMNS) + 1
    drawn = ""
    for source in page.sources:
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        drawn += " ".join(ElementTree.fromstring(svg).itertext())
    assert "$high_{$" in drawn and "predicted y" in drawn


@pytest.mark.parametrize(
    ("model", "X", "pictures", "says"),
    [
        (Network.from_layers([(np.eye(2), [0, 0])]), None, 0, "does not know the range"),
        (Network.from_layers([(np.eye(2), [0, 0])]), [[0.0, 1.0], [2.0, 1.0]], 4, "y1: which"),
        (Network.from_layers([([[0.0]], [7])]), [[1.0]], 1, "The function"),
        (Polyline([1.6e9, 1.7e9, 1.8e9], [0, 1, 0], dates=True), None, 1, "2020-09-13"),
    ],
)
def test_page_of_a_model_that_was_not_fitted(model, X, pictures, says, tmp_path):
    report.write_report(model, tmp_path / "report.html", X)
    page = Page(tmp_path / "report.html")
    assert len(page.sources) == pictures and says in page.text
    assert "Hidden layers" in report.summary(model, X)


def test_rows_outside_the_data_are_not_promised_the_held_out_error(network, X):  # C24
    inside = " ".join(report.summary(network, X, truth(X)).split())
    assert "flatters" in inside and "outside" not in inside
    later = X.assign(c=X["c"] + 1.5)
    said = " ".join(report.summary(network, later, truth(later)).split())
    assert "400 of these 400 rows lie outside" in said and "most of all in c." in said
    assert "flatters" not in said and "expect" not in said


def test_a_curve_gets_one_table_and_one_plot_of_errors(tmp_path):
    slopes = np.linspace(1, 2, 50)
    curve = Network.from_layers([([slopes, 0 * slopes], 0 * slopes)])
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = curve.predict(X) + np.where(np.arange(50) == 7, 5.0, 0.0)
    lines = [line.split() for line in report.summary(curve, X, y).splitlines()]
    assert lines[0][:4] == ["Error", "in", "50", "outputs,"] and len(lines) < 14
    assert float(lines[1][-2]) == pytest.approx(5 / 50**0.5, abs=1e-4) and "y7," in lines[2]
    report.write_report(curve, tmp_path / "report.html", X, y)
    page = Page(tmp_path / "report.html")
    assert len(page.sources) == 2 and page.text.count("Error in") == 1  # errors and importance


def test_clock_times_and_utc_are_shown_as_such(ax):
    start = Column("start", low=21_600, high=72_000, unit="h:mm")
    when = Column("when", "date", low=1.6e9, high=1.7e9, unit="UTC")
    line = Network.from_layers([([[1.0], [1e-4]], [0])], Columns((start, when)))
    assert "6:00 to 20:00" in report.summary(line)
    assert "2020-09-13 12:26:40 UTC to" in report.summary(line)
    assert "12:00" in [t.get_text() for t in report.plot_effect(line, 0, ax=ax).get_xticklabels()]
    assert report.plot_effect(line, 1, ax=Figure().add_subplot()).get_xlabel() == "when (UTC)"


def test_bad_requests(network, X):
    bare = Network.from_layers([(np.eye(2), [0, 0])])
    for message, request in {
        "Did you mean 'idle'": lambda: report.plot_effect(network, "idel", X),
        "400 rows": lambda: report.plot_residuals(network, X, [1.0, 2.0]),
        "two different": lambda: report.plot_pair(network, "a", "a"),
        "no held-out": lambda: report.plot_errors(bare),
        "Pass rows": lambda: report.plot_importance(bare),
    }.items():
        with pytest.raises(ValueError, match=re.escape(message)):
            request()
