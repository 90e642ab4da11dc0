"""From a request to a fit: the breaks, the loss, the covariates and the noise, in turn.

The breaks are first chosen as if the noise were even and independent, which errs towards too many.
If the residuals show a changing variance, the points are reweighted and the choice is made again.
If they show correlation or heavy tails, simpler fits are scored under that noise, which is then
estimated afresh from the winner, until no simpler fit wins.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from relufit.curves.fit import covariates, huber, minimax, model_selection
from relufit.curves.fit.fitter import Fitter
from relufit.curves.fit.jumps import JumpFitter
from relufit.curves.fit.kink_test import LEVEL, kink_p_value
from relufit.curves.fit.model_selection import Criterion
from relufit.curves.noise.model import Noise, estimate_noise, evened_by_neighbours
from relufit.curves.problem.constraints import Contradiction, Rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.linearised import Linearised
from relufit.curves.problem.points import Points

ROUNDS = 3
LACK_OF_FIT = 0.75  # per piece and log n: a quarter of its price, as the error falls with k^4
NOISE_CAN_CUT = 6  # how far pieces that follow correlated noise lower the SSE of a line
FEW_POINTS = 6  # in a piece, which may then be chasing an outlier


@dataclass(frozen=True, eq=False)
class Request:
    """`fit_polyline`'s options, checked. `stored` is the error that y has from its number type."""

    pieces: int | None
    knots: np.ndarray | None = None
    most: int = 200
    jumps: bool | str = False
    loss: str = "squared"
    huber_delta: float | None = None
    noise: str = "estimate"
    stored: float = 0.0

    @property
    def counts(self) -> bool:
        return self.pieces is None and self.knots is None


@dataclass(frozen=True, eq=False)
class Fitted:
    """`weights` are those that the fit used."""

    curve: Curve
    weights: np.ndarray
    huber_delta: float | None = None


def fit_curve(data: Points, rules: Rules, request: Request) -> Fitted:
    if request.loss == "max":  # a count that is not given is the one that least squares chooses
        start = fit_curve(data, rules, replace(request, loss="squared")).curve
        curve = minimax.least_worst_error(data, rules.through, start, request.knots is None)
        return Fitted(curve, data.w)
    chooses, robust = request.counts or request.jumps is True, request.loss == "huber"
    reweights = request.noise == "weighted" or (request.noise == "estimate" and request.counts)
    weighted, effects = data, covariates.first_effects(data)
    last: Curve | None = None
    noise: Noise | None

    def noise_of(curve: Curve) -> Noise:
        residuals = data.residuals(curve)
        if robust:
            residuals = huber.winsorised(residuals, weighted.w, huber.OUTLIER)
        return estimate_noise(Linearised(curve, data, rules), residuals)

    for turn in range(ROUNDS):
        seen = weighted.less(effects)
        search = _Search(huber.muted(seen, last) if robust else seen, rules, request)
        fitted = _settled(weighted, rules, request, search.best, effects)
        curve, effects, noise = fitted.curve, fitted.curve.effects, None
        same = last is not None and (last.pieces, last.steps) == (curve.pieces, curve.steps)
        last = curve
        if same and (weighted is data or turn > 1):
            break
        if reweights and turn < ROUNDS - 1 and not search.is_exact():
            noise = noise_of(curve)
        if noise and noise.varies_with:
            weighted = noise.evened(data)
            # Pieces that chase the largest noise hide it, so the first weights rest on no fit.
            if (
                request.counts
                and not turn
                and (w := evened_by_neighbours(data.less(effects))) is not None
            ):
                weighted = replace(data, w=w)
        elif turn or not chooses or not (robust or data.z is not None):
            break
    if chooses and request.noise != "independent" and not search.is_exact():
        curve = _simplified(data, search, curve, noise, noise_of)
    quick = request.counts and search.fitter.tree and not curve.proved
    if curve is fitted.curve and not quick:
        return fitted
    if not curve.steps:
        curve = search.fitter.free_kinks(curve.pieces, curve.knots[None])
    return _settled(weighted, rules, request, curve, effects)


