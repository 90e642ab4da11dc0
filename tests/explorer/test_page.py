"""Chromium goes through every step, and the numbers on the page are compared with the library's."""

import csv
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relufit import Network, Polyline, fit_polyline
from relufit.explorer import beyond_one_layer, curve_fits, target_curves
from relufit.explorer.gradient_descent import Run
from relufit.network.polyline_reading import read_network

X = np.linspace(0, 1, target_curves.SAMPLES)
WAVE = np.sin(5 * X) + X
MARKUP = "</script><img src=x onerror=console.log(1)>"


def as_shown(value):
    return pytest.approx(value, rel=6e-3)


def layer(units, c=0.0):
    a, b, v = np.transpose(units)
    return Network.from_layers([([a], b), (v[:, None], [c])])


def downloaded_network(visitor):
    return Network.from_layers(json.loads(visitor.download("Weights"))["layers"])


def downloaded_knots(visitor):
    return np.loadtxt(io.StringIO(visitor.download("Knots (CSV)")), delimiter=",", skiprows=1).T


def test_step_1_marks_the_kink(either):
    either.go("step=1").slide(a=-2, b=1.5, v=0.5)
    hinge = Polyline.from_network(layer([(-2, 1.5, 0.5)]), (-4, 4))
    assert either.numbers("formula") == [0.5, -2, 1.5]
    assert (either.number("kink"), either.number("slope")) == (*hinge.kinks, hinge.slopes[0])
    assert either.page.get_by_text("kink at 0.75").is_visible()
    assert either.slide(a=0).text("kink") == "none"


def test_step_2_counts_the_pieces(either):
    def check(units, pieces):
        terms = [np.roll(either.numbers(f"term{j}"), -1) for j in range(units)]
        polyline = Polyline.from_network(layer(terms), (-3, 3))
        assert (either.number("units"), either.number("pieces")) == (units, polyline.pieces)
        assert polyline.pieces == pieces

    either.go("step=2").click("Add a unit")
    check(4, 5)
    either.slide(a=1, b=3.5)
    assert "only a straight line" in either.text("chosen")
    check(4, 4)
    either.slide(a=1, b=2, v=-1.5)  # which cancels the first unit
    check(4, 3)
    for _ in range(4):
        either.click("Remove this unit")
    assert either.number("pieces") == 1


def test_step_3_weights_follow_a_dragged_knot(either):
    page = either.go("step=3").page
    page.get_by_role("slider", name="Knot 2").drag_to(page.get_by_role("slider", name="Knot 4"))
    page.get_by_role("slider", name="Knot 5").press("ArrowUp")
    x, y = [0, 3.8, 4, 6, 8], [1, 0.5, 3, 0.5, 2.6]  # a knot stops short of its neighbour
    (_, biases), (weights, constant) = Polyline(x, y).to_network().layers()
    expected = [*constant, *np.c_[weights, biases][:4].ravel()]
    assert_allclose(either.numbers("formula"), expected, atol=0.0051)
    assert len(either.click("Add a knot").numbers("formula")) == len(expected) + 2


def test_step_4_is_least_squares_on_the_units(either):
    either.go("step=4&target=wave").slide(pieces=7)
    knots, fine = np.linspace(0, 1, 8), np.linspace(0, 1, 100_000)
    fit = fit_polyline(X, WAVE, knots=knots)
    assert either.number("error") == as_shown(fit.sse / len(X))
    assert either.number("worst") == as_shown(abs(fit(fine) - np.sin(5 * fine) - fine).max())
    assert either.number("bound") == as_shown(25 / 7**2 / 8)
    units = np.c_[np.maximum(X[:, None] - knots[:-1], 0), np.ones(len(X))]
    assert_allclose(
        np.append(*downloaded_network(either).layers()[1]), np.linalg.lstsq(units, WAVE)[0]
    )
    assert_allclose(downloaded_knots(either), [knots, fit.polyline.y])


