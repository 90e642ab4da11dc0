"""Targets of the reader's own, in a browser: formulas, drawings and files."""

import csv
import io
import re
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from relufit import fit_polyline
from relufit.explorer import curve_fits
from relufit.explorer.user_table import UserTable


def as_shown(value):
    return pytest.approx(value, rel=6e-3)


def knots(visitor):
    return list(csv.reader(io.StringIO(visitor.download("Knots (CSV)"))))[1:]


def labels(visitor, plot):
    return visitor.page.locator(f"[data-plot={plot}] .axes text").all_text_contents()


def test_a_typed_formula_is_fitted_and_a_wrong_one_explained(live):
    page = live.go("step=4").click("Formula", "radio").page
    page.get_by_role("textbox", name="Formula").fill("2x")
    assert "Write * for multiplication" in live.settle().text("refusal")
    page.get_by_role("textbox", name="Formula").fill("x^2")
    page.get_by_label("to", exact=True).fill("10")
    assert (live.settle().number("bound"), live.text("refusal")) == (1, "")


def test_a_drawn_line_becomes_the_target(live):
    page = live.go("step=4&target=drawing&pieces=1").page
    box = page.get_by_role("application").bounding_box()
    rows = [round(box["y"] + share * box["height"]) for share in (0.75, 0.25)]  # whole pixels
    page.mouse.move(box["x"] + 2, rows[0])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, rows[1])
    page.mouse.up()
    heights = [1.1 - 2.2 * (row - box["y"]) / box["height"] for row in rows]
    assert_allclose(np.array(knots(live.settle()), float).T, [[0, 1], heights], atol=0.03)
    page.get_by_role("application").press("ArrowDown")
    assert live.settle().number("worst") == pytest.approx(0.09, abs=0.02)


def test_columns_are_chosen_on_the_page_and_may_hold_dates_and_gaps(live):
    rows = [f"2024-03-{day:02},north,{day % 3},{2 * day}\n" for day in range(1, 29)]
    live.go("step=4&pieces=1").drop(
        "log.csv", "day,site,rain,level\n" + "".join(rows) + "2024-03-29,north,1,\n"
    )
    assert live.text("account") == "log.csv: 28 points, 1 row with a gap left out"
    first, last = knots(live)
    assert (first[0][:10], last[0][:10], float(last[1])) == (
        "2024-03-01",
        "2024-03-28",
        as_shown(56),
    )
    live.page.get_by_label("Column for y").select_option(label="rain")
    rain = np.arange(1, 30) % 3
    rain[-1] = 1
    assert live.settle().number("error") == as_shown(fit_polyline(range(29), rain, 1).sse / 29)
    live.drop("words.csv", "name,town\nAda,Leeds\nBo,York\n")
    assert "words.csv" in live.text("refusal") and "needs a column" in live.text("refusal")
    assert live.text("account") == "log.csv: 29 points"


def test_a_formula_is_drawn_as_it_was_meant_or_refused(live):
    page = live.go("step=4&target=formula&pieces=1").page
    formula, end = page.get_by_role("textbox", name="Formula"), page.get_by_label("to", exact=True)
    for text, reason in [("sin(πx)", "Write *"), ("sinx", "sin(x)"), ("tan(x)", "x = 1.5708")]:
        formula.fill(text)
        assert reason in live.settle().text("refusal") and live.is_dimmed()
    formula.fill("x")
    end.fill("2,5")
    assert "Decimals take a point" in live.settle().text("refusal")
    end.fill("2*pi")
    assert float(knots(live.settle())[-1][0]) == 2 * np.pi


