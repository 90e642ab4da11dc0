"""Several Gaussian processes, averaged by how likely each one makes the rows.

Every kernel is fitted to y and, if y has one sign, to a power of it. The likeliest radial kernel
and the likeliest product kernel are then refined: with a polyline on each input, with a shear, and
with both. A process's share is proportional to exp(-nll / temperature).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from relufit.kriging.kernels import gaussian, matern32, matern52
from relufit.kriging.likelihood import Form, Likelihood, Settings
from relufit.kriging.process import Process
from relufit.kriging.space import Space

LEAST_SHARE = 1e-2
MOST_REFITTED = 2
MOST_SHEARED = 12


@dataclass(frozen=True)
class Search:
    """The kernels to try, whether the likeliest are refined, and the optimiser's steps."""

    forms: tuple[Form, ...]
    refined: bool
    steps: int
    powers: bool = True
    # A Gaussian kernel on few rows has rival optima, such as one that takes a ripple for noise.
    # So up to `restart_rows`, it also starts at these (changes of log scale, log nuggets).
    restarts: tuple[tuple[float, float], ...] = ((0, -14), (1, -10))
    restart_rows: int = 100
    occam: float = 0.5  # the share of Laplace's penalty that a form pays
    power_charge: float = 1.5
    shear_charge: float = 0.9  # per entry, since the optimiser's Hessian misses most of so many
    temperature: float = 2.0


THOROUGH = Search(
    (Form(gaussian), Form(matern52), Form(gaussian, product=True), Form(matern32, product=True)),
    refined=True,
    steps=100,
)
QUICK = Search(
    (Form(matern52), Form(matern52, product=True)), refined=False, steps=40, occam=0, power_charge=0
)


@dataclass(frozen=True, eq=False)
class Teacher:
    """`processes` come likeliest first, and `shares` sum to 1."""

    processes: tuple[Process, ...]
    shares: np.ndarray

    def _counted(self) -> list[tuple[float, Process]]:
        return [pair for pair in zip(self.shares, self.processes, strict=True) if pair[0]]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(rows,) from X (rows, columns)."""
        return np.sum([share * p.predict(X) for share, p in self._counted()], axis=0)

    def posterior(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the function's standard deviation, (rows,) each, in y's units.

        The deviation leaves the noise out, and includes the processes' disagreement.
        """
        shares, means, variances = self.shares[self.shares > 0], [], []
        for _, process in self._counted():
            t, sd = process.latent(X)
            means.append(process.expected(t))
            variances.append((process.from_latent(t + sd) - process.from_latent(t - sd)) ** 2 / 4)
        mean = shares @ means
        return mean, np.sqrt(shares @ (variances + (means - mean) ** 2))

    def leave_one_out(self) -> np.ndarray:
        """(rows,) each row's prediction from the others.

        It is far too optimistic on a small sample, unless the settings were `refitted` without it.
        """
        return np.sum([share * p.leave_one_out() for share, p in self._counted()], axis=0)

    def refitted(self, rows: np.ndarray, steps: int) -> "Teacher":
        """The likeliest processes, with settings that go on to suit only these of their rows."""
        processes = tuple(p.refitted(rows, steps) for _, p in self._counted()[:MOST_REFITTED])
        shares = self.shares[: len(processes)]
        return Teacher(processes, shares / shares.sum())

    def given(self, rows: np.ndarray) -> "Teacher":
        """Conditioned on only these of its rows."""
        each = (
            replace(p, X=p.X[rows], y=p.y[rows], weights=p.weights[rows]) for p in self.processes
        )
        return replace(self, processes=tuple(each))

    def conditioned(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> "Teacher":
        """With these rows as well, and the same settings. Processes without a share go."""
        processes = tuple(process.conditioned(X, y, weights) for _, process in self._counted())
        return Teacher(processes, self.shares[self.shares > 0])


def fit_teacher(
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    levels: Sequence[int] | None = None,
    box: ArrayLike | None = None,
    search: Search = THOROUGH,
    start: Teacher | None = None,
    most: int | None = None,
) -> Teacher:
    """Kriging of y (rows,) on X (rows, columns), in which NaN is a gap.

    A positive weight (rows,) divides its row's noise variance. `levels` gives each column's count
    of levels, or 0 for a number; a text column holds codes from 0. `box` (columns, 2) is the range
    of each number, by default that of X. A teacher of similar rows as `start` makes the fit quick.
    So does `most`: only so many of the first rows then choose the settings.

    >>> x = np.linspace(0, 3, 12)[:, None]
    >>> mean, sd = fit_teacher(x, np.sin(x[:, 0])).posterior(np.array([[1.0]]))
    >>> bool(abs(mean[0] - np.sin(1)) < 1e-4 and sd[0] < 1e-4)
    True
    """
    X, y = np.asarray(X, float), np.asarray(y, float)
    w = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    if len(y) < 2 or not np.isfinite(y).all() or not (w > 0).all():
        raise ValueError("Kriging needs at least two rows, finite targets and positive weights.")
    counts = np.zeros(X.shape[1], int) if levels is None else np.asarray(levels)
    space = Space.of(X, counts, None if box is None else np.asarray(box, float))
    features = space.features(X[:most])
    known = {
        p.form: p.settings
        for p in (start.processes if start else ())
        if np.array_equal(p.space.owners, space.owners)
    }

    def fitted(form: Form, first: Settings) -> Process:
        centre, unit = y.mean(), y.std() or 1.0
        if form.powered:  # over the geometric mean, every power has a Jacobian of 1
            centre, unit = 0.0, np.sign(y[0]) * np.exp(np.log(abs(y[:most])).mean())
        likelihood = Likelihood(space, form, features, (y[:most] - centre) / unit, w[:most])
        nll, settings = likelihood.maximised(known.get(form, first), search.steps, search.occam)
        nll += (len(y[:most]) - 1) * np.log(abs(unit))
        nll += search.power_charge * form.powered
        nll += search.shear_charge * form.sheared * len(space.numbers) * (len(space.numbers) - 1)
        return Process(space, form, settings, centre, unit, nll, X, y, w)

    forms = list(search.forms)
    if not (y.min() > 0 or y.max() < 0):
        forms = [replace(form, powered=False) for form in forms]
    elif search.powers:
        forms += [replace(form, powered=True) for form in forms]
    found = []
    for form in forms:
        starts = [first := Settings.first(space, form)]
        if form.profile is gaussian and len(y[:most]) <= search.restart_rows and form not in known:
            starts += [
                first._replace(
                    scales=first.scales + shift, nuggets=np.full_like(first.nuggets, log)
                )
                for shift, log in search.restarts
            ]
        found.append(min((fitted(form, start) for start in starts), key=lambda p: p.nll))
    for product in (False, True) if search.refined else ():
        if not (kind := [p for p in found if p.form.product == product]):
            continue
        plain = min(kind, key=lambda p: p.nll)
        found.append(warped := fitted(replace(plain.form, warped=True), plain.settings))
        if 1 < len(space.numbers) <= MOST_SHEARED:
            found.append(sheared := fitted(replace(plain.form, sheared=True), plain.settings))
            if sheared.nll < plain.nll:
                better = min(warped, sheared, key=lambda p: p.nll)
                found.append(fitted(replace(sheared.form, warped=True), better.settings))
    found.sort(key=lambda p: p.nll)
    shares = np.exp([(found[0].nll - p.nll) / search.temperature for p in found])
    shares[shares < LEAST_SHARE] = 0
    return Teacher(tuple(found), shares / shares.sum())
