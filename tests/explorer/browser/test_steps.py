"""A browser goes through every step, and the page's numbers are compared with the library's."""

import csv
import io
import json
import re
import time
from itertools import chain

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relufit import Network, Polyline, fit_polyline
from relufit.explorer import beyond_one_layer, curve_fits, many_inputs, target_curves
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


@pytest.mark.parametrize(
    "state", ["step=2&units=1*2*1.5_1*3.5*-2.5_2*-3*1.2", "step=1&a=0&b=4&v=3"]
)
def test_the_axes_widen_to_hold_the_network(live, state):
    heights = live.go(state).path(".fit.network")[:, 1]
    frame = live.page.locator(".plot svg svg")
    top, height = (float(frame.get_attribute(name)) for name in ("y", "height"))
    assert top < heights.min() and heights.max() < top + height


def test_step_3_removes_the_marked_knot_however_it_was_moved(live):
    page = live.go("step=3").page
    page.get_by_role("slider", name="Knot 3").press("ArrowUp")
    for _ in range(4):  # past the other knots and "Add a knot"
        page.keyboard.press("Tab")
    assert page.get_attribute(".handle.chosen", "aria-valuetext") == "x 4, y 3.1, chosen"
    page.keyboard.press("Enter")
    assert live.numbers("formula")[2::2] == [0, -2, -6]
    page.get_by_role("slider", name="Knot 2").click()
    assert live.click("Remove the marked knot").numbers("formula")[2::2] == [0, -6]
    page.get_by_role("slider", name="Knot 1").click()
    assert page.get_by_role("button", name="Remove").is_disabled()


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


def test_step_5_recovers_from_a_run_that_fails(either):
    either.go("step=5&target=wave&rate=1&frame=30")
    assert "Every unit dies" in either.text("failure")
    either.click("Train again, more gently").slide(frame=len(curve_fits.frame_steps()) - 1)
    assert not either.page.locator("[data-failure]").is_visible()
    assert either.number("error") < WAVE.var() / 10


def test_step_5_judges_a_run_by_its_end_and_says_so_beside_the_slider(
    visit, live_address, monkeypatch
):
    monkeypatch.setattr(curve_fits, "STEPS", 5000)
    live = visit(live_address, viewport={"width": 390, "height": 700})
    live.go("step=5&target=wave&method=adam&width=64&rate=1&seed=4&frame=999")
    assert live.text("failure") == "" and live.number("error") < 0.001
    assert "diverges at step" in live.go("step=5&width=64&rate=1&seed=3").text("failure")
    page = live.go("step=5&target=bump&rate=1&frame=999").page
    assert "Every unit dies" in live.text("failure")
    assert page.get_by_text(re.compile("network is (above|below) the chart")).is_visible()
    slider, alert = (page.locator(each).bounding_box() for each in ("#rate", "[data-failure]"))
    assert 0 < alert["y"] - slider["y"] < 60


def test_step_5_keeps_the_address_up_to_date_while_it_plays(visit, live_address):
    visitor = visit(live_address)
    page = visitor.page
    page.clock.install()
    page.clock.pause_at(time.time() + 3600)
    page.goto(f"{live_address}#step=5")
    page.get_by_role("button", name="New start").dispatch_event("click")
    while page.get_attribute("main", "aria-busy") != "false":
        page.clock.run_for(20)
    page.clock.run_for(700)
    assert page.text_content("[data-action=play]") == "Pause"
    assert re.search(r"seed=2&frame=\d", page.evaluate("location.hash"))


def test_step_6_offers_only_the_widths_that_it_has_and_tells_knots_apart(live):
    page = live.go("step=6&target=wave&kind=trained&size=1").page
    for width in [*chain(*curve_fits.SWEEP_WIDTHS)][1:]:
        page.press("#size", "ArrowRight")
        assert live.text("chosen").startswith(f"{width} units")
    for _ in curve_fits.SWEEP_SEEDS:
        places = page.locator("td:first-child").all_text_contents()
        assert len(set(places)) == len(places) > 20
        page.get_by_role("button", name="Next seed").click()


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


