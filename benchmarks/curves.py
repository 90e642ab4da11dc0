"""fit_polyline beside pwlf and piecewise-regression, and how its time and error scale.

    python -m benchmarks.curves FOLDER

The peers' answers come from `benchmarks.curves_peers`, which keeps them. pwlf is timed once more
here, to show how its kept times carry over to this machine.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.curves_folder import folder_argument, read_curves
from benchmarks.curves_peers import RESULTS, peer_answers, pwlf_kinks
from relufit.curves import fit_each_count, fit_groups, fit_polyline


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def beside_peers(curves: dict[str, np.ndarray]) -> None:
    peers = peer_answers(curves).pivot(index=["curve", "pieces"], columns="peer").loc[list(curves)]
    fits = [partial(fit_polyline, *curves[name], int(pieces)) for name, pieces in peers.index]
    ours = pd.DataFrame(
        {"sse": [fit().sse for fit in fits], "seconds": [round(seconds(fit), 4) for fit in fits]},
        index=peers.index,
    )
    ours["sse_over_better_peer"] = ratios = ours.sse / peers.sse.min(axis=1).astype(float)
    ours["times_faster_than_pwlf"] = (peers.seconds.pwlf / ours.seconds).astype(float).round(1)
    ours.to_csv(RESULTS.with_name("curves.csv"))
    print(
        f"SSE over the better peer's in {len(ours)} fits: at most 1 + {ratios.max() - 1:.1e}, "
        f"at least {ratios.min():.3f}, lower by over 0.1% in {(ratios < 0.999).sum()}"
    )
    print("No answer:", peers.sse.isna().sum().to_dict())
    columns = {"relufit, s": ours.seconds, "pwlf, s": peers.seconds.pwlf.astype(float)}
    table = pd.DataFrame(columns | {"ratio": ours.times_faster_than_pwlf})
    print(table.groupby("pieces").agg(gmean).round(3))
    print(f"At 8 pieces and more: {gmean(table.query('pieces >= 8').ratio):.0f}x faster than pwlf")
    name = next(iter(curves))
    again = seconds(partial(pwlf_kinks, *curves[name], 8), repeats=1)
    print(f"pwlf on {name}, 8 pieces: {again:.1f} s now, {peers.seconds.pwlf[name, 8]:.1f} s kept")


def chirp(n: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.random(n)
    return x, np.sin(12 * x * x) + 0.05 * rng.normal(size=n)


def scaling() -> None:
    x, y = chirp(3_000_000)
    fit, sort = seconds(partial(fit_polyline, x, y, 15)), seconds(partial(np.argsort, x))
    print(f"3 million unsorted points, 15 pieces: {fit:.3f} s, {fit / sort:.2f}x np.argsort")
    for n in (300_000, 1_000_000, 3_000_000):
        tracemalloc.start()
        fit_polyline(x[:n], y[:n], 15)
        print(f"Peak memory at {n:,} points: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
    few, many = (seconds(partial(fit_polyline, *chirp(100_000), k)) for k in (10, 200))
    print(f"100,000 points: 10 pieces {few:.3f} s, 200 pieces {many:.3f} s, {many / few:.1f}x")
    x, y = chirp(1000)
    print(f"1,000 points, counts 1 to 65: {seconds(lambda: [*fit_each_count(x, y, 65)], 1):.2f} s")


def small_curves() -> None:
    x, y = chirp(200)
    times = {k: round(1e3 * seconds(partial(fit_polyline, x, y, k), 15), 1) for k in range(2, 9)}
    print(f"200 points, ms by pieces: {times}")
    peer = 1e3 * seconds(partial(pwlf_kinks, x, y, 8), repeats=1)
    print(f"pwlf at 8 pieces: {peer:.0f} ms, {peer / times[8]:.0f} times as long")
    rng = np.random.default_rng(0)
    for n in (50, 200):
        x, by = 10 * rng.random(1000 * n), np.arange(1000).repeat(n)
        y = np.minimum(x, 4) + 0.2 * rng.normal(size=len(x))
        for pieces in (2, None):
            start = time.process_time()
            fit_groups(x, y, by, pieces).summary()
            print(f"1,000 groups of {n}, pieces={pieces}: {time.process_time() - start:.1f} s")


def convergence() -> None:
    x = np.linspace(0, 1, 4000)
    y, last = np.sin(12 * x * x), np.nan
    for pieces in (10, 20, 40, 80, 160):
        free = fit_polyline(x, y, pieces).sse / len(x)
        even = fit_polyline(x, y, knots=np.linspace(0, 1, pieces + 1)).sse / len(x)
        print(
            f"sin(12 x^2), {pieces} pieces: MSE {free:.3g}, {even / free:.2f}x below even knots, "
            f"{last / free:.1f}x below half as many"
        )
        last = free


if __name__ == "__main__":
    with threadpool_limits(1):
        beside_peers(read_curves(folder_argument(__doc__)))
        small_curves()
        scaling()
        convergence()
