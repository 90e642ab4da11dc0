import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from relufit import fit_polyline

# The Nile's yearly flow at Aswan, 1871 to 1970, in 1e8 cubic metres (Cobb, Biometrika 65, 1978).
NILE = """
1120 1160 963 1210 1160 1160 813 1230 1370 1140 995 935 1110 994 1020 960 1180 799 958 1140 1100
1210 1150 1250 1260 1220 1030 1100 774 840 874 694 940 833 701 916 692 1020 1050 969 831 726 456 824
702 1120 1100 832 764 821 768 845 864 862 698 845 744 796 1040 759 781 865 845 944 984 897 822 1010
771 676 649 846 812 742 801 1040 860 874 848 890 744 749 838 1050 918 986 797 923 975 815 1020 906
901 1170 912 746 919 718 714 740
"""
X = np.linspace(0, 10, 120)
TRUTH = np.minimum(X, 3) + 2 * (X > 6.5)
Y = TRUTH + np.random.default_rng(0).normal(0, 0.2, 120)


def test_c54_the_nile_has_a_step_after_1898():
    fit = fit_polyline(np.arange(1871, 1971), np.array(NILE.split(), float), jumps=True)
    summary = fit.summary()
    assert (summary.kinks.value.tolist(), summary.is_jump.tolist()) == ([1898.5], [True])
    assert summary.jumps.low[0] < -250 < summary.jumps.high[0] < 0
    assert summary.kink_p_value < 0.05 and "jump 1 size" in str(summary)


@pytest.mark.parametrize(("n", "pieces"), [(14, 4), (25, 3), (700, 2)])
def test_steps_equal_brute_force(n, pieces):
    rng = np.random.default_rng(n)
    x, y, w = np.sort(rng.random(n)), rng.normal(size=n), rng.uniform(0.5, 2, n)

    def sse(a, b):
        line = np.polyfit(x[a:b], y[a:b], 1, w=w[a:b] ** 0.5)
        return w[a:b] @ (np.polyval(line, x[a:b]) - y[a:b]) ** 2

    cuts = ([0, *inner, n] for inner in itertools.combinations(range(2, n - 1), pieces - 1))
    least = min(sum(map(sse, c, c[1:])) for c in cuts if min(np.diff(c)) > 1)
    fit = fit_polyline(x, y, pieces, weights=w, jumps="all")
    assert fit.sse == approx(least) and fit.proved


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pieces": 3},
        {"loss": "huber"},
        {"shape": "increasing", "through": [(0, 0)], "flat": [-1], "min_points": 8},
        {"pieces": 3, "fixed_kinks": [6.5], "kink_bounds": (1, 9)},
    ],
)
def test_a_kink_and_a_jump_are_told_apart(options):
    fit = fit_polyline(X, Y, jumps=True, **options)
    summary = fit.summary()
    assert fit.pieces == 3 and summary.is_jump.tolist() == [False, True]
    assert_allclose(summary.kinks.value, [3, 6.5], atol=0.25)
    assert summary.jumps.value == approx([2], abs=0.2)
    assert_allclose(fit.network.predict(X[:, None]), fit(X), atol=1e-9)


def test_a_jumps_error_is_that_of_two_regressions():
    y = Y - np.minimum(X, 3)
    fit = fit_polyline(X, y, 2, jumps=True, noise="independent")
    at, after = fit.kinks().value[0], X > 6.5
    design = np.column_stack([X**0, X, after, after * (X - at)])
    error = np.sqrt(np.linalg.inv(design.T @ design)[2, 2] * fit.sse / 115)
    assert fit.jumps().standard_error[0] == approx(error, rel=1e-4)
    assert (fit.kinks().low[0], fit.kinks().high[0]) == (X[~after][-1], X[after][0])


@pytest.mark.parametrize("n", [120, 30_000])
def test_exact_data_give_their_own_breaks(n):
    x = np.linspace(0, 10, n)
    fit = fit_polyline(x, np.minimum(x, 3) + 2 * (x > 6.5), jumps=True)
    assert fit.summary().is_jump.tolist() == [False, True] and fit.sse < 1e-12
    assert fit_polyline(x, np.minimum(x, 3), jumps=True).polyline.kinks == approx([3])


def test_levels_alone():
    fit = fit_polyline(X, Y - TRUTH + (X > 2) - 2 * (X > 7), jumps=True, slope_bounds=(0, 0))
    assert_allclose(fit.jumps().value, [1, -2], atol=0.15)
    assert not fit.slopes().value.any()