def test_step_5_plays_a_run_and_counts_the_dead(either):
    page = either.go("step=5&target=wave&rate=0.3").page
    run = Run(20, 1, 0.3)
    wave = target_curves.from_formula(*target_curves.CURVES["wave"])
    frames = [frame for _, frame in curve_fits.training_frames(wave, [run], "plain")]
    assert either.click("Step").number("error") == as_shown(frames[1]["error"])
    either.click("Play")
    page.wait_for_selector("#frame:not([aria-valuetext='1'])")
    page.locator("[data-action=play]").evaluate("b => b.textContent === 'Pause' && b.click()")
    assert either.number("error") == as_shown(frames[int(page.input_value("#frame"))]["error"])

    either.slide(frame=len(frames) - 1)
    network = downloaded_network(either)
    dead = read_network(network, (0, 1)).dead[0].sum()
    assert either.number("error") == as_shown(np.mean((network.predict(X) - WAVE) ** 2))
    assert either.numbers("dead") == [dead, 20]
    assert page.locator(".track.dead").count() == dead > 0
    assert either.click("New start").number("seed") == 2


def test_step_5_recovers_from_a_run_that_diverges(either):
    either.go("step=5&target=wave&rate=1&frame=30")
    assert "diverges at step" in either.text("diverged")
    either.click("Train again, more gently").slide(frame=len(curve_fits.frame_steps()) - 1)
    assert not either.page.locator("[data-diverged]").is_visible()
    assert either.number("error") < WAVE.var() / 10


def test_step_6_reports_what_the_runs_give(either):
    page = either.go("step=6&target=wave&size=6").page
    assert either.number("error") == as_shown(fit_polyline(X, WAVE, 6).sse / len(X))
    runs = list(
        curve_fits.trained_sweep(target_curves.from_formula(*target_curves.CURVES["wave"]), "plain")
    )
    median = np.median([run["error"] for run in runs if run["width"] == 40])
    even = fit_polyline(X, WAVE, knots=np.linspace(0, 1, 41)).sse / len(X)
    assert either.number("wideFigure") == as_shown(median / even)
    dead = [len(run["dead"]) for run in runs if run["width"] == 20]
    assert either.numbers("deathsFigure") == [*sorted({min(dead), max(dead)}), 20]

    box = page.locator(".series.even").bounding_box()
    page.mouse.click(box["x"] + box["width"], box["y"] + box["height"])
    assert either.text("chosen") == "64 units, even kinks"
    error = either.click("Trained", "radio").slide(size=20).click("Next seed").text("error")
    either.click("Watch this run").slide(frame=len(curve_fits.frame_steps()) - 1)
    assert (either.text("error"), either.number("seed")) == (error, 2)


def test_step_7_shows_activations_depth_and_two_inputs(either):
    either.go("step=7").slide(spread=12)
    for fit in beyond_one_layer.activation_fits():
        assert either.number(fit["name"]) == as_shown(fit["errors"][11])
    either.click("Depth", "radio").slide(depth=5)
    assert (either.number("foldPieces"), either.number("squareError")) == (32, as_shown(4.0**-6))
    either.click("Two inputs", "radio").slide(creases=5, turn=-70)
    regions = len(list(beyond_one_layer.surfaces())[4]["regions"])
    assert either.number("regions") == regions
    assert either.page.locator("[data-plot=relief] .facet").count() == regions


def test_years_and_sales_keep_their_units_and_give_the_kink_at_2003(either, sales):
    either.go("step=4" if either.address.startswith("file") else "step=4&target=table")
    if either.page.get_by_role("button", name="Open a file").is_visible():
        either.drop("sales.csv", sales.read_text())
    assert either.text("account") == "sales.csv: 21 points"
    assert either.page.locator("[data-plot=fit] .data").get_attribute("d").count("M") == 21
    either.click("Step 6: Wider").slide(size=2)
    assert either.page.locator("td").all_text_contents() == [
        "1990",
        "890",
        "2003",
        "500",
        "2010",
        "710",
    ]
    assert_allclose(downloaded_knots(either), [[1990, 2003, 2010], [890, 500, 710]])
    assert_allclose(downloaded_network(either).predict([1990, 2003]), [890, 500])


