"""`design`: runs that fill a box evenly.

They are a Latin hypercube of low centred discrepancy. Runs that break a constraint or repeat
another are replaced one by one, each by the allowed point x with the least

    sum over the other runs r of  prod over columns j of  1 / (|x_j - r_j| + spacing_j)^2.

That is the maximum projection criterion: it keeps runs apart in every subset of the columns.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from relufit._util.wording import counted
from relufit.columns.columns import Key
from relufit.deploy.region import Region, read_region
from relufit.experiments.boxes import as_frame, columns_in, rounded

MAX_CELLS = 10**6
MOST_ARRANGED = 500  # with more runs, arranging them costs much and gains little
POOL, POOL_PER_RUN = 3000, 20


def design(
    box: Any,
    count: int,
    *,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    seed: int = 0,
) -> pd.DataFrame:
    """`count` different runs, spread evenly over a box, as a frame (count, columns).

    The box, `fixed`, `integer` and `constraints` are as for `optimize`.

    >>> runs = design({"speed": (1400, 2900), "casing": ["volute", "diffuser"]}, 6)
    >>> sorted((runs.speed - 1400) // 250), runs.casing.value_counts().tolist()
    ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [3, 3])
    """
    region = read_region(columns_in(box), [], box, fixed, integer, constraints)
    domain, rng = region.domain, np.random.default_rng(seed)
    check_count(count, MAX_CELLS // len(domain.low))
    arranged = "random-cd" if 2 < count <= MOST_ARRANGED else None
    shares = qmc.LatinHypercube(len(domain.low), optimization=arranged, rng=rng).random(count)
    points = _distinct(rounded(region, domain.from_shares(shares)))
    points = points[region.allows(points)]
    more = spread_out(region, points, count - len(points), rng)
    return as_frame(domain, rng.permutation(np.vstack([points, more])))


def check_count(count: int, most: int) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= most:
        raise ValueError(f"The count must be a whole number from 1 to {most:,}; got {count!r}.")


def spread_out(
    region: Region, taken: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(count, columns) new points that keep away from those `taken` and from each other."""
    domain = region.domain
    if not count:
        return taken[:0]
    pool = rounded(region, region.uniform(POOL + POOL_PER_RUN * count, rng))
    pool = _distinct(np.vstack([taken := _distinct(taken), pool]))[len(taken) :]
    if len(pool) < count:
        room = len(pool) + int((domain.snap(taken) == taken).all(axis=1).sum())
        raise ValueError(
            f"The box holds only {counted(room, 'different run')}. Ask for fewer, or widen the box."
        )
    if count + len(taken) > 4 * MOST_ARRANGED:
        return pool[:count]
    pool = pool[: POOL + 2 * count]
    shares, texts = domain.shares(pool), list(domain.choices)
    spacing = np.maximum(domain.share_spacing, 0.1 / (count + len(taken)))

    def crowding(by: np.ndarray) -> np.ndarray:
        apart = np.nan_to_num(abs(shares - by), nan=1)
        apart[:, texts] = apart[:, texts] > 0
        return -2 * np.log(apart + spacing).sum(axis=1)

    total, chosen = np.full(len(pool), -np.inf), []
    for other in domain.shares(taken):
        total = np.logaddexp(total, crowding(other))
    for _ in range(count):
        chosen.append(best := total.argmin())
        total = np.logaddexp(total, crowding(shares[best]))
        total[best] = np.inf
    return pool[chosen]


def _distinct(points: np.ndarray) -> np.ndarray:
    return points[~pd.DataFrame(points).duplicated().to_numpy()]
