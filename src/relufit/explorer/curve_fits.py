"""The fits of steps 4 to 6, as the page receives them. Every `error` is a mean squared error.

M units make M pieces here: the first unit sits at the left end and carries the first slope.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from relufit.curves import CurveFit, fit_each_count, fit_polyline
from relufit.explorer.gradient_descent import Run, Snapshot, dead_units, descend, without_padding
from relufit.explorer.target_curves import TargetCurve

Item = dict[str, Any]

STEPS = 5000
FRAMES = 110  # evenly spaced in log(step), less those that round to the same step
RATES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
SWEEP_RATE = 0.03
SWEEP_SEEDS = (1, 2, 3, 4, 5)
# Each group trains as one batch, so the narrow runs are drawn while the wide ones still train.
SWEEP_WIDTHS = ((1, 2, 3, 4, 6, 8), (11, 14, 20, 28), (40, 64))
OVERSHOT = 1.01  # times the error of the best constant
LARGE = 20_000  # points
LARGE_EVERY_UP_TO = 32  # units


def even_fit(target: TargetCurve, width: int) -> Item:
    knots = np.linspace(target.x[0], target.x[-1], width + 1)
    fit = fit_polyline(target.x, target.y, knots=knots)
    x, y = target.checks or (target.x, target.y)
    gap = float(knots[1] - knots[0])
    return _polyline("even", fit, target) | {
        "worst": float(np.abs(fit(x) - y).max()),
        "bound": None if target.curvature is None else gap**2 * target.curvature / 8,
    }


def sweep_widths(target: TargetCurve) -> dict[str, list[int]]:
    """The widths of each kind of fit in step 6. A large table gets few of the widest."""
    solved = [
        width
        for width in range(1, target.max_width + 1)
        if len(target.x) <= LARGE or width <= LARGE_EVERY_UP_TO or width in SWEEP_WIDTHS[-1]
    ]
    trained = [width for width in chain(*SWEEP_WIDTHS) if width <= target.max_width]
    return {"even": solved, "best": solved, "trained": trained}


def solved_sweep(target: TargetCurve) -> Iterator[Item]:
    """Even kinks and the best kinks at each width."""
    widths = sweep_widths(target)["best"]
    unbroken = sum(width == place for place, width in enumerate(widths, 1))
    widest = (fit_polyline(target.x, target.y, width) for width in widths[unbroken:])
    for best in chain(fit_each_count(target.x, target.y, unbroken), widest):
        yield even_fit(target, best.pieces)
        yield _polyline("best", best, target)


def trained_sweep(target: TargetCurve, method: str) -> Iterator[Item]:
    for widths in SWEEP_WIDTHS:
        runs = [Run(w, s, SWEEP_RATE) for w in widths if w <= target.max_width for s in SWEEP_SEEDS]
        if runs:
            (end,) = descend(target.sums, runs, method, [STEPS])
            for row, (width, seed, _) in enumerate(runs):
                frame = _frame(target, end, row, width)
                yield {"kind": "trained", "width": width, "seed": seed} | frame


def training_frames(
    target: TargetCurve, runs: Sequence[Run], method: str
) -> Iterator[tuple[Run, Item]]:
    """Each run's frames in order. One that diverges ends with a frame that says so."""
    ended = set()
    for snapshot in descend(target.sums, runs, method, frame_steps()):
        for row, run in enumerate(runs):
            if run not in ended:
                yield run, _frame(target, snapshot, row, run.width)
            if snapshot.stopped_at[row]:
                ended.add(run)


def frame_steps() -> list[int]:
    return sorted({0, *np.geomspace(1, STEPS, FRAMES).round().astype(int).tolist()})


def _polyline(kind: str, fit: CurveFit, target: TargetCurve) -> Item:
    x, y = fit.polyline.x.tolist(), fit.polyline.y.tolist()
    return {"kind": kind, "width": fit.pieces, "x": x, "y": y, "error": fit.sse / len(target.x)}


def _frame(target: TargetCurve, snapshot: Snapshot, row: int, width: int) -> Item:
    """The weights stay in training's units, where six decimals are enough for any data."""
    weights = without_padding(snapshot.weights[row], width)
    dead = dead_units(weights)
    return {
        "step": int(snapshot.stopped_at[row]) or snapshot.step,
        "weights": weights.round(6).tolist(),
        "error": float(snapshot.loss[row]) * target.spread**2,
        "dead": dead.tolist(),
        "failure": _failure(snapshot, row, len(dead) == width),
    }


def _failure(snapshot: Snapshot, row: int, all_dead: bool) -> str | None:
    """A run is judged by how it ends, since one that is far off may still come back."""
    if snapshot.stopped_at[row]:
        return "diverged"
    if snapshot.step < STEPS:
        return None
    return "dead" if all_dead else "overshot" if snapshot.loss[row] > OVERSHOT else None
