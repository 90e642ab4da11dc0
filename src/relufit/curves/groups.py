"""One fit for each group of points, and a test of whether the groups share a kink.

Each group's profile says how far its fit worsens with the kink at another place. In normal scores,
the least sum of those over one common place is a likelihood ratio: a chi-square with one degree of
freedom fewer than there are groups.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from relufit._util.wording import counted
from relufit.columns import frames
from relufit.curves.fitting import fit_polyline
from relufit.curves.plots import plot_groups
from relufit.curves.result import CurveFit
from relufit.curves.summary import aligned, estimate_rows, p_text, position_text, row_text


@dataclass(frozen=True)
class SharedKink:
    """The best common `place` of kink number `index` in this many `groups`, and its p-value."""

    index: int
    place: float
    p_value: float
    groups: int


@dataclass(frozen=True, eq=False)
class GroupFits:
    """`fits` by group, and for each group that could not be fitted, why it was `refused`."""

    fits: dict[Any, CurveFit]
    refused: dict[Any, str]

    @cached_property
    def shared_kinks(self) -> list[SharedKink]:
        """For each kink of the groups that have the commonest count of pieces above one."""
        counts = Counter(fit.pieces for fit in self.fits.values() if fit.pieces > 1)
        pieces = counts.most_common(1)[0][0] if counts else 1
        alike = [fit for fit in self.fits.values() if fit.pieces == pieces]
        return [test for index in range(pieces - 1) if (test := _shared_kink(alike, index))]

    def table(self, coverage: float = 0.95) -> Any:
        """A frame with one row for each group and estimate. Dates count seconds, slopes days."""
        import pandas as pd  # slow to import

        rows = [
            (group, name, *vars(found).values())
            for group, fit in self.fits.items()
            for name, found, _, _ in estimate_rows(fit.estimates(coverage))
        ]
        return pd.DataFrame(rows, columns=["group", "term", "estimate", "std error", "low", "high"])

    def summary(self, coverage: float = 0.95) -> str:
        percent, notes = f"{100 * coverage:g}%", []
        rows = [["", "estimate", "std error", f"{percent} from", f"{percent} to"]]
        names = {group: frames.level_text(group) for group in [*self.fits, *self.refused]}
        width = max(map(len, names.values()))
        for group, fit in self.fits.items():
            for name, found, size, dates in estimate_rows(fit.estimates(coverage)):
                rows.append(row_text(f"{names[group]:{width}}  {name}", found, size, dates))
            if not fit.uncertainty.noise.is_plain:
                notes.append(f"Noise in {names[group]}: {fit.uncertainty.noise}.")
        notes += [f"No fit for {names[group]}: {why}" for group, why in self.refused.items()]
        line = next(iter(self.fits.values())).polyline
        notes += [
            f"Test of whether {counted(test.groups, 'group')} share kink {test.index + 1}, at best "
            f"at {position_text(test.place, np.ptp(line.x) / 100, line.dates)}: "
            f"{p_text(test.p_value)}"
            for test in self.shared_kinks
        ] or ["No two groups have free kinks to compare."]
        return "\n".join([aligned(rows), "", *notes])

    def plot(self, ax: Any = None, coverage: float = 0.95) -> Any:
        """Draw all groups in one figure, as `CurveFit.plot` draws one."""
        fits = self.fits.items()
        return plot_groups(
            ax, {frames.level_text(k): fit.picture(coverage, False) for k, fit in fits}
        )


def fit_groups(x: Any, y: Any, by: Any, pieces: int | None = None, **options: Any) -> GroupFits:
    """`fit_polyline` for each distinct value of `by`, with the same options.

    x, y, `by` and any weights have the shape (points,), and covariates (points, columns).

    >>> from relufit.curves import fit_groups
    >>> x = [0, 1, 2, 3, 4] * 2
    >>> groups = fit_groups(x, [0, 1, 2, 2, 2, 0, 3, 3, 3, 3], by=["a"] * 5 + ["b"] * 5, pieces=2)
    >>> {name: fit.polyline.kinks.round(6) for name, fit in groups.fits.items()}
    {'a': array([2.]), 'b': array([1.])}
    """
    import pandas as pd  # slow to import

    codes, names = pd.factorize(np.asarray(by, object), sort=True)
    if not len(codes) or codes.min() < 0:
        raise ValueError("by must name a group for every point, with no gaps.")
    columns = {"x": x, "y": y, **{k: options.pop(k, None) for k in ("weights", "covariates")}}
    for name, values in columns.items():
        if values is not None:
            is_table = isinstance(values, dict) or np.ndim(values) == 2
            named = pd.Series(values, name=getattr(values, "name", None)) if not is_table else None
            columns[name] = pd.DataFrame(values) if is_table else named
            if len(columns[name]) != len(codes):
                raise ValueError(f"by has {len(codes)} values and {name} has {len(columns[name])}.")
    fits, refused = {}, {}
    order = np.argsort(codes, kind="stable")
    for group, rows in zip(names, np.split(order, np.bincount(codes).cumsum()[:-1]), strict=True):
        own = {name: values.take(rows) for name, values in columns.items() if values is not None}
        try:
            fits[group] = fit_polyline(pieces=pieces, **own, **options)
        except ValueError as error:
            refused[group] = str(error)
    if not fits:
        raise ValueError(f"No group can be fitted. For {names[0]!r}: {refused[names[0]]}")
    return GroupFits(fits, refused)


def _shared_kink(fits: list[CurveFit], index: int) -> SharedKink | None:
    found = [
        (profile, fit.uncertainty.noise.freedom)
        for fit in fits
        for profile in fit.uncertainty.profiles
        if profile.kink == fit.fitted.curve.long_pieces[index + 1] - 1
    ]
    if len(found) < 2:
        return None
    bests = [profile.places[profile.growth.argmin()] for profile, _ in found]
    places, total = (
        np.union1d(
            np.linspace(min(bests), max(bests), 200), np.quantile(bests, np.linspace(0, 1, 200))
        ),
        0.0,
    )
    for profile, freedom in found:
        distance = np.interp(places, profile.places, np.sqrt(profile.growth.clip(0)))
        total = total + ndtri(stdtr(freedom, -distance).clip(1e-300)) ** 2
    place = fits[0].polyline.from_axis(places[np.argmin(total)], "x")
    return SharedKink(index, float(place), float(chdtrc(len(found) - 1, np.min(total))), len(found))
