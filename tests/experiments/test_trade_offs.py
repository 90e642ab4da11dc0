import itertools

import numpy as np
import pytest
from pytest import approx

from relufit import Network, optimize, pareto


@pytest.fixture(scope="module")
def network():
    rng = np.random.default_rng(3)
    shapes = (4, 16), (16, 3)
    return Network.from_layers([(rng.normal(size=s), rng.normal(size=s[1])) for s in shapes])


def test_the_front_agrees_with_proved_optima(network):
    box = [(-1, 1)] * 4
    front = pareto(network, {"y0": "min", "y1": "max"}, box, 20, constraints="x0 + x1 <= 0.5")
    frame, options = front.frame, {"constraints": "x0 + x1 <= 0.5"}
    assert len(frame) == 20 and (frame.diff()[1:][["y0", "y1"]] > 0).all().all()
    assert network.predict(frame.iloc[:, :4]) == approx(frame.iloc[:, 4:].to_numpy())
    near = 0.01 * np.ptp(frame.y0)
    assert frame.y1.max() == approx(
        optimize(network, box, "max", output=1, **options).value, abs=near
    )
    for _, row in frame[::4].iterrows():
        assert row.y0 < optimize(network, box, limits={1: (row.y1, None)}, **options).value + near
    assert front.plot().axes[0].get_ylabel() == "y1 (higher is better)"


def test_three_outputs_on_a_grid_match_brute_force(network):
    costs = network.predict(list(itertools.product([-1, 0, 1], repeat=4)))
    undominated = [c for c in costs if not ((costs <= c).all(1) & (costs < c).any(1)).any()]
    front = pareto(network, dict.fromkeys(range(3), "min"), [(-1, 1, "integer")] * 4)
    assert front.frame.y0.tolist() == approx(sorted(cost[0] for cost in undominated))
    assert len(front.plot().axes) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goals": {"y0": "min"}}, "two or three"),
        ({"goals": {"y0": "min", "y1": "best"}}, "'min' or 'max'"),
        ({"limits": {"y2": (1e3, None)}}, "Found no point"),
    ],
)
def test_bad_problems_are_refused(network, options, message):
    with pytest.raises(ValueError, match=message):
        pareto(network, **{"goals": {0: "min", 1: "min"}, "box": [(0, 1)] * 4} | options)
