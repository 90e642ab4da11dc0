import math

import pytest

from relufit.construction.rates import rate_exponent, theorem_sizes


def test_the_hardest_node_sets_the_rate():
    assert rate_exponent([(2, 1), (1, 2), (math.inf, 9)]) == pytest.approx(0.5)


def test_sizes_follow_the_theorem():
    constants = {"depth_constant": 1, "width_constant": 3}  # A = 1024^(1/10) = 2, log n = 6.93
    assert theorem_sizes(1024, [(2, 1), (5, 1)], "wide", **constants) == (7, 6)
    assert theorem_sizes(1024, [(2, 1), (5, 1)], "deep", **constants) == (14, 3)


@pytest.mark.parametrize(
    "arguments",
    [(0, [(2, 1)]), (9, []), (9, [(0, 1)]), (9, [(2, 1.5)]), (9, [(2, 1)], "tall")],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=r"must|at least"):
        theorem_sizes(*arguments)
