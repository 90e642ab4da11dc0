import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from relufit import Network, ReluRegressor, import_network
from relufit.cli.box_options import BoxOptions
from relufit.explorer import profiler as profiling
from relufit.explorer.profiler import Profiler

# |x0 - 1| + |x1 + 2|
VALLEY = Network.from_layers([([[1, -1, 0, 0], [0, 0, 1, -1]], [-1, 1, 2, -2]), ([[1]] * 4, [0])])
BOX = {"x0": (-3, 3), "x1": (-4, 4)}


def start(profiler):
    return [each["start"] for each in profiler.describe()["inputs"]]


def test_each_curve_is_the_models_prediction_with_one_input_moved(ovens):
    network, X = ovens
    profiler = Profiler(network, "ovens")
    point = [200.0, 2.0, 33.3, 1, X["day"][7].timestamp()]
    (found,) = profiler.profile({"point": point})
    row = dict(zip(X, [200.0, 2.0, 33.3, "steel", X["day"][7]], strict=True))
    moved = {"minutes": found["curves"][2]["x"], "tin": ["<img src=x>", "steel"]}
    for name, values in moved.items():
        rows, curve = pd.DataFrame(row | {name: values}), found["curves"][list(X).index(name)]
        expected = [network.predict(rows), *network.predict_interval(rows, 0.9)]
        assert_allclose([np.transpose(curve[key]) for key in ("y", "low", "high")], expected)
    assert 33.3 in moved["minutes"] and found["departures"] == []
    inside = np.array(moved["minutes"])[~np.array(found["curves"][2]["outside"])]
    assert (inside[0], inside[-1]) == (X["minutes"].min(), X["minutes"].max())


def test_inputs_that_moved_together_leave_the_data_inside_their_ranges(ovens):
    profiler = Profiler(ovens[0], "ovens")
    (found,) = profiler.profile({"point": [155, 2.4, *start(profiler)[2:]]})
    assert found["departures"] == [{"kind": "apart", "names": ["heat", "<i>power</i>"]}]


def test_the_optimum_keeps_held_inputs_the_box_and_the_constraints():
    def best(held=(), constraints=()):
        question = {"point": [0, 3], "held": list(held), "output": 0, "sense": "min"}
        (found,) = Profiler(VALLEY, "valley", BOX, constraints).optimum(question)
        assert found["proved"]
        return found["point"]

    assert_allclose(best(), [1, -2], atol=1e-5)
    assert_allclose(best(held=[1]), [1, 3], atol=1e-5)
    assert_allclose(best(held=[0, 1]), [0, 3])
    assert_allclose(best(constraints=["x0 >= 2"]), [2, -2], atol=1e-5)


def test_a_prediction_unlike_those_on_the_data_is_marked():
    X = np.random.default_rng(0).random((150, 6))
    profiler = Profiler(
        ReluRegressor(effort="fast", n_jobs=1).fit(X, X.sum(axis=1)).network_, "sum"
    )
    (corner,), (middle,) = (profiler.profile({"point": [at] * 6}) for at in (0.95, 0.6))
    assert (corner["departures"], middle["departures"]) == (
        [{"kind": "unusual", "names": ["y"]}],
        [],
    )


@pytest.mark.parametrize("sense", ["max", "min"])
def test_a_class_is_optimised_for_its_probability_and_not_for_its_own_output(sense):
    # The log-odds are (x, 3x - 2, -x), so the first class peaks where both rivals are weak.
    network = replace(
        import_network([([[1.0, 3.0, -1.0]], [0.0, -2.0, 0.0])]), classes=("a", "b", "c")
    )
    profiler = Profiler(network, "classes", {"x0": (-4, 4)})
    (best,) = profiler.optimum({"point": [0], "held": [], "output": 0, "sense": sense})
    (found,) = profiler.profile(best)
    everywhere = network.predict_proba(np.linspace(-4, 4, 999))[:, 0]
    assert found["here"]["y"][0] == pytest.approx(getattr(everywhere, sense)(), abs=0.02)
    assert profiler.describe()["outputs"] == ["P(a)", "P(b)", "P(c)"] and not best["proved"]


def test_the_box_sets_the_sliders():
    box = {"x0": (1, 1000, "log"), "x1": (0, 4, "integer")}
    first, second = Profiler(VALLEY, "valley", box).describe()["inputs"]
    assert_allclose(first["stops"], np.geomspace(1, 1000, 201), rtol=0.02)
    assert second["stops"] == [0, 1, 2, 3, 4]
    described = Profiler(VALLEY, "valley", BOX | {"x0": 2.5}).describe()
    assert [each["value"] for each in described["fixed"]] == [2.5]
    assert described["coverage"] is None and len(described["inputs"]) == 1


def test_a_wide_model_gets_a_limited_number_of_sliders_and_none_for_a_constant():
    X = np.random.default_rng(0).random((9, 300)) * (np.arange(300) > 0)
    profiler = Profiler(import_network([(np.ones((300, 1)), [0.0])], X), "wide")
    assert profiler.sliders == list(range(1, profiling.MAX_SLIDERS + 1))
    (found,) = profiler.profile({"point": start(profiler)})
    assert found["here"]["y"] == pytest.approx([np.median(X, axis=0).sum()])
    assert json.dumps([profiler.describe(), found], allow_nan=False)


@pytest.mark.parametrize("point", [None, [1], [1, "2"], [1, float("nan")], [1, 10**400]])
def test_a_bad_point_is_refused(point):
    with pytest.raises(ValueError, match="2 numbers"):
        next(Profiler(VALLEY, "valley", BOX).profile({"point": point}))


def test_the_command_refuses_what_does_not_apply(explore, sales, tmp_path):
    VALLEY.save(model := tmp_path / "valley.npz")
    with pytest.raises(ValueError, match="range of 'x0' is not known"):
        explore(model)
    with pytest.raises(ValueError, match="is a model"):
        explore(model, save=tmp_path / "page.html")
    with pytest.raises(ValueError, match="Name a model"):
        explore(sales, box=BoxOptions(ranges=["year=1..2"]))
