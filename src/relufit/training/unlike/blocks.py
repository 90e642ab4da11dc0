"""Which rows to hold out together, so that they are unlike the rest.

Those are the latest rows if there is a date column, whole subjects if there are any, and otherwise
the rows at the ends of the strongest inputs.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from relufit.network.facts import UnlikeKind
from relufit.training.data.encoding import unit_values
from relufit.training.data.folds import by_groups
from relufit.training.recipes.sample import Sample
from relufit.training.unlike.subjects import SubjectSearch

HORIZON = 0.4


@dataclass(frozen=True, eq=False)
class Block:
    """Rows to train on and rows to predict, which differ from them in `columns`."""

    kind: UnlikeKind
    columns: list[int]
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Blocking:
    # Time is cut after these shares of the rows. What follows is predicted up to a `horizon`,
    # which is a share of the time that was seen.
    cuts: tuple[float, ...] = (0.62, 0.74, 0.86)
    horizon: float = HORIZON
    subject_folds: int = 4
    judged_subjects: int = 60
    subjects: SubjectSearch = field(default_factory=SubjectSearch)
    # A share `tail` of the rows goes from each end of the strongest few columns, `most` in all.
    strongest: int = 3
    tail: float = 0.04
    most: float = 0.35
    least_rows: int = 10

    def blocks(self, sample: Sample, importance: np.ndarray, grouped: bool) -> list[Block]:
        """Nothing is asked twice: `grouped` or ordered folds hold out such rows already."""
        each = sample.encoding.columns.each
        ranked = sorted(sample.encoding.useful, key=(-importance).__getitem__)
        blocks, dates = [], [j for j in ranked if each[j].kind == "date"]
        if not sample.folds.ordered:
            blocks += self._later(sample, dates[0]) if dates else []
            blocks += [] if grouped else self._subjects(sample, importance, dates)
        axes = sample.encoding.axes
        numbers = [j for j in ranked if axes[j].places is not None and not axes[j].straight]
        # No hour or day of the year lies beyond the data.
        blocks = blocks or self._ends(sample, [j for j in numbers if not each[j].cycle])
        return [b for b in blocks if len(b.test) and len(b.train) >= self.least_rows]

    def _later(self, sample: Sample, column: int) -> list[Block]:
        time = unit_values(sample.encoding.axes[column], sample.rows.inputs[:, column])
        blocks, first = [], np.nanmin(time)
        for cut in np.unique(np.nanquantile(time, self.cuts, method="lower")):
            if (later := time > cut).any():
                end = max(cut + self.horizon * (cut - first), time[later].min())
                rows = np.flatnonzero(~later), np.flatnonzero(later & (time <= end))
                blocks.append(Block("later", [column], *rows))
        return blocks

    def _subjects(self, sample: Sample, importance: np.ndarray, dates: list[int]) -> list[Block]:
        found = self.subjects.find(sample, importance)
        if found is None or set(dates[:1]) & set(found[0]):  # a day is no subject
            return []
        columns, subjects = found
        folds = by_groups(subjects, self.subject_folds)
        share = min(self.judged_subjects / (subjects.max() + 1), 1)
        return [
            Block("subjects", columns, np.flatnonzero(folds != k), np.flatnonzero(folds == k))
            for k in range(math.ceil(share * self.subject_folds))
        ]

    def _ends(self, sample: Sample, numbers: list[int]) -> list[Block]:
        held, columns = np.zeros(len(sample.rows), bool), list[int]()
        for j in numbers:
            values = unit_values(sample.encoding.axes[j], sample.rows.inputs[:, j])
            if len(np.unique(values[~np.isnan(values)][:5000])) < 4:
                continue  # nothing is learned about a trend from the two levels that are left
            for signed in (values, -values):
                edge = np.nanquantile(signed, 1 - self.tail, method="lower")
                more = held | (signed > edge if edge < np.nanmax(signed) else signed == edge)
                if more.mean() <= self.most:
                    held, columns = more, sorted({*columns, j})
            if len(columns) == self.strongest:
                break
        return [Block("beyond", columns, np.flatnonzero(~held), np.flatnonzero(held))]
