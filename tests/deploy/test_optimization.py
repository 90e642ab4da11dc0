"""The optimum is checked against exhaustive searches that share no code with it."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import LinearConstraint, linprog

from relufit import Network, Polyline, ReluRegressor, optimize
from relufit.columns.columns import Column, Columns
from relufit.deploy.optimization import gradient, output_range, strategy
from relufit.deploy.optimization.mixed_integer import Programme
from relufit.deploy.optimization.problem import Problem
from relufit.deploy.region import read_region

SIGNS = {"min": 1, "max": -1}


@pytest.fixture(params=["both", "solver", "splitting"])
def method(request, monkeypatch):
    """Each way to a proof must be right alone, and with no help from the local search."""
    if request.param != "both":
        monkeypatch.setattr(strategy, "search", lambda *_: None)
    if request.param == "solver":
        monkeypatch.setattr(strategy, "FEW_KINKS", strategy.MANY_KINKS)
    if request.param == "splitting":
        monkeypatch.setattr(strategy, "MAX_WEIGHTS", 0)
    return request.param


def every_region(network, sign, rules=()):
    """The least of sign * output 0 on [-1, 1]: one linear programme per pattern of units.

    A rule holds coefficients of the inputs, the outputs and 1, whose sum may not be positive.
    """
    d, layers = network.n_inputs, network.layers()

    def lowest(costs, rows):
        A = np.reshape(rows, (-1, d + 1))
        found = linprog(costs[:d], A[:, :d], -A[:, d], bounds=(-1, 1))
        return found.fun + costs[d] if found.status == 0 else np.inf

    def descend(h, k, rows):
        z = h @ layers[k][0] + np.eye(d + 1)[:, [d]] * layers[k][1]
        if k == len(layers) - 1:
            terms = np.column_stack([np.eye(d + 1, d), z, np.eye(d + 1)[d]])
            return lowest(sign * z[:, 0], [*rows, *(terms @ rule for rule in rules)])
        patterns = map(np.array, itertools.product([0, 1], repeat=z.shape[1]))
        regions = [(z * on, [*rows, *(z * (1 - 2 * on)).T]) for on in patterns]
        real = [(h, r) for h, r in regions if lowest(np.zeros(d + 1), r) == 0]
        return min(descend(h, k + 1, r) for h, r in real)

    return descend(np.eye(d + 1, d), 0, [])


def check(best, network, sign, truth, output=0):
    assert best.proved
    assert best.value == approx(truth, abs=1e-6)
    assert sign * best.bound <= sign * truth + 1e-9
    assert np.ravel(network.predict([best.x]))[output] == approx(best.value, abs=1e-12)


@pytest.fixture(scope="module", params=[(2, 3, 3), (3, 5), (4, 3, 2), (1, 2, 2, 2)], ids=str)
def solved(request, networks):
    network = networks["plain"]([*request.param, 1], seed=sum(request.param))
    return network, {sense: s * every_region(network, s) for sense, s in SIGNS.items()}


def test_agrees_with_exhaustive_search(solved, method):
    network, truths = solved
    for sense, sign in SIGNS.items():
        check(optimize(network, sense=sense), network, sign, truths[sense])


def test_the_range_holds_and_is_close(solved):
    network, truths = solved
    low, high = output_range(network)
    assert low <= truths["min"] <= truths["max"] <= high
    assert high - low <= 1.05 * (truths["max"] - truths["min"]) + 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_constraints_and_limits(networks, seed, method):
    network = networks["plain"]([3, 4, 2], seed)
    cap = float(network.predict([[0.1, 0.1, 0.1]])[0, 1])
    rules = [[1, 2, 0, 0, 0, -0.5], [1, 0, -1, 0, 0, 0], [-1, 0, 1, 0, 0, 0], [0, 0, 0, 0, 1, -cap]]
    best = optimize(network, constraints=["x0 + 2*x1 <= 0.5", "x0 = x2"], limits={1: (None, cap)})
    check(best, network, 1, every_region(network, 1, rules))
    assert (rules @ np.array([*best.x, *best.outputs.values(), 1]) < 1e-9).all()


@pytest.mark.parametrize(
    "constraints",
    [
        "0.5 >= 2 b c + a - 1e0 + 1",
        ["-9 <= a + b c*2 <= .5"],
        ({"a": 1, "b c": 2}, None, 0.5),
        [([1, 2], -np.inf, 0.5)],
        LinearConstraint([[-1, -2]], lb=-0.5),
    ],
)
def test_each_way_to_write_a_constraint(constraints):
    network = Network.from_layers([([[1], [3]], [0])], Columns((Column("a"), Column("b c"))))
    best = optimize(network, [(0, 1), (0, 1)], "max", constraints=constraints)
    assert best.point == approx({"a": 0, "b c": 0.25})


@pytest.mark.parametrize("kind", ["mixed", "bag"])
@pytest.mark.parametrize("seed", range(2))
def test_text_integer_and_fixed_inputs(networks, kind, seed, method):
    network = networks[kind](seed)
    for levels, load in ((None, 0.5), (["c", "a", None], None)):
        rows = itertools.product(range(10, 19), levels or ["a", "b b", "c"], [load])
        box = {"size": (9.5, 18.7), "kind": levels}
        best = optimize(network, box, "max", output="yield", fixed={"load": load}, integer="size")
        check(best, network, -1, network.predict(list(rows))[:, 1].max(), output=1)
        assert best.point["size"] in range(10, 19)


@pytest.mark.parametrize("kind", ["mixed", "bag"])
def test_no_point_of_a_grid_does_better(networks, kind, method):
    network = networks[kind](3)
    grid = itertools.product(np.linspace(10, 20, 51), ["a", "b b", "c"], np.linspace(-1, 1, 51))
    outputs = network.predict(list(grid))
    best, (low, high) = optimize(network), output_range(network)
    assert best.proved and best.value <= outputs[:, 0].min() + 1e-6
    assert (low <= outputs.min(axis=0)).all() and (high >= outputs.max(axis=0)).all()
    assert low[0] <= best.value


def test_whole_numbers_that_must_add_up(networks, method):
    network = networks["plain"]([3, 6, 6, 1])
    rows = [row for row in itertools.product(range(-6, 7), repeat=3) if row @ np.r_[3, 5, 7] == 11]
    best = optimize(
        network, [(-6, 6)] * 3, integer=[0, 1, 2], constraints="3 x0 + 5 x1 + 7 x2 = 11"
    )
    check(best, network, 1, network.predict(rows).min())


def test_units_do_not_matter(networks, method):
    network = networks["plain"]([2, 8, 8, 1])
    (W, b), middle, (V, c) = network.layers()
    scale, shift = np.array([1e-6, 1e5]), np.array([0, 1e9])
    first = (W / scale[:, None], b - shift / scale @ W)
    moved = optimize([first, middle, (1e-7 * V, 1e-7 * c)], np.c_[shift - scale, shift + scale])
    assert moved.proved and 1e7 * moved.value == approx(optimize(network).value, abs=1e-6)


def test_a_needle_that_sampling_misses(method):
    needle = Polyline([0, 0.3, 0.300001, 0.300002, 1], [0.5, 0, 5, 0, 1])
    best = optimize(needle, (0, 1), "max")
    assert best.proved and (best.x[0], best.value) == approx((0.300001, 5), abs=1e-5)


def test_constant_and_fully_fixed(networks):
    assert optimize([([[0.0]], [0.0])], (0, 1)).proved
    network = networks["plain"]([2, 4, 1])
    check(optimize(network, [0.5, -0.5]), network, 1, network.predict([[0.5, -0.5]])[0])


def test_the_gap_is_honest_when_time_runs_out(networks):
    network, calls = networks["plain"]([30, 200, 200, 200, 1]), []
    best = optimize(network, time_limit=0.6, progress=lambda *call: calls.append(call))
    sample = network.predict(np.random.default_rng(0).uniform(-1, 1, (2000, 30)))
    assert not best.proved and best.bound < best.value < sample.min()
    assert all(bound <= best.bound and value >= best.value - 1e-12 for _, value, bound in calls)


def test_a_network_too_steep_for_the_solver_gets_no_false_proof(networks):
    best = optimize(networks["sawtooth"](), sense="max", time_limit=0.5)
    assert best.value <= 1 <= best.bound


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box": [(0, 1)]}, "1 entries, but there are 3"),
        ({"box": {"sise": (0, 1)}}, "Did you mean 'size'"),
        ({"box": {"size": (2, 1)}}, "low end first"),
        ({"box": {"size": (0, np.inf)}}, "must be finite"),
        ({"box": {"size": "big"}}, "takes one number"),
        ({"box": {"size": (1.2, 1.8)}, "integer": ["size"]}, "no whole number"),
        ({"fixed": {"kind": "d"}}, "no level 'd'"),
        ({"fixed": {"size": None}}, "had no gaps"),
        ({"sense": "best"}, "'min' or 'max'"),
        ({"output": 2}, "index below 2"),
        ({"time_limit": 0}, "above 0"),
        ({"constraints": "size * load <= 1"}, "Cannot read"),
        ({"constraints": "size <="}, "Cannot read"),
        ({"constraints": "size + load"}, "needs one of"),
        ({"constraints": "kind <= 1"}, "is text"),
        ({"constraints": "size + load >= 22"}, "No point in the box"),
        ({"limits": {"yield": (1e3, None)}}, "No point in the box"),
    ],
)
def test_bad_problems_are_refused(networks, options, message):
    with pytest.raises(ValueError, match=message):
        optimize(networks["mixed"](), **options)


def test_the_gradient_matches_finite_differences(example):
    network, X = example
    slopes = gradient(network, X)
    for j in (0, 2):
        moved = X.copy()
        moved[:, j] += 1e-7
        expected = (network.predict(moved) - network.predict(X)) / 1e-7
        expected[np.isnan(X[:, j].astype(float))] = np.nan
        assert_allclose(slopes[..., j], expected, atol=1e-5)
    assert np.isnan(slopes[..., 1]).all() == (X.dtype == object)
    assert_allclose(gradient(network, X[3]), slopes[3])


def test_at_a_kink_the_gradient_is_the_slope_to_the_right():
    line = Polyline([0, 1, 2], [0, 3, 2])
    assert_allclose(gradient(line, [0, 1, 2]), [[3], [-1], [-1]])
    assert gradient([([[-1]], [0]), ([[1]], [0])], 0) == 0


def test_the_search_alone_follows_several_equalities(networks, monkeypatch):
    network = networks["plain"]([6, 8, 8, 1])
    constraints = ["x0 + x1 + x2 + x3 = 1", "x0 + 2 x1 + x2 - x5 = 0.5", "x4 <= x3"]
    truth = optimize(network, constraints=constraints).value
    monkeypatch.setattr(strategy, "MAX_WEIGHTS", 0)
    best = optimize(network, constraints=constraints, gap=1e3)
    assert best.value == approx(truth, abs=1e-2)
    assert best.x[:4].sum() == approx(1, abs=1e-9)


def test_an_interruption_gets_through_the_solver(networks):
    def interrupt(seconds, value, bound):
        if seconds > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        optimize(networks["plain"]([40, 32, 32, 1]), time_limit=10, progress=interrupt)


@pytest.mark.parametrize("reach", [1e3, 1e6, 1e9])
def test_a_vast_box_still_gives_the_best_point(reach):
    """2 + |a - 1| + |b + 2| + |a + b|, whose least value is 3."""
    first = np.array([[1, 0, 1], [0, 1, 1]]), np.array([-1, 2, 0])
    layers = [tuple(np.hstack([part, -part]) for part in first), (np.ones((6, 1)), [2])]
    best = optimize(Network.from_layers(layers), [(-reach, 0.7 * reach)] * 2)
    assert best.bound <= best.value == approx(3, rel=1e-3)


def test_one_range_is_not_taken_for_two_fixed_values(networks):
    with pytest.raises(ValueError, match="for each of the 2 columns"):
        optimize(networks["plain"]([2, 4, 1]), (0, 1))


def test_a_date_in_a_constraint_is_not_a_subtraction():
    days = np.array(["2020-01-01", "2024-01-01"], "datetime64[s]")
    line = Polyline(days, [0, 1], x_name="day")
    for text in ("day >= 2022-01-01", "2022-01-01T01:00+01:00 <= day <= 2023-01-01"):
        assert optimize(line, constraints=text).value == approx(731 / 1461)
    with pytest.raises(ValueError, match="Write a date as"):
        optimize(line, constraints="day >= 2022-1-1")


def test_c30_a_vast_box_does_not_loosen_the_proof(networks, method):
    (W, b), (V, c) = networks["plain"]([2, 12, 1]).layers()
    network = Network.from_layers([(W, b), (abs(V), c + 80)], networks["plain"]([2, 1]).columns)
    near = optimize(network, [(-50, 50)] * 2).value
    best = optimize(network, {"x1": (-50, 1e9), "x0": (-50, 50)}, time_limit=20)
    assert best.proved and best.gap < 1e-4 and best.value == approx(near, abs=1e-4)


def test_the_solver_counts_its_time_from_its_own_start(networks):
    network = networks["plain"]([4, 8, 8, 1])
    problem = Problem(network, read_region(network.columns, ["y"], None), np.ones(1))
    programme = Programme(problem, problem.domain.low, problem.domain.high)
    programme.add_network(network.layers(sparse=True), np.inf)
    assert programme.highs.getRunTime() > 0
    programme._require_whole()
    assert programme.highs.getRunTime() == 0


def test_listed_numbers_in_a_constraint(networks, method):
    network, levels = networks["plain"]([3, 6, 6, 1]), [-0.9, -0.11, -0.1, 0.3, 0.35, 1]
    rows = [row for row in itertools.product(levels, repeat=3) if row[0] + row[1] >= 0.22]
    best = optimize(network, dict.fromkeys(range(3), levels) | {"constraints": "x0 + x1 >= 0.22"})
    check(best, network, 1, network.predict(rows).min())


def test_a_weighted_sum(networks):
    network = networks["plain"]([3, 5, 2])
    first, (V, c) = network.layers()
    summed = Network.from_layers([first, (V @ [[2], [-3]], [c @ [2, -3]])])
    best = optimize(network, sense="max", output={"y0": 2, 1: -3})
    assert best.proved and best.value == approx(-every_region(summed, -1), abs=1e-6)


def test_a_wanted_value_is_met_or_approached(solved):
    network, truths = solved
    low, high = truths.values()
    for wanted in (low - 1, 0.3 * low + 0.7 * high, high + 1):
        best = optimize(network, equal_to=wanted)
        assert best.proved and best.value == approx(np.clip(wanted, low, high), abs=1e-6)


def test_a_wanted_value_between_whole_numbers(networks):
    network = networks["plain"]([2, 6, 1])
    values = network.predict(list(itertools.product(range(-4, 5), repeat=2)))
    for wanted in np.quantile(values, [0.21, 0.47, 0.83]):
        best = optimize(network, [(-4, 4, "integer")] * 2, equal_to=wanted)
        assert best.proved and best.value == approx(values[abs(values - wanted).argmin()])


def test_a_margin_keeps_the_whole_interval_within_the_limit():
    rng = np.random.default_rng(0)
    X = rng.random((60, 2))
    y = np.c_[X.sum(axis=1), X @ [1, 2]] + 0.05 * rng.normal(size=(60, 2))
    model = ReluRegressor(effort="fast", n_jobs=1).fit(X, y)
    best = optimize(model, [(0.1, 0.9)] * 2, limits={1: (1.5, None)}, margin=0.9)
    grid = np.array(list(itertools.product(np.linspace(0.1, 0.9, 81), repeat=2)))
    safe = grid[model.predict_interval(grid, 0.9)[0][:, 1] >= 1.5]
    assert model.predict_interval([best.x], 0.9)[0][0, 1] == approx(1.5, abs=1e-3)
    assert best.bound < best.value <= model.predict(safe)[:, 0].min() + 1e-4
    assert not best.proved and best.x @ [1, 2] > 1.5
    with pytest.raises(ValueError, match="90% interval"):
        optimize(model, [(0.1, 0.9)] * 2, limits={1: (1.5, 1.51)}, margin=0.9)
