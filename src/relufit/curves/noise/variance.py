"""How the noise's variance changes with x, or with the level of the curve.

The logarithm of the variance is linear in a few features, and is fitted to the squared residuals by
Fisher scoring, as a gamma regression. Several sets of features compete with a constant. Heavy tails
make squares vary more than Gaussian ones do, so each gain is discounted to match. Correlation would
too, so what a residual shares with the one before is first taken off.
"""

import numpy as np

MOST_POINTS = 4000  # that are looked at
FIRST_TERM, FURTHER_TERM = 6.0, 3.0  # the deviance that a term must gain
WIDEST = 14.0  # how far the log variance may lie below its largest value
NEGLIGIBLE = 0.2  # a standard deviation of the log variance


def variance_function(
    x: np.ndarray, level: np.ndarray, noise: np.ndarray, steady: bool = False
) -> tuple[np.ndarray, str, int] | None:
    """Each point's relative variance, what it depends on, and its number of terms. None if even.

    If `steady`, it may only rise or fall with x.
    """
    alike = noise[1:] @ noise[:-1] / (noise @ noise + 1e-300)
    alike *= abs(alike) > 0.25 and np.mean(x[1:] > x[:-1]) > 0.5  # repeats have no order
    squares = (noise - alike * np.append(noise[1], noise[:-1])) ** 2
    seen = np.s_[:: len(x) // MOST_POINTS + 1]
    some_x, some_levels, squares = x[seen], np.abs(level[seen]), squares[seen] / squares.mean()
    n = len(squares)
    ranks = (some_x.searchsorted(some_x) + some_x.searchsorted(some_x, "right")) / (2 * n)
    offsets = some_levels.max() * np.array([1e-3, 0.1]) + np.finfo(float).tiny
    forms = [np.log(some_levels + offset)[None] for offset in offsets]
    forms += [each[None] for each in (ranks, np.log(ranks), np.log(1 - ranks), some_x - x[0])]
    forms.append(np.array([ranks, ranks**2]))
    forms += [abs(ranks - np.arange(k)[:, None] / k) for k in (4, 8) if n >= 15 * k]
    terms = np.array([len(form) for form in forms])
    features = np.zeros((len(forms), terms.max(), n))
    for own, form in zip(features, forms, strict=True):
        own[: len(form)] = form
    features -= features.mean(axis=2, keepdims=True)
    features /= np.abs(features).max(axis=2, keepdims=True) + np.finfo(float).tiny
    inverse = np.linalg.inv(features @ features.mT + 1e-9 * np.eye(terms.max()))

    def projected(values: np.ndarray) -> np.ndarray:
        return ((inverse @ (features @ values[..., None])).mT @ features)[:, 0]

    logs = projected(np.log(squares + 1e-3 * np.median(squares) + 1e-12))
    for turn in range(7):
        ratios = squares * np.exp(-logs)
        scales = ratios.mean(axis=1, keepdims=True) + 1e-300
        ratios /= scales
        if turn < 6:
            logs += projected(ratios).clip(-1, 1) * 0.8
    gains = n * (np.log(squares.mean() + 1e-300) - np.log(scales[:, 0]) - logs.mean(axis=1))
    gains /= np.maximum(ratios.var(axis=1) / 2, 1)
    gains -= FIRST_TERM + FURTHER_TERM * (terms - 1)
    if steady:
        gains[:2] = gains[terms > 1] = -np.inf
    best = int((gains + (np.arange(len(forms)) < 2)).argmax())  # the level, where both explain it
    if not gains[best] > 0 or logs[best].std() < NEGLIGIBLE:
        return None
    along, some = (np.abs(level), some_levels) if best < 2 else (x, some_x)
    order = some.argsort()
    found = np.interp(along, some[order], logs[best, order] - logs[best].max())
    return np.exp(np.maximum(found, -WIDEST)), "the level" if best < 2 else "x", int(terms[best])
