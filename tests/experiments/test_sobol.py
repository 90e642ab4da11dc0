import numpy as np
import pytest
from pytest import approx
from scipy import stats

from relufit import Network, sensitivity
from relufit.columns.columns import Column, Columns

COLUMNS = Columns((*(Column(n, low=-1, high=1) for n in "ab"), Column("kind", "text", ("p", "q"))))
# y0 = a + 2 b + (kind is q), and y1 = |a + b|
FIRST = np.array([[1, 1, -1], [2, 1, -1], [0, 0, 0], [1, 0, 0]]), [1e3, 0, 0]
MODEL = Network.from_layers([FIRST, ([[1, 0], [0, 1], [0, 1]], [-1e3, 0])], COLUMNS)


def test_a_sum_shares_out_its_variance():
    found, variances = sensitivity(MODEL), np.array([1 / 3, 4 / 3, 1 / 4])
    assert list(found.first.index) == ["a", "b", "kind"] and found.frame.index[0] == "b"
    for indices in found.first, found.total:
        assert indices.to_numpy() == approx(variances / variances.sum(), abs=0.005)


def test_an_interaction_and_honest_errors():
    """Var |a + b| = 2/9, and E[|a + b| given a] = (1 + a^2) / 2, whose variance is 1/45."""
    each = [sensitivity(MODEL, output=1, fixed={"kind": "p"}, seed=seed) for seed in range(10)]
    misses = [
        [(found.first.a - 0.1) / found.first_error.a, (found.total.b - 0.9) / found.total_error.b]
        for found in each
    ]
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 2 and each[0].total.kind == 0


def test_inputs_that_scatter():
    box = {"a": stats.norm(0.5, 0.4), "b": stats.Normal(mu=0, sigma=0.15), "kind": "q"}
    found = sensitivity(MODEL, box)
    assert stats.kstest(found.values, stats.norm(1.5, 0.5).cdf).statistic < 0.01
    assert found.total.a == approx(0.64, abs=0.005)
    assert found.outside == approx(stats.norm.sf(1.25), abs=0.005) and "11% of the" in repr(found)


def test_under_a_constraint():
    """On the triangle a + b <= 0, each has the variance 2/9, and half of the other's mean."""
    found = sensitivity(MODEL, {"kind": "p", "constraints": "a + b <= 0"})
    assert [found.first.a, found.first.b] == approx([0, 0.75], abs=0.015)
    assert [found.total.a, found.total.b] == approx([0.25, 1], abs=0.015)


def test_the_plot_keeps_names_as_text():
    network = Network.from_layers([([[1.0]], [0])], Columns((Column("$a_$", low=0, high=1),)))
    figure = sensitivity(network).plot()
    figure.canvas.draw()
    assert figure.axes[0].patches[0].get_width() == approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ({"kind": stats.norm()}, "'kind' cannot follow"),
        ({"a": stats.norm(0, -1)}, "'a' cannot follow"),
        ({"constraints": "a + b = 0"}, "constraints on 'a', 'b'"),
        ({"constraints": "y0 <= 0"}, "only inputs"),
        ({"a": 0, "b": 0, "kind": "p"}, "nothing varies"),
    ],
)
def test_bad_boxes_are_refused(box, message):
    with pytest.raises(ValueError, match=message):
        sensitivity(MODEL, box)
