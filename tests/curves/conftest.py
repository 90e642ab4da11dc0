import itertools

import numpy as np
import pytest
from scipy.optimize import minimize


@pytest.fixture(scope="session")
def hats():
    """The matrix that turns values at the knots into values at x."""
    return lambda x, knots: np.column_stack([np.interp(x, knots, e) for e in np.eye(len(knots))])


@pytest.fixture(scope="session")
def brute_force():
    """The least SSE over all kinks, by Hudson's theorem: each kink is on a point, or lies in a gap
    where its two pieces cross when they are fitted without having to meet."""

    def least_sse(x, y, pieces, w=None):
        root = np.ones(len(x)) if w is None else np.sqrt(w)
        distinct = np.unique(x)
        places = [(at, None) for at in distinct[1:-1]] + list(itertools.pairwise(distinct[1:-1]))
        best = np.inf
        for chosen in itertools.combinations(places, pieces - 1):
            gaps = [(low, high) for low, high in chosen if high is not None]
            corners = [*itertools.chain(*gaps), *(at for at, high in chosen if high is None)]
            # A kink in a gap is two hinges, at the gap's ends, that bend the same way.
            design = np.column_stack([x**0, x, *(np.maximum(x - at, 0) for at in corners)])
            bends = np.linalg.lstsq(design * root[:, None], y * root)[0]
            if (bends[2 : 2 + 2 * len(gaps)].reshape(-1, 2).prod(axis=1) >= 0).all():
                best = min(best, np.sum((root * (design @ bends - y)) ** 2))
        return best

    return least_sse


@pytest.fixture(scope="session")
def constrained_sse(hats):
    """The least SSE at given knots by a general solver; `rule(slopes)` must not be negative."""

    def least_sse(x, y, knots, rule, through=(), w=1.0):
        design = hats(x, knots)
        slopes = np.diff(np.eye(len(knots)), axis=0) / np.diff(knots)[:, None]
        rules = [{"type": "ineq", "fun": lambda v: rule(slopes @ v)}]
        if through:
            at, wanted = np.transpose(through)
            rules.append({"type": "eq", "fun": lambda v: np.interp(at, knots, v) - wanted})
        found = minimize(
            lambda v: np.sum(w * (design @ v - y) ** 2),
            np.zeros(len(knots)),
            jac=lambda v: 2 * design.T @ (w * (design @ v - y)),
            constraints=rules,
            method="SLSQP",
            tol=1e-11,
        )
        return found.fun if found.success else np.inf

    return least_sse
