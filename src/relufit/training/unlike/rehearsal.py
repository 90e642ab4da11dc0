"""A rehearsal: the fit again in small, without a block of rows, which it then predicts.

The rows are encoded afresh, so that the block lies outside the data as a user's new rows would.
One member is weaker than the delivered bag. So what carries over is its *excess*: its squared error
on the block, less that on held-out rows of the usual kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from relufit.training.data.encoding import Encoding, Rows, encode_inputs, unit_values
from relufit.training.data.folds import NEVER_HELD
from relufit.training.recipes.base import Entry, Job, Recipe, Trained
from relufit.training.recipes.sample import Sample
from relufit.training.unlike.blocks import Block, Blocking

MOST_PREDICTED = 3000  # rows of a block


class Rehearsed(NamedTuple):
    """Raw predictions on rows of the block, and on held-out rows of the usual kind."""

    block: Block
    raw: np.ndarray
    usual_rows: np.ndarray
    usual_raw: np.ndarray


@dataclass(frozen=True)
class Rehearsal(Recipe):
    """Trains the `cast`, a blend of (recipe, columns, share per output), on one block."""

    block: Block
    cast: Sequence[tuple[Recipe, tuple[int, ...], np.ndarray]]

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        smaller, positions = _without_block(sample, self.block)
        knots, raw, usual = smaller.encoding.knots, np.zeros(()), np.zeros(())
        for recipe, columns, share in self.cast:
            columns = tuple(j for j in columns if j in smaller.encoding.useful)
            if not columns:
                return []
            (member,) = recipe.train(smaller, Job(recipe, (0,), columns), seed)
            raw = raw + share * member.model.predict(knots, positions)
            usual = usual + share * member.held
        usual_rows = self.block.train[smaller.held_rows(0)]
        return [replace(member, notes=Rehearsed(self.block, raw, usual_rows, usual))]


@dataclass(frozen=True)
class Rehearsing:
    """All rehearsals together see `work` times the table's rows, but each at least `least_rows`."""

    blocking: Blocking = field(default_factory=Blocking)
    work: float = 1.0
    least_rows: int = 2000

    def jobs(
        self, sample: Sample, blocks: Sequence[Block], entries: Sequence[Entry], shares: np.ndarray
    ) -> list[Job]:
        """The costly winners take turns, in proportion to their shares. The yardstick joins in."""
        pairs = sorted(zip(entries, shares, strict=True), key=lambda pair: -pair[1].mean())
        parts = [(e.recipe, e.members[0].model.columns, s) for e, s in pairs if s.any()]
        always = [part for part in parts if part[0].yardstick]
        costly = [part for part in parts if not part[0].yardstick]
        total, reached = sum(part[2] for part in costly), np.cumsum([p[2].mean() for p in costly])
        most = max(int(self.work * len(sample.rows) / max(len(blocks), 1)), self.least_rows)
        jobs = []
        for k, block in enumerate(blocks):
            turn = reached.searchsorted(reached[-1:] * k / len(blocks))
            cast = always + [(costly[own][0], costly[own][1], np.asarray(total)) for own in turn]
            block = replace(block, train=block.train[:most], test=block.test[:MOST_PREDICTED])
            jobs.append(Job(Rehearsal("rehearsal", block, cast), (k,), ()))
        return jobs


def _without_block(sample: Sample, block: Block) -> tuple[Sample, np.ndarray]:
    """The block's training rows as a sample of their own, and its other rows' positions there."""
    old, kept, read, new_rows = sample.encoding, sample.rows.take(block.train), [], []
    for j, (column, axis) in enumerate(zip(old.columns.each, old.axes, strict=True)):
        own = unit_values(axis, sample.rows.inputs[np.append(block.train, block.test), j])
        read.append((column, own[: len(kept)]))
        new_rows.append(own[len(kept) :])
    encoding, inputs = encode_inputs(read, old.columns.named, kept.weights.astype(float))
    axes = (replace(a, straight=b.straight) for a, b in zip(encoding.axes, old.axes, strict=True))
    positions = [
        encoding.knots.positions(j, own if column.has_gaps else np.nan_to_num(own, nan=column.fill))
        for j, (column, own) in enumerate(zip(encoding.columns.each, new_rows, strict=True))
    ]
    folds = sample.folds.of_rows[block.train]
    folds = np.where(folds == NEVER_HELD, folds, np.unique(folds, return_inverse=True)[1])
    if folds.min() == folds.max():
        folds = np.arange(len(folds)) % 5
    smaller = replace(
        sample,
        encoding=Encoding(encoding.columns, encoding.knots, tuple(axes)),
        rows=Rows(np.ascontiguousarray(inputs.T), kept.targets, kept.weights / kept.weights.mean()),
        folds=replace(sample.folds, of_rows=folds, raced=1),
    )
    return smaller, np.column_stack(positions).astype(np.float32)