def _simplified(
    data: Points,
    search: "_Search",
    curve: Curve,
    noise: Noise | None,
    noise_of: Callable[[Curve], Noise],
) -> Curve:
    """Without the breaks that the noise explains."""
    effects, robust = curve.effects, search.request.loss == "huber"
    while curve.pieces > 1:
        noise = noise or noise_of(curve)
        # The criterion takes the noise as known. The test also allows for the doubt about it.
        lines, tests = search.ladder(1) if search.request.counts else [], []
        if lines and (not noise.is_plain or noise.heavy_tails):
            tests.append(partial(kink_p_value, data, curve, noise))
        if lines and not curve.steps and search.could_be_straight(lines[0], noise):
            tests.append(partial(kink_p_value, data, replace(lines[0], effects=effects), None))
        # A smooth curve leaves some correlation round any count that the criterion would choose.
        misfit = LACK_OF_FIT * curve.pieces * np.log(len(data))
        if noise.correlation and noise.correlation.excess < misfit:
            noise = replace(noise, correlation=None)
        counts = np.diff(data.x.searchsorted(np.r_[-np.inf, curve.breaks, np.inf]))
        if any(test(robust) > LEVEL for test in tests):
            simpler = lines[0]
        elif not noise.is_plain or noise.heavy_tails or counts.min() < FEW_POINTS:
            simpler = search.simpler(curve, noise, data.w)
        else:
            break
        if (simpler.pieces, len(simpler.steps)) >= (curve.pieces, len(curve.steps)):
            break
        curve, noise = replace(simpler, effects=effects), None
    return curve


def _settled(
    data: Points, rules: Rules, request: Request, start: Curve, effects: np.ndarray
) -> Fitted:
    """With Huber's loss and the covariates, which the search for the breaks held fixed."""
    curve, move = replace(start, effects=effects), request.knots is None
    if request.loss == "huber":
        curve, delta = huber.huber_fit(data, rules, curve, request.huber_delta, move)
        return Fitted(replace(curve, proved=False), data.w, delta)
    if data.z is not None:
        curve = covariates.refitted(data, rules, curve, move)
        curve = covariates.searched(data, rules, curve) if move and not curve.steps else curve
    return Fitted(replace(curve, proved=curve.proved or not move or curve.pieces == 1), data.w)


class _Search:
    """The `best` least-squares breaks for one set of weights, and simpler ones on request."""

    def __init__(self, data: Points, rules: Rules, request: Request) -> None:
        self.request = request
        self.with_jumps: JumpFitter | None = None
        if request.counts:
            self.fitter, self.best = model_selection.best_count(
                data, rules, request.most, request.stored
            )
        elif request.knots is not None:
            self.fitter = Fitter(data, rules, 1)
            self.best = self.fitter.from_knots(request.knots, move=False)
        else:
            self.fitter = Fitter(data, rules, request.pieces or 1)
            self.best = self.fitter.free_kinks(request.pieces or 1)
        self.ladder: Callable[[int], list[Curve]] = model_selection.ladder(self.fitter, self.best)
        if request.jumps:
            self.best = self._with_jumps()

    def _with_jumps(self) -> Curve:
        request, every = self.request, self.request.jumps == "all"
        most = request.pieces or min(max(self.best.pieces + 4, 12), request.most)
        self.with_jumps = JumpFitter(self.fitter, most, not request.counts, every)
        score = Criterion(self.fitter, request.stored)
        starts = [self.best] * (not every) + self.with_jumps.starts()
        if not starts:
            raise Contradiction(f"There is no room for {most} pieces with jumps. Use fewer pieces.")
        best = min((self.with_jumps.improved(start, score) for start in starts), key=score)
        return replace(best, proved=self.with_jumps.is_least(best))

    def is_exact(self) -> bool:
        return model_selection.is_close(self.fitter.data, self.best)

    def could_be_straight(self, line: Curve, noise: Noise) -> bool:
        """Whether the best fit beats the line by no more than correlated noise would let it."""
        cut = self.fitter.data.sse(line) / self.fitter.data.sse(self.best)
        if noise.correlation or cut > NOISE_CAN_CUT:
            return cut < NOISE_CAN_CUT
        # Many pieces that barely pay may have taken up all sign of the correlation.
        return (
            self.best.pieces > 2
            and cut > 2
            and Criterion(self.fitter).barely_beats(self.best, line)
        )

    def admits(self, simpler: Curve, noise: Noise) -> bool:
        criterion = Criterion(self.fitter)
        return (
            not noise.correlation
            or simpler is self.best
            or criterion.could_be_noise(simpler, self.best)
        )

    def simpler(self, curve: Curve, noise: Noise, w: np.ndarray) -> Curve:
        criterion = Criterion(self.fitter)

        def score(other: Curve) -> float:
            return criterion.under(other, noise, w) if self.admits(other, noise) else np.inf

        counts = model_selection.counts_up_to(curve.pieces, self.fitter.rules.least_pieces)
        pool = [curve]
        for count in counts if self.request.counts else [curve.pieces]:
            if count == 1 or self.request.jumps != "all":
                pool += self.ladder(count)
            if self.with_jumps:
                pool += self.with_jumps.with_count(count)
        best = min(pool, key=score)
        return self.with_jumps.improved(best, score) if self.with_jumps else best
