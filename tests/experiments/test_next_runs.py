import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial.distance import pdist

from relufit import design, suggest
from relufit.experiments.acquisition import log_improvement
from relufit.kriging import fit_teacher

SQUARE = {"a": (0, 1), "b": (0, 1)}


def bowl(runs):
    return (runs.a - 0.7) ** 2 + 2 * np.sin(runs.b - 0.6) ** 2


def loop(simulate, box, rounds, first=8, **options):
    runs = design(box, first)
    for _ in range(rounds):
        runs = pd.concat([runs, suggest(runs, simulate(runs), box, **options)], ignore_index=True)
    assert not runs.duplicated().any()
    return runs


def test_expected_improvement_matches_quadrature():
    for z in (-25, -3, 0, 2, 30):
        t = np.linspace(0, max(z, 0) + 10, 200_001)
        integral = np.trapezoid(t * stats.norm.pdf(t - z), t)
        assert log_improvement(np.array(z)) == approx(np.log(integral), abs=1e-4)


@pytest.mark.parametrize(("goal", "sign"), [("min", 1), ("max", -1)])
def test_it_closes_in_on_the_optimum(goal, sign):
    assert bowl(loop(lambda runs: sign * bowl(runs), SQUARE, 10, goal=goal)).min() < 1e-4


def test_logarithms_whole_numbers_levels_and_constraints():
    box = {"rate": (1e-5, 1, "log"), "n": (1, 9, "integer"), "kind": ["p", "q", "r"], "x": (0, 9)}

    def cost(runs):
        return (np.log10(runs.rate) + 3) ** 2 + (runs.kind != "q") - runs.n**0.5 - runs.x**0.5

    runs = loop(cost, box | {"constraints": "n + x <= 10"}, 7, first=12, count=3)
    best = runs.loc[cost(runs).idxmin()]
    assert (runs.n + runs.x <= 10 + 1e-9).all() and runs.n.dtype.kind == "i"
    assert best.kind == "q" and cost(runs).min() < -2 * 5**0.5 + 0.05


def test_a_limit_on_another_output():
    def simulate(runs):
        return pd.DataFrame({"mass": runs.a + runs.b, "strength": runs.a * runs.b})

    results = simulate(loop(simulate, SQUARE, 10, limits={"strength": (0.25, None)}))
    assert results.mass[results.strength >= 0.25].min() == approx(1, abs=0.01)


def test_it_keeps_out_of_where_runs_fail():
    def simulate(runs):
        return bowl(runs).astype(object).where(runs.a < 0.6, "failed")

    runs = loop(simulate, SQUARE, 20)
    assert bowl(runs[runs.a < 0.6]).min() < 0.01 + 0.01 and (runs.a[8:] < 0.6).mean() >= 0.4


def test_runs_under_way_are_kept_clear_of():
    runs = design(SQUARE, 6)
    batch = suggest(runs, bowl(runs), SQUARE, 4)
    later = suggest(pd.concat([runs, batch[:1]]), [*bowl(runs), None], SQUARE)
    assert pdist(batch).min() > 0.01 and pdist(pd.concat([batch[:1], later])) > 0.01


def test_noise_is_averaged_out():
    noise = 0.03 * np.random.default_rng(0).normal(size=40)
    runs = loop(lambda runs: bowl(runs) + noise[: len(runs)], SQUARE, 8, first=10, count=3)
    assert bowl(runs[-9:]).median() < 0.03


def test_exploring_dwells_on_a_sharp_feature():
    def peak(x):
        return np.ravel(np.sin(3 * x) + np.exp(-400 * (x - 0.6) ** 2))

    def error(x):
        return np.std(fit_teacher(x, peak(x)).predict(grid) - peak(grid))

    grid, box = np.linspace(0, 1, 500)[:, None], {"x": (0, 1)}
    runs = loop(lambda runs: peak(runs.to_numpy()), box, 5, first=10, count=2, goal="explore")
    assert error(runs.to_numpy()) < 0.5 * error(design(box, 20).to_numpy())


def test_a_result_may_have_inherited_an_inputs_name():
    runs = design(SQUARE, 8)
    assert suggest(runs, (runs.a - 0.3) ** 2, SQUARE).a[0] == approx(0.3, abs=0.1)
    with pytest.raises(ValueError, match="'a' is both an input and an output"):
        suggest(runs, runs[["a"]], SQUARE)


def test_a_grid_is_used_up_and_then_refused():
    box = {"a": (0, 2, "integer"), "b": [0.0, 0.5, 1.0]}
    runs = loop(bowl, box, 2, first=5, count=2)
    with pytest.raises(ValueError, match="only 9 different runs"):
        suggest(runs, bowl(runs), box)


@pytest.mark.parametrize("y", [[np.nan] * 4, [1.0] * 4, [np.inf] * 4, [1, 2, None, "failed"]])
def test_with_nothing_to_learn_from_it_fills_the_box(y):
    runs = design(SQUARE, 4)
    assert pdist(pd.concat([runs, suggest(runs, y, SQUARE, 3)])).min() > 0.15


def test_arrays_gaps_new_levels_and_a_held_input():
    runs = design(SQUARE, 12)
    more = suggest(runs.to_numpy(), bowl(runs).to_numpy(), [(0, 1), 0.123])
    assert list(more) == ["x0", "x1"] and more.x1[0] == 0.123 and abs(more.x0[0] - 0.7) < 0.15
    X = runs.assign(kind=["p", "q", None] * 4, b=runs.b.mask(runs.index == 2))
    more = suggest(X, bowl(runs), SQUARE | {"kind": ["p", "q", "new"]}, 3, "explore")
    assert list(more) == list(X) and more.notna().all().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box": {"sped": (0, 1)}}, "Did you mean 'speed'"),
        ({"box": {"speed": (1.4, 2.9)}}, "runs have 'speed' from 1400"),
        ({"box": {"speed": ["slow", "fast"]}}, "For 'speed' the box has"),
        ({"box": {"kind": ["p", "qq"]}}, "For 'kind' the box has 'qq'"),
        ({"box": {"kind": (0, 1)}}, "For 'kind'"),
        ({"box": {"gap": (0.1, 1, "log")}}, "runs have 'gap' from 0"),
        ({"y": [1, 2, 3]}, "X has 4 rows, but y has 3"),
        ({"y": [1, 2, "crash", 4]}, "crash"),
        ({"goal": "best"}, "'explore'"),
        ({"count": 0}, "from 1 to"),
    ],
)
def test_a_box_that_contradicts_the_runs_names_the_column(options, message):
    X = pd.DataFrame({"speed": [1400, 2000, 2500, 2900], "kind": [*"pqpq"], "gap": [0, 1, 1, 2]})
    with pytest.raises(ValueError, match=message):
        suggest(**{"X": X, "y": [1, 2, 3, 4]} | options)
