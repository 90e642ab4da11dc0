"""The profiler: each output of a model against each input, through a point that the user moves.

A point has one number per slider: the input's value, or for text the place of its level.
A classifier's outputs are its probabilities; of two classes, only the second's.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np

from relufit.columns.columns import knows_ranges
from relufit.columns.frames import is_gap
from relufit.deploy.domain import box_entries, read_domain
from relufit.explorer.curve_fits import Item
from relufit.explorer.user_table import Axis
from relufit.network import algebra
from relufit.network.network import Network

COVERAGE = 0.9
MAX_SLIDERS = 40  # the other inputs, which matter least, stay at their medians
MAX_ROWS = 6  # of charts; more outputs are the points of one curve
STOPS = 200  # of a slider, at most
CURVE_POINTS = 50
BEYOND = 0.1  # how far a slider reaches past the data, as a share of their range
RANKS_APART = 0.6  # inputs that move together in the data seldom differ by this much in rank
SEARCH_SECONDS = 4.0


class Profiler:
    """`box` and `constraints` are as for `optimize`. The box also sets the sliders' ranges."""

    def __init__(
        self,
        network: Network,
        name: str,
        box: Mapping[str, Any] | None = None,
        constraints: Sequence[str] = (),
    ) -> None:
        # Calendar inputs get sliders of their own: a date's few stops would skip their cycles.
        self.calendar = {c.name: c.date for c in network.columns.each if c.date}
        network = replace(network, columns=network.columns.untied)
        self.network, self.name, self.constraints = network, name, constraints
        columns, shares = network.columns, network.facts.importance
        self.box = box_entries(box, columns.names)
        given = read_domain(columns, self.box)
        self.start = given.snap(np.array([column.fill for column in columns.each]))
        free = np.flatnonzero(given.high > given.low).tolist()
        free.sort(key=lambda j: -shares.get(columns.names[j], 0))
        if not free:
            raise ValueError("No input of this model can move. Give one a range.")
        self.sliders = sorted(free[:MAX_SLIDERS])
        self.domain = read_domain(columns, [self._wider(j) for j in range(len(self.box))])
        every = np.ones(len(self.start))
        self.stops, self.grid = (
            self.domain.from_shares(np.outer(np.linspace(0, 1, count + 1), every)).T
            for count in (STOPS, CURVE_POINTS)
        )
        classes = network.classes[-network.n_outputs :]
        self.outputs = [f"P({label})" for label in classes] or network.output_labels
        self.is_curve = network.n_outputs > MAX_ROWS

    def describe(self) -> dict[str, Any]:
        """What the page starts from."""
        start = self.domain.rows(self.start[None])[0]
        others = np.setdiff1d(range(len(start)), self.sliders)
        return {
            "name": self.name,
            "inputs": [self._describe_input(j) for j in self.sliders],
            "fixed": [
                {"axis": self._axis(j), "value": None if is_gap(start[j]) else start[j]}
                for j in others
            ],
            "outputs": self.outputs,
            "areClasses": bool(self.network.classes),
            "isCurve": self.is_curve,
            "coverage": COVERAGE if self.network.calibration else None,
        }

    def profile(self, question: Mapping[str, Any]) -> Iterator[Item]:
        """The prediction at a point, and along each slider from there, all in one batch."""
        point = self._read_point(question)
        along = [] if self.is_curve else self.sliders
        places = [self._places(j, point[j]) for j in along]
        ends = np.cumsum([1, *map(len, places)])
        parts = [slice(*pair) for pair in pairwise(ends)]
        points = np.tile(point, (ends[-1], 1))
        for j, own, part in zip(along, places, parts, strict=True):
            points[part, j] = own
        rows = self.domain.rows(points)
        found = {"y": self._predict(rows)}
        if self.network.calibration:
            found["low"], found["high"] = self.network.predict_interval(rows, COVERAGE)
        found = {key: values.reshape(len(rows), -1).T for key, values in found.items()}
        departures = list(self._departures(points, found["y"].T))
        outside = np.any([np.zeros(len(rows)), *(where for _, _, where in departures)], axis=0)
        yield {
            "point": point[self.sliders].tolist(),
            "here": {key: values[:, 0].tolist() for key, values in found.items()},
            "departures": [{"kind": k, "names": names} for k, names, at in departures if at[0]],
            "curves": [
                {"x": own.tolist(), "outside": outside[part].tolist()}
                | {key: values[:, part].tolist() for key, values in found.items()}
                for own, part in zip(places, parts, strict=True)
            ],
        }

    def optimum(self, question: Mapping[str, Any]) -> Iterator[Item]:
        """The best point within the box, with the `held` sliders left where they are."""
        from relufit.deploy.optimization import optimize  # the solver is slow to import

        point, held, k = self._read_point(question), question.get("held"), question.get("output")
        if not (isinstance(held, list) and isinstance(k, int) and 0 <= k < len(self.outputs)):
            raise ValueError("held must list sliders, and output must be the place of one.")
        moving = {j for place, j in enumerate(self.sliders) if place not in held}
        row = self.domain.rows(point[None])[0]
        has_rivals = len(self.network.classes) > 2
        best = optimize(
            _lead(self.network, k) if has_rivals else self.network,
            self.box,
            str(question.get("sense")),
            output=0 if has_rivals else k,
            fixed={j: value for j, value in enumerate(row) if j not in moving},
            constraints=self.constraints,
            time_limit=SEARCH_SECONDS,
        )
        for j in moving:
            point[j] = levels.index(best.x[j]) if (levels := self._levels(j)) else best.x[j]
        yield {"point": point[self.sliders].tolist(), "proved": best.proved and not has_rivals}

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        if self.network.classes:
            return self.network.predict_proba(rows)[:, -len(self.outputs) :]
        return self.network.predict(rows)

    def _read_point(self, question: Mapping[str, Any]) -> np.ndarray:
        values, point = question.get("point"), self.start.copy()
        if not (
            isinstance(values, list)
            and len(values) == len(self.sliders)
            and all(isinstance(value, int | float) and abs(value) < 1e300 for value in values)
        ):
            raise ValueError(f"point must be a list of {len(self.sliders)} numbers.")
        point[self.sliders] = values
        return self.domain.snap(point)

    def _wider(self, j: int) -> Any:
        """A column's entry in the box, or else a little more than its data, of the same sign."""
        column = self.network.columns.each[j]
        closed = column.kind == "text" or column.binary or column.name in self.calendar
        if self.box[j] is not None or closed:
            return self.box[j]
        low, high, room = column.low, column.high, BEYOND * (column.high - column.low)
        return max(low - room, 0) if low >= 0 else low - room, high + room

    def _places(self, j: int, present: float) -> np.ndarray:
        """Where a curve is evaluated: also at the present point and where the data end."""
        if levels := self._levels(j):
            return np.arange(len(levels), dtype=float)
        column = self.network.columns.each[j]
        ends = [] if self.domain.whole[j] else [column.low, column.high]
        return np.unique(np.clip([*self.grid[j], *ends, present], *self.grid[j][[0, -1]]))

    def _departures(
        self, points: np.ndarray, y: np.ndarray
    ) -> Iterator[tuple[str, list[str], np.ndarray]]:
        """Each way to leave the data: its kind, its columns, and which points take it.

        A model holds no rows. It knows the ranges of its columns and of its predictions, and which
        columns move together.
        """
        columns, facts = self.network.columns, self.network.facts
        for column, values in zip(columns.each, points.T, strict=True):
            if column.kind != "text" and knows_ranges(columns):
                yield "beyond", [column.name], (values < column.low) | (values > column.high)
        for group in facts.correlated:
            ranks = []
            for name, sign in group.items():
                j = columns.names.index(name)
                quantiles = np.array(facts.quantiles[j], float)
                below = quantiles[~np.isnan(quantiles)] - points[:, j, None]
                ranks.append(sign * np.sign(below).mean(axis=1) / 2)
            yield "apart", list(group), np.ptp(ranks, axis=0) > RANKS_APART
        if (calibration := self.network.calibration) and not self.is_curve:
            low, high = calibration.levels[[0, -1]]  # the 1% and 99% quantiles
            unusual = np.maximum(low - y, y - high) > BEYOND * (high - low)
            for name, where in zip(self.outputs, unusual.T, strict=True):
                yield "unusual", [name], where

    def _levels(self, j: int) -> list[str]:
        levels = self.network.columns.each[j].levels
        return [levels[int(cell)] for cell in self.domain.choices.get(j, ())]

    def _axis(self, j: int) -> dict[str, Any]:
        column = self.network.columns.each[j]
        name = column.name + " (trend)" * (column.name in self.calendar.values())
        return asdict(Axis.of(name, column.kind == "date", column.unit))

    def _describe_input(self, j: int) -> dict[str, Any]:
        stops = np.unique(self.stops[j])
        if not self.domain.whole[j]:  # round each to the last digit that tells it from the next
            unit = 10 ** np.floor(np.log10(np.gradient(stops)))
            stops[1:-1] = [float(f"{at:.14g}") for at in (np.round(stops / unit) * unit)[1:-1]]
        return self._axis(j) | {
            "levels": self._levels(j),
            "stops": np.unique(stops).tolist(),
            "start": float(self.start[j]),
            "log": bool(self.domain.log[j]),
            "whole": bool(self.domain.whole[j]),
        }


def _lead(classifier: Network, k: int) -> Network:
    """A class's log-odds over its strongest rival. Unlike its probability, that is a network."""
    unit = np.eye(classifier.n_outputs)
    leads = (algebra.affine(unit[k] - rival) for rival in np.delete(unit, k, axis=0))
    return algebra.compose(algebra.minimum(*leads), classifier)