def test_step_8_compares_the_network_with_neighbours(either):
    page = either.go("step=8&rows=100").page
    _, first, second = many_inputs.sweep("additive", 0)
    assert either.number("network") == pytest.approx(first["network"], rel=0.05)
    either.slide(rows=200)
    assert either.number("neighbours") == pytest.approx(second["neighbours"], rel=0.05)
    assert [either.number(name) for name in "dKp"] == [6, 1, 2]
    assert page.locator("[data-plot=tree] .node").count() == 1 + 6 + 6
    assert page.locator(".pieces .truth").count() == page.locator(".pieces .series").count() == 6
    falls = [np.diff(either.path(f".line.dashed.{each}")[:, 1]) for each in ("network", "even")]
    assert np.divide(*falls) == pytest.approx((4 / 5) / (4 / 10), rel=0.02)


def test_step_8_takes_idle_inputs_and_says_which_pieces_it_cannot_read(live):
    live.go("step=8&rows=100&model=hierarchical&idle=20")
    assert (live.number("d"), live.number("K")) == (26, 2)
    assert "cannot be read off" in live.text("reading")
    assert not live.page.locator(".pieces").is_visible()


def test_a_saved_copy_says_what_it_lacks_and_shows_nothing_in_its_place(saved, live):
    assert saved.go("step=4").page.get_by_text("This is a saved copy").is_visible()
    assert not live.go("step=4").page.get_by_text("This is a saved copy").is_visible()
    for name in ("Formula", "Draw"):
        assert "Run relufit explore" in saved.click(name, "radio").text("refusal")
        assert saved.is_dimmed()
    assert "cannot read files" in saved.drop("mine.csv", "x,y\n1,2\n").text("refusal")
    assert "of your own" in saved.go("step=4&target=table&table=uploaded").text("refusal")
    assert saved.click("Wave", "radio").click("Data", "radio").text("refusal") == ""
    saved.go("step=6&target=wave&kind=trained&size=11&run=5").click("Watch this run")
    assert "does not hold that fit" in saved.text("refusal") and saved.is_dimmed()
    assert saved.page.get_attribute("#width", "aria-valuetext") == "11"
    assert saved.click("Show the nearest run").numbers("dead")[1] == 8
    assert (saved.number("seed"), saved.text("refusal"), saved.is_dimmed()) == (3, "", False)
    assert "does not hold" in saved.go("step=8&rows=100&idle=5").text("refusal")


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
    page = either.go("step=1").slide(b=2).page
    either.click("A sum →").click("Switch between light and dark").click("Add a unit")
    assert either.reload_with("units=").number("units") == 4
    page.evaluate("history.back()")
    page.get_by_text("Step 1 of 8").wait_for()
    assert page.input_value("#b") == "2"
    assert page.evaluate("getComputedStyle(document.body).colorScheme") == "dark"
    either.click("Switch between light and dark")
    either.go("step=3&knots=9*9_x&units=1&a=NaN&target=%3Cb%3E&pieces=-5&table=constructor")
    assert either.numbers("formula")[:2] == [1, 1.5]
    assert either.click("Fixed kinks →").page.get_attribute("#pieces", "aria-valuetext") == "1"


@pytest.mark.parametrize("is_saved", [False, True])
def test_column_names_stay_text(visit, live_address, save, tmp_path, is_saved):
    table = tmp_path / "odd.csv"
    table.write_text(f"{MARKUP},salary,=1+1\n0,7,1\n1,8,3\n2,5,2\n")
    if is_saved:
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


def test_every_step_fits_a_small_phone_and_bars_nobody(visit, saved_address, barriers):
    phone = visit(saved_address, viewport={"width": 320, "height": 700})
    states = [f"step={step}&rate=1&rows=100" for step in range(1, 9)]
    for number, state in enumerate([*states, "step=7&part=depth", "step=7&part=surface"]):
        page = phone.go(state + "&target=wave" * (number == 4)).page
        assert (state, phone.scrolls_sideways(), barriers(page)) == (state, False, [])
        phone.click("Switch between light and dark")  # the steps take turns with the two themes


def test_a_finger_moves_and_marks_a_knot(visit, saved_address, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("the driver can make touches only in Chromium")
    page = visit(saved_address, has_touch=True).go("step=3").page
    box = page.get_by_role("slider", name="Knot 3").bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, drop in (("touchStart", 20), ("touchMove", 50), ("touchMove", 90)):
        finger = {"x": box["x"] + 20, "y": box["y"] + drop}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    page.wait_for_selector("[aria-label='Knot 3'].chosen:not([aria-valuenow='3'])")
