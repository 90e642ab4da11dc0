"""pwlf and piecewise-regression on a folder of curves (CSV files with the columns x and y).

    python -m benchmarks.curves_peers FOLDER

pwlf needs minutes at the top end, so every answer is kept in a CSV and a stopped run resumes.
`benchmarks.curves` compares relufit with these answers.
"""

import signal
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import piecewise_regression
import pwlf
from threadpoolctl import threadpool_limits

from benchmarks.curves_folder import folder_argument, read_curves

RESULTS = Path(__file__).parent / "results" / "curves_peers.csv"
PIECES = range(2, 13)
RESTART_SECONDS = 4  # after which piecewise-regression's best restart so far is its answer


class OutOfTime(BaseException):
    """Not an Exception, so that the peer cannot swallow it."""


def _out_of_time(*_: object) -> None:
    raise OutOfTime


def pwlf_kinks(x: np.ndarray, y: np.ndarray, pieces: int) -> np.ndarray:
    return pwlf.PiecewiseLinFit(x, y, seed=0).fit(pieces)[1:-1]


def piecewise_regression_kinks(x: np.ndarray, y: np.ndarray, pieces: int) -> np.ndarray | None:
    """None when no restart converges."""
    np.random.seed(0)
    fit = object.__new__(piecewise_regression.Fit)  # it fits in __init__, which we may interrupt
    signal.signal(signal.SIGPROF, _out_of_time)
    signal.setitimer(signal.ITIMER_PROF, RESTART_SECONDS)
    try:
        fit.__init__(x, y, n_breakpoints=pieces - 1)
    except (OutOfTime, np.linalg.LinAlgError):
        pass
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if fit.best_muggeo is None:
        return None
    return np.sort(fit.best_muggeo.best_fit.next_breakpoints)


PEERS = {"pwlf": pwlf_kinks, "piecewise-regression": piecewise_regression_kinks}


def sse_at(x: np.ndarray, y: np.ndarray, kinks: np.ndarray) -> float:
    """The least SSE of a continuous polyline with these kinks, so that all are judged alike."""
    knots = np.unique(np.r_[x.min(), kinks, x.max()])
    hats = np.column_stack([np.interp(x, knots, unit) for unit in np.eye(len(knots))])
    residuals = y - hats @ np.linalg.lstsq(hats, y)[0]
    return float(residuals @ residuals)


def peer_answers(curves: dict[str, np.ndarray]) -> pd.DataFrame:
    """The kept answers, after computing those that are missing."""
    kept = pd.read_csv(RESULTS, dtype={"kinks": str}).to_dict("records") if RESULTS.exists() else []
    done = {(row["peer"], row["curve"], row["pieces"]) for row in kept}
    wanted = [(peer, name, pieces) for pieces in PIECES for name in curves for peer in PEERS]
    for peer, name, pieces in wanted:
        if (peer, name, pieces) in done:
            continue
        x, y = curves[name]
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            kinks = PEERS[peer](x, y, pieces)
            seconds = time.process_time() - start
        row = {"peer": peer, "curve": name, "pieces": pieces, "seconds": round(seconds, 3)}
        if kinks is not None:
            row |= {"sse": sse_at(x, y, kinks), "kinks": " ".join(f"{k:.10g}" for k in kinks)}
        kept.append(row)
        print(*row.values(), flush=True)
        pd.DataFrame(kept).to_csv(RESULTS, index=False)
    return pd.DataFrame(kept)


if __name__ == "__main__":
    peer_answers(read_curves(folder_argument(__doc__)))