@pytest.mark.parametrize(
    ("content", "choice", "last"),
    [
        ("x;y\n100;4,096\n200;8,192\n", "8.192|4.096", 8.192),
        ("day,y\n01/02/2021,1\n01/03/2021,2\n", "Feb", "2021-03-01T00:00:00.000"),
    ],
)
def test_a_file_that_reads_two_ways_is_asked_about(live, content, choice, last):
    page = live.go("step=4&pieces=1").drop("doubt.csv", content).page
    assert "doubt.csv" in live.text("refusal") and "--" not in live.text("refusal")
    page.locator(".choices button", has_text=re.compile(choice)).click()
    end = knots(live.settle())[-1]
    assert last in (end[0], round(float(end[1]), 6))
    assert live.text("refusal") == "" and page.get_by_text("Read doubt.csv: 2 rows").is_visible()


def test_the_sheets_of_a_workbook_are_offered(live):
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        for name, rows in (("<b>first<b>", 3), ("second", 5)):
            frame = pd.DataFrame({"depth": np.arange(rows) / 2, "flow": np.arange(rows) ** 2})
            frame.to_excel(writer, sheet_name=name, index=False)
    page = live.go("step=4").drop("book.xlsx", book.getvalue()).page
    for name, rows in (("second", 5), ("<b>first<b>", 3)):
        page.locator(".choices button", has_text=name).click()
        assert live.settle().text("account") == f"book.xlsx: {rows} points"


def test_a_long_table_keeps_its_spike_and_gains_no_slow_wave(live):
    x = np.arange(50_000)
    y = np.sin(2 * np.pi * x / 25.01).round(3) + 5 * (x == 31_234)
    live.go("step=4").drop("long.csv", "x,y\n" + "".join(map("{},{}\n".format, x, y)))
    assert "highs and lows" in live.text("account")
    lengths = np.sort(abs(np.diff(live.path("[data-plot=fit] .data")[:, 1])[::2]))
    assert lengths[0] > 0.95 * lengths[-2] and lengths[-1] > 2 * lengths[-2]


def test_the_last_file_wins_and_a_slow_one_shows_that_it_is_being_read(live, monkeypatch):
    read, may_end, ended = UserTable.read, threading.Event(), threading.Event()

    def slowly(*arguments, name):
        if name != "large.csv":
            return read(*arguments, name=name)
        may_end.wait(120)
        table = read(*arguments, name=name)
        ended.set()
        return table

    monkeypatch.setattr(UserTable, "read", slowly)
    try:
        live.go("step=4").drop("large.csv", "x,y\n1,1\n2,4\n3,9\n", settle=False)
        assert live.text("reading") == "Reading large.csv…" and live.is_dimmed()
        live.drop("small.csv", "x,y\n1,1\n2,4\n")
    finally:
        may_end.set()
    ended.wait(120)
    assert live.slide(pieces=1).text("account") == "small.csv: 2 points"
    assert live.text("reading") == "" and not live.is_dimmed()


def test_an_old_fit_is_dimmed_until_the_new_one_arrives(live, monkeypatch):
    fit, may_end = curve_fits.even_fit, threading.Event()
    live.go("step=4&target=wave")
    monkeypatch.setattr(curve_fits, "even_fit", lambda *given: may_end.wait(120) and fit(*given))
    try:
        live.drop("new.csv", "x,y\n1,1\n2,4\n4,5\n", settle=False)
        live.page.get_by_text("new.csv: 3 points").wait_for()
        assert live.is_dimmed()
    finally:
        may_end.set()
    assert not live.settle().is_dimmed()


def test_clock_times_stay_clock_times_and_utc_is_labelled(live, barriers):
    live.go("step=4&pieces=1").drop("day.csv", "at,load\n08:00,1\n12:30,4\n17:45,2\n")
    assert {"9:00", "12:00"} <= {*labels(live, "fit")}
    assert [row[0] for row in knots(live)] == ["8:00:00.000", "17:45:00.000"]
    live.drop("zones.csv", "at,load\n2024-03-01T10:00+02:00,1\n2024-03-01T15:00+02:00,4\n")
    assert "at (UTC)" in labels(live, "residuals")
    assert knots(live)[0][0] == "2024-03-01T08:00:00.000Z"
    assert barriers(live.page) == []
