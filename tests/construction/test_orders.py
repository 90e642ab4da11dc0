"""The error falls as M^-2p, and the sizes grow as each layout promises."""

from functools import cache

import numpy as np
import pytest

from relufit import construct


def wave(X):
    return np.sin(X @ [3.0, 2.0, 1.0][: X.shape[1]] + 0.5)


def cusp(X):
    return (abs(X - 1 / 3) ** 1.5).mean(axis=1)


@cache
def built(layout, d, p, M):
    f, C = (cusp, 1.5 * 2**0.5) if p == 1.5 else (wave, 3.0**p)
    return f, construct(f, [(0, 1)] * d, layout=layout, M=M, p=p, C=C)


def slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


@pytest.mark.parametrize("layout", ["wide", "deep"])
@pytest.mark.parametrize("p", [1, 1.5, 2, 3])
@pytest.mark.parametrize(("d", "Ms"), [(1, (4, 8, 16, 32)), (2, (4, 5, 8, 11))])
def test_the_error_falls_as_m_to_the_minus_2p(layout, p, d, Ms, plain_forward, hard_points):
    errors = []
    for M in Ms:
        f, result = built(layout, d, p, M)
        X = np.vstack([hard_points([(0, 1)] * d, M * M), np.full(d, 1 / 3)])
        errors.append(abs(plain_forward(result.network.layers(sparse=True), X)[:, 0] - f(X)).max())
        assert errors[-1] <= result.bound
    assert slope(Ms, errors) == pytest.approx(-2 * p, abs=0.2)


@pytest.mark.parametrize("layout", ["wide", "deep"])
@pytest.mark.parametrize(
    ("text", "p"),
    [*(("sin(3*x + 2*y)", p) for p in (1, 2, 3)), ("abs(x - y)^1.5", 1.5), ("sqrt(x)", 0.5)],
)
def test_formulas_reach_the_same_order(layout, text, p):
    Ms, box = (4, 8, 16, 32), {"x": (0, 1), "y": (0, 1)}
    results = [construct(text, box, layout=layout, M=M, p=p) for M in Ms]
    assert slope(Ms, [r.measured_error for r in results]) == pytest.approx(-2 * p, abs=0.2)
    assert all(r.measured_error <= r.bound for r in results)


# (layout, d, p): {M: (depth, width)}, as a direct transcription of the recipes builds them.
CEILINGS = {
    ("wide", 1, 1): {4: (15, 18), 16: (21, 60), 64: (27, 228)},
    ("wide", 1, 1.5): {4: (16, 18), 16: (23, 60), 64: (30, 228)},
    ("wide", 1, 2): {4: (17, 18), 16: (25, 60), 64: (33, 228)},
    ("wide", 1, 3): {4: (25, 44), 16: (39, 92), 64: (55, 284)},
    ("wide", 1, 4): {4: (36, 55), 8: (50, 70), 16: (64, 105)},
    ("wide", 2, 2): {4: (25, 60), 8: (31, 204), 16: (37, 780)},
    ("wide", 2, 3): {4: (35, 128), 8: (46, 320), 16: (57, 1088)},
    ("wide", 2, 4): {4: (47, 180), 8: (65, 430), 16: (83, 1380)},
    ("wide", 3, 3): {3: (36, 456), 4: (45, 712), 6: (50, 2632)},
    ("deep", 1, 2): {16: (75, 36), 64: (298, 45), 256: (1993, 48)},
    ("deep", 1, 3): {4: (46, 44), 16: (99, 68), 64: (358, 68)},
    ("deep", 2, 2): {4: (53, 99), 8: (115, 99), 16: (610, 135)},
}


@pytest.mark.parametrize("case", CEILINGS, ids=str)
def test_sizes_stay_under_their_ceilings(case):
    for M, (depth, width) in CEILINGS[case].items():
        network = built(*case, M)[1].network
        assert network.depth <= depth, M
        assert network.width <= width, M


@pytest.mark.parametrize(("d", "Ms"), [(1, (16, 64, 256)), (2, (4, 8, 16))])
def test_wide_grows_as_m_to_the_d_with_logarithmic_depth_and_deep_stays_narrow(d, Ms):
    wide, deep = ([built(layout, d, 2, M)[1].network for M in Ms] for layout in ("wide", "deep"))
    assert slope(Ms, [net.width for net in wide]) == pytest.approx(d, abs=0.2)
    assert wide[2].depth - wide[1].depth <= wide[1].depth - wide[0].depth
    assert max(net.width for net in deep) <= 16 * 3**d
