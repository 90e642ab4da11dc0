"""Which method gets the time: local search, then splitting the box, then the solver."""

import time
from collections.abc import Callable
from functools import cached_property

import numpy as np

from relufit.deploy.optimization.branch_and_bound import Frontier
from relufit.deploy.optimization.local_search import search
from relufit.deploy.optimization.mixed_integer import Programme
from relufit.deploy.optimization.problem import Problem
from relufit.network.activations import RELU
from relufit.network.chains import Chain
from relufit.network.input_stage import PLAIN_INPUTS

FEW_KINKS = 12  # with no more switching units than this, the solver finishes at once
MANY_KINKS = 400  # with more, it would not lift the bound in any time that people wait
TRIAL_SHARE = 0.2  # of the time left: in this the solver must pass splitting's bound, or stop
LONGEST_TRIAL = 30.0  # seconds
FIRST_REVIEW = 4096  # boxes; splitting is judged again each time their count doubles
STALLED = 0.8  # splitting has stalled if a doubling leaves more than this share of the gap
POLISH_SECONDS = 1.0  # kept back from the time limit
MAX_WEIGHTS = 2e7  # to multiply out for the solver
WEIGHT_SECONDS = 2e-7  # a generous cost of that, per weight


class Minimisation:
    """Leaves the best point found in `problem`. `bound` is infinite if no point obeys the rules.

    It starts from `floor`, a bound that is known already.
    """

    def __init__(
        self, problem: Problem, deadline: float, report: Callable[[float], None], floor: float
    ) -> None:
        self.problem, self.deadline, self.report = problem, deadline, report
        self.bound = floor
        self._next_search = 0.0
        self._next_review, self._last_gap = FIRST_REVIEW, np.inf

    def run(self) -> float:
        problem, domain = self.problem, self.problem.domain
        if len(problem.limits):
            high, texts = domain.high.copy(), list(domain.choices)
            high[texts] = domain.low[texts]  # no rule involves them, so the first choice will do
            if not Programme(problem, domain.low, high).has_point(self.deadline):
                return np.inf
        end = self.deadline
        self.deadline -= min(self._seconds_left() / 20, POLISH_SECONDS)
        self._search()
        frontier, most_kinks = Frontier(problem), MANY_KINKS
        self.bound = max(self.bound, frontier.bound)
        while problem.value > self.bound + problem.tolerance and self._seconds_left() > 0:
            self.report(self.bound)
            kinks = frontier.kinks(*frontier.hull())
            if kinks <= min(most_kinks, self._kinks_worth_solving(frontier)):
                self.bound = max(self.bound, self._solve(*frontier.hull(), kinks))
                most_kinks = kinks * 2 // 3 - 1  # if that failed, try again on a smaller box
            elif frontier.can_split:
                frontier.split(min(self.deadline, time.monotonic() + 1))
                self.bound = max(self.bound, frontier.bound)
                self._search()
            else:
                break
        self.deadline = min(end, time.monotonic() + 10 * POLISH_SECONDS)
        self._polish(frontier)
        return self.bound

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _search(self) -> None:
        """A round of local search, if it is due: it gets up to a quarter of the time."""
        if (start := time.monotonic()) >= self._next_search:
            search(self.problem, start + self._seconds_left() / 2)
            now = time.monotonic()
            self._next_search = now + max(3 * (now - start), 1)

    def _kinks_worth_solving(self, frontier: Frontier) -> float:
        """Splitting's cost doubles with each input, the solver's with every few switching units."""
        if self._has_stalled(frontier):
            return MANY_KINKS
        inputs = np.count_nonzero(self.problem.domain.high > self.problem.domain.low)
        doublings = np.log2(max(frontier.visited / FIRST_REVIEW, 1))
        return max(FEW_KINKS + 3 * doublings, 2.0 * inputs)

    def _has_stalled(self, frontier: Frontier) -> bool:
        if frontier.visited < self._next_review:
            return not frontier.can_split
        gap, before = self.problem.value - self.bound, self._last_gap
        self._next_review, self._last_gap = 2 * frontier.visited, gap
        return gap >= STALLED * before or not frontier.can_split

    def _polish(self, frontier: Frontier) -> None:
        """Move a nearly best point onto the exact corner beside it, in small steps."""
        problem, before = self.problem, np.inf
        while problem.value < before - problem.tolerance and self._seconds_left() > 0:
            point, before = problem.point, problem.value
            assert point is not None
            near = problem.domain.around(point, 1e-3)
            if (kinks := frontier.kinks(near.low, near.high)) <= 3 * FEW_KINKS:
                self._solve(near.low, near.high, kinks, polishing=True)

    def _solve(
        self, low: np.ndarray, high: np.ndarray, kinks: int, polishing: bool = False
    ) -> float:
        """The solver's bound on one box; minus infinity if it has none."""
        cost = self._n_weights * WEIGHT_SECONDS * (1 + (kinks + len(low)) / 100)
        if self._n_weights > MAX_WEIGHTS or cost > self._seconds_left():
            return -np.inf
        programme = Programme(self.problem, low, high)
        if not programme.add_network(self._chain, self.deadline):
            return -np.inf
        trial_end = time.monotonic() + min(TRIAL_SHARE * self._seconds_left(), LONGEST_TRIAL)

        def go_on(bound: float) -> bool:
            ahead = bound > self.bound and not polishing
            self.report(bound if ahead else self.bound)
            return ahead or time.monotonic() < trial_end

        return programme.solve(np.inf if polishing else self.problem.cutoff, self.deadline, go_on)

    @cached_property
    def _n_weights(self) -> float:
        """About how many weights of the plain network are not zero."""
        network = self.problem.network
        bent = any(layer.activation != RELU for m in network.members for layer in m.layers)
        if network.stage == PLAIN_INPUTS and not bent:
            return network.n_stored_weights
        return network.n_dense_weights / len(network.members) + network.widths[0] * network.width

    @cached_property
    def _chain(self) -> Chain:
        return self.problem.network.layers(sparse=True)
