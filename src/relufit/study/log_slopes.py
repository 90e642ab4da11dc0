"""Straight lines through errors on logarithmic axes."""

import numpy as np
import pandas as pd
from scipy import stats


def log_slope(x: pd.Series, y: pd.Series) -> tuple[float, float]:
    """The least-squares slope of log y on log x, and the half-width of its 95% interval.

    Either is NaN when there are too few points for it.
    """
    if x.nunique() < 2:
        return np.nan, np.nan
    line = stats.linregress(np.log(x), np.log(y))
    return float(line.slope), float(stats.t.ppf(0.975, len(x) - 2) * line.stderr)


def geometric_means(runs: pd.DataFrame, by: str) -> pd.Series:
    return runs.groupby(by)["error"].agg(stats.gmean)