def test_the_address_restores_the_state_and_nonsense_in_it_is_ignored(either):
    page = either.go("step=1").slide(b=2).click("Switch between light and dark").page
    either.click("A sum →").click("Add a unit")
    page.wait_for_url("**units=*")
    page.reload()
    assert either.settle().number("units") == 4
    assert page.evaluate("getComputedStyle(document.body).colorScheme") == "dark"
    page.go_back()
    assert page.input_value("#b") == "2"
    either.go("step=3&knots=9*9_x&units=1&a=NaN&target=%3Cb%3E&pieces=-5&table=constructor")
    assert either.numbers("formula")[:2] == [1, 1.5]
    assert either.click("Fixed kinks →").page.input_value("#pieces") == "1"


def test_a_typed_formula_is_fitted_and_a_wrong_one_explained(live):
    page = live.go("step=4").click("Formula", "radio").page
    page.get_by_role("textbox").fill("2x")
    assert "Write * for multiplication" in live.settle().text("refusal")
    page.get_by_role("textbox").fill("x^2")
    page.get_by_label("to", exact=True).fill("10")
    assert (live.settle().number("bound"), live.text("refusal")) == (1, "")


def test_a_drawn_line_becomes_the_target(live):
    page = live.go("step=4&target=drawing&pieces=1").page
    box = page.get_by_role("application").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 0.75 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 0.25 * box["height"])
    page.mouse.up()
    assert_allclose(downloaded_knots(live.settle()), [[0, 1], [-0.55, 0.55]], atol=0.03)
    page.get_by_role("application").press("ArrowDown")
    assert live.settle().number("worst") == pytest.approx(0.09, abs=0.02)


def test_columns_are_chosen_on_the_page_and_may_hold_dates_and_gaps(live):
    rows = [f"2024-03-{day:02},north,{day % 3},{2 * day}\n" for day in range(1, 29)]
    live.go("step=4&pieces=1").drop(
        "log.csv", "day,site,rain,level\n" + "".join(rows) + "2024-03-29,north,1,\n"
    )
    assert live.text("account") == "log.csv: 28 points, 1 row with a gap left out"
    _, first, last = csv.reader(io.StringIO(live.download("Knots (CSV)")))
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
    assert "needs a column of numbers" in live.text("refusal")
    assert live.text("account") == "log.csv: 29 points"


@pytest.mark.parametrize("saved", [False, True])
def test_column_names_stay_text(visit, live_address, save, tmp_path, saved):
    table = tmp_path / "odd.csv"
    table.write_text(f"{MARKUP},salary,=1+1\n0,7,1\n1,8,3\n2,5,2\n")
    if saved:
        path = save(table, [], x=MARKUP)
        assert "salary" not in path.read_text("utf-8") and str(tmp_path) not in path.read_text(
            "utf-8"
        )
        visitor = visit(path.as_uri()).go("step=6")
    else:
        visitor = visit(live_address).go("step=4").drop("odd.csv", table.read_text())
        visitor.click("Step 6: Wider")
    assert visitor.page.locator("th").all_text_contents() == [MARKUP, "=1+1"]
    assert visitor.page.locator("img").count() == 0
    assert next(csv.reader(io.StringIO(visitor.download("Knots (CSV)")))) == [MARKUP, "'=1+1"]


def test_every_step_fits_a_phone_has_labels_and_takes_touch(visit, saved_address):
    phone = visit(saved_address, viewport={"width": 340, "height": 700}, has_touch=True)
    page = phone.go("step=1").page
    for step in range(7):
        page.locator("nav button").nth(step).tap()
        phone.settle()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        roles = [line.strip() for line in page.locator("main").aria_snapshot().splitlines()]
        needing = ("- img", "- slider", "- button", "- radio", "- combobox")
        assert [line for line in roles if line.startswith(needing) and '"' not in line] == []

    knot = phone.go("step=3").page.get_by_role("slider", name="Knot 2")
    knot.scroll_into_view_if_needed()
    box, touch = knot.bounding_box(), page.context.new_cdp_session(page)
    for kind, drop in (("touchStart", 20), ("touchMove", 50), ("touchMove", 90)):
        finger = {"x": box["x"] + 20, "y": box["y"] + drop}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    page.wait_for_selector("[aria-label='Knot 2'][aria-valuenow^='2']")
