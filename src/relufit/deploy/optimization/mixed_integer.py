"""The plain network over one box as a mixed-integer programme, built layer by layer in HiGHS.

Each unit's range comes from linear programmes over the layers before it. A unit that never
switches is substituted away. Any other, with range [l, u], gets z = u h + l n, h <= s <= 1 - n,
with h and n in [0, 1] and s binary. So every variable and row is of order one, in any units.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from relufit.columns.columns import Columns
from relufit.deploy.optimization.input_polylines import choice_inputs
from relufit.deploy.optimization.problem import Problem
from relufit.network.chains import Chain

Status = highspy.HighsModelStatus
FEASIBILITY = 1e-8
RESOLUTION = 1e-7  # of the objective's spread in the box: the solver proves nothing finer
WATCH_SECONDS = 0.05
LP_MARGIN = 1e-6  # of a unit's range: covers the tolerances of the programme that found it
MAX_AMPLIFICATION = 1e7  # past this, errors within the tolerances could swamp the objective
# The search has supplied a good point, so HiGHS's own heuristics would only cost time.
OPTIONS = {
    "output_flag": False,
    "mip_feasibility_tolerance": FEASIBILITY,
    "primal_feasibility_tolerance": FEASIBILITY,
    "small_matrix_value": 1e-12,
    "mip_rel_gap": 0.0,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_allow_restart": False,
}


def _solver() -> highspy.Highs:
    highs = highspy.Highs()
    for option, value in OPTIONS.items():
        highs.setOptionValue(option, value)
    return highs


class Programme:
    """Values are *forms*, (1 + variables, values): a constant, then each variable's coefficient.

    Only the variables in `named` appear in forms; all run from 0 to their entry in `tops`.
    """

    def __init__(self, problem: Problem, low: np.ndarray, high: np.ndarray) -> None:
        self.problem = problem
        self.highs = _solver()
        self.named, self.tops = np.zeros(0, np.int32), np.zeros(0)
        self.whole: list[int] = []
        self.leaks = np.zeros(0)  # how far tolerances can move each variable, in tolerances
        self.points, self.values = self._add_inputs(low, high)
        self._add_rules(~problem.rules.involve_outputs, self.points, None)

    def add_network(self, chain: Chain, deadline: float) -> bool:
        """False if time ran out, or if the network is too ill-conditioned for a solver."""
        for W, b in chain:
            z = self.values @ W
            z[0] += b
            self.values = z if W is chain[-1][0] else self._add_relu(z, deadline)
            if time.monotonic() > deadline:
                return False
        self._add_rules(self.problem.rules.involve_outputs, self.points, self.values)
        problem = self.problem
        used = (problem.objective != 0) | problem.rules.on_outputs.any(axis=1)
        leaks = self.leaks @ abs(self.values[1:]) / problem.output_scales
        return bool((leaks[used] < MAX_AMPLIFICATION).all())

    def solve(self, cutoff: float, deadline: float, go_on: Callable[[float], bool]) -> float:
        """A lower bound over the box, at most `cutoff`. Points found go to the problem.

        `go_on` is told the bound as it rises, and may stop the solver.
        """
        self._require_whole()
        problem, highs = self.problem, self.highs
        goal = self.values @ problem.objective
        scale = min(problem.scale, self.tops @ abs(goal[1:])) or problem.scale
        unresolved = max(RESOLUTION * scale - problem.tolerance / 2, 0)

        def in_units(bound: float) -> float:
            return min(goal[0] + scale * bound, cutoff) - unresolved

        highs.changeColsCost(len(self.named), self.named, goal[1:] / scale)
        highs.setOptionValue("mip_abs_gap", problem.tolerance / scale / 10)
        if self.whole:
            highs.setOptionValue("objective_bound", (cutoff - goal[0]) / scale)
        status = self._run_watched(deadline, lambda bound: go_on(in_units(bound)))
        if highs.getSolution().value_valid:
            self._offer(highs.getSolution().col_value)
        if status in (Status.kInfeasible, Status.kObjectiveBound):
            return in_units(np.inf)
        if self.whole and status in (Status.kOptimal, Status.kTimeLimit, Status.kInterrupt):
            return in_units(highs.getInfo().mip_dual_bound)
        return in_units(highs.getObjectiveValue()) if status == Status.kOptimal else -np.inf

    def has_point(self, deadline: float) -> bool:
        """Before the network is added: whether the inputs may meet their own constraints."""
        self._require_whole()
        status = self._run(deadline)
        if status == Status.kOptimal:
            self._offer(self.highs.getSolution().col_value)
        return status != Status.kInfeasible

    def _run(self, deadline: float) -> Status:
        spent = self.highs.getRunTime()  # for a linear programme, the limit counts earlier runs
        self.highs.setOptionValue("time_limit", spent + max(deadline - time.monotonic(), 1e-3))
        self.highs.run()
        return self.highs.getModelStatus()

    def _run_watched(self, deadline: float, go_on: Callable[[float], bool]) -> Status:
        """HiGHS swallows what a callback raises, Ctrl-C included, so it runs in its own thread."""
        bound, stop, found = -np.inf, False, []

        def look(event: Any) -> None:
            nonlocal bound
            bound = event.data_out.mip_dual_bound
            event.interrupt(stop)

        self.highs.cbMipInterrupt += look
        self.highs.cbMipImprovingSolution += lambda e: found.append(e.data_out.mip_solution.copy())
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(self._run, deadline)
            thread.submit(highspy.Highs.resetGlobalScheduler, False)  # its workers end with it
            try:
                while not (stop or wait([running], WATCH_SECONDS).done):
                    while found:
                        self._offer(found.pop())
                    stop = not go_on(bound)
            finally:
                stop = True
        self.highs.cbMipInterrupt.clear()  # they refer to this object, which would keep it alive
        self.highs.cbMipImprovingSolution.clear()
        return running.result()

    def _require_whole(self) -> None:
        """In a new solver, since HiGHS's versions differ on when a mixed-integer clock starts."""
        model, self.highs = self.highs.getModel(), _solver()
        self.highs.passModel(model)
        kinds = np.full(len(self.whole), highspy.HighsVarType.kInteger)
        self.highs.changeColsIntegrality(len(self.whole), np.array(self.whole, np.int32), kinds)

    def _offer(self, solution: np.ndarray | list[float]) -> None:
        variables = np.append(1, np.asarray(solution)[self.named[: len(self.points) - 1]])
        self.problem.offer(self.problem.repair(variables[None] @ self.points), 10 * FEASIBILITY)

    def _add_variables(self, tops: np.ndarray, named: bool = False) -> np.ndarray:
        indices = self.highs.getNumCol() + np.arange(len(tops), dtype=np.int32)
        self.highs.addVars(len(tops), np.zeros(len(tops)), tops)
        if named:
            self.named, self.tops = np.append(self.named, indices), np.append(self.tops, tops)
        return indices

    def _add_rows(
        self, rows: np.ndarray, variables: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> None:
        kept = sparse.csr_array(rows)
        indices = variables[kept.indices]
        self.highs.addRows(len(low), low, high, kept.nnz, kept.indptr[:-1], indices, kept.data)

    def _add_inputs(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The forms of a point's coordinates, and of the plain network's inputs."""
        domain = self.problem.domain
        starts = domain.columns.input_starts
        listed = {j: np.arange(low[j], high[j] + 1) for j in domain.choices}
        listed |= {j: at[(at >= low[j]) & (at <= high[j])] for j, at in domain.steps.items()}
        counts = [len(listed[j]) if j in listed else 1 for j in range(len(low))]
        counts, own_rows = [n * (j not in domain.ties) for j, n in enumerate(counts)], {}
        points, inputs = (
            np.zeros((1 + sum(counts), len(low))),
            np.zeros((1 + sum(counts), starts[-1])),
        )
        for j, count in enumerate(counts):
            rows = own_rows[j] = 1 + len(self.named) + np.arange(count)
            if j in domain.ties:  # it has no variables but its date's
                date, values = domain.ties[j]
                rows, values = own_rows[date], values[domain.steps[date].searchsorted(listed[date])]
                points[rows, j] = values
                cells = domain.choices[j][values.astype(int)] if j in domain.choices else values
                alone = Columns((domain.columns.each[j],))
                inputs[rows, starts[j] : starts[j + 1]] = alone.inputs(cells[:, None])
                continue
            if j in listed:
                added = self._add_variables(np.ones(count), named=True)
                self._add_rows(np.ones((1, count)), added, np.ones(1), np.ones(1))
                points[0, j], points[rows, j] = low[j], listed[j] - low[j]
            else:
                top, step = (high[j] - low[j], 1) if domain.whole[j] else (1, high[j] - low[j])
                added = self._add_variables(np.array([top], float), named=True)
                points[0, j], points[rows, j] = low[j], step
            if j in domain.choices:
                chosen = slice(int(low[j]), int(high[j]) + 1)
                inputs[rows, starts[j] : starts[j + 1]] = choice_inputs(domain, j, chosen).toarray()
            else:
                inputs[:, starts[j]] = points[:, j]
            self.whole += added.tolist() * int(domain.whole[j])
        self.leaks = np.ones(len(self.named))
        return points, inputs

    def _add_rules(self, which: np.ndarray, points: np.ndarray, outputs: np.ndarray | None) -> None:
        rules, scales = self.problem.rules, self.problem.rule_scales[which]
        sums = np.zeros((1 + len(self.named), len(scales)))
        sums[: len(points)] = points @ rules.on_points[:, which]
        if outputs is not None:
            sums += outputs @ rules.on_outputs[:, which]
        room = (rules.limits[which] - sums[0]) / scales
        self._add_rows((sums[1:] / scales).T, self.named, np.full(len(room), -np.inf), room)

    def _add_relu(self, z: np.ndarray, deadline: float) -> np.ndarray:
        low, high = self._ranges(z, deadline)
        switching = np.flatnonzero((low < 0) & (high > 0))
        count, own = len(switching), z[:, switching]
        least, most = low[switching], high[switching]
        spans, ones, eye = most - least, np.ones(count), np.eye(count)
        self.leaks = np.append(self.leaks, (self.leaks @ abs(own[1:]) + spans) / most)

        self._add_variables(ones, named=True)
        h, n, s = self.named[len(z) - 1 :], self._add_variables(ones), self._add_variables(ones)
        self.whole += s.tolist()
        balance = np.hstack([-own[1:].T, np.diag(most), np.diag(least)]) / spans[:, None]
        self._add_rows(balance, np.append(self.named, n), own[0] / spans, own[0] / spans)
        self._add_rows(np.hstack([eye, -eye]), np.append(h, s), -np.inf * ones, 0 * ones)
        self._add_rows(np.hstack([eye, eye]), np.append(n, s), -np.inf * ones, ones)

        forms = np.vstack([z * (low >= 0), np.zeros((count, z.shape[1]))])
        forms[len(z) + np.arange(count), switching] = most
        return forms

    def _ranges(self, z: np.ndarray, deadline: float) -> tuple[np.ndarray, np.ndarray]:
        low = z[0] + self.tops @ np.minimum(z[1:], 0)
        high = z[0] + self.tops @ np.maximum(z[1:], 0)
        if not self.highs.getNumRow():
            return low, high
        spans = high - low
        self.highs.setOptionValue("presolve", "off")
        self.highs.setOptionValue("simplex_strategy", 4)  # primal: only the costs change
        for sign, ends in ((1, low), (-1, high)):
            for u in np.flatnonzero((low < 0) & (high > 0)):
                if time.monotonic() > deadline:
                    break
                self.highs.changeColsCost(len(self.named), self.named, sign * z[1:, u] / spans[u])
                if self._run(deadline) == Status.kOptimal:
                    found = sign * z[0, u] + (self.highs.getObjectiveValue() - LP_MARGIN) * spans[u]
                    ends[u] = sign * max(found, sign * ends[u])
        return low, high
