"""The runs so far, checked against the box: which are finished, under way or failed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from relufit.columns import frames
from relufit.columns.columns import Column, Columns, Key, column_cells
from relufit.columns.kinds import read_columns
from relufit.deploy.domain import Domain, box_entries
from relufit.deploy.region import Region, read_region, split_box
from relufit.experiments.boxes import offers_text, with_levels

FAILED = ("failed", "inf", "-inf")
MAX_RUNS = 2000


@dataclass(frozen=True, eq=False)
class History:
    """`cells` (runs, columns) and `outputs` (runs, outputs), which are NaN until they are known."""

    region: Region
    cells: np.ndarray
    outputs: np.ndarray
    names: list[str]
    failed: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """The runs in the box's coordinates; -1 is a level that the box leaves out."""
        points = self.cells.copy()
        for j, choices in self.region.domain.choices.items():
            points[:, j] = pd.Index(choices).get_indexer(self.cells[:, j])
        return points


def read_history(
    X: Any,
    y: Any,
    box: Any,
    fixed: Mapping[Key, Any] | None,
    integer: Iterable[Key] | Key,
    constraints: Any,
    limits: Mapping[Key, Any] | None,
) -> History:
    X = X.to_frame() if hasattr(X, "to_frame") else X
    X = np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X
    if not 0 < len(X) <= MAX_RUNS:
        advice = "Fit a model to them, and optimize that" if len(X) else "Start with design"
        raise ValueError(f"suggest takes 1 to {MAX_RUNS:,} runs; got {len(X):,}. {advice}.")
    names, outputs = _outputs(y)
    if len(outputs) != len(X):
        raise ValueError(f"X has {len(X)} rows, but y has {len(outputs)}.")
    read = read_columns(X, slice(None))
    inputs = [column.name for column, _ in read]
    entries = box_entries(split_box(box, inputs)[0], inputs, fixed)
    for j, (raw, entry) in enumerate(zip(frames.raw_columns(X), entries, strict=True)):
        if entry is not None and (read[j][0].kind == "text" or offers_text(entry)):
            read[j] = with_levels(inputs[j], raw.values, entry)
    columns = Columns(tuple(_with_range(*pair) for pair in read), named=True)
    if both := set(frames.frame_names(y) or ()) & set(inputs):
        raise ValueError(f"Column {min(both)!r} is both an input and an output. Drop it from X.")
    region = read_region(columns, names, box, fixed, integer, constraints, limits)
    _check_ranges(region.domain)
    failed = np.isinf(outputs).any(axis=1)
    cells = np.column_stack([cells for _, cells in read])
    return History(region, cells, np.where(failed[:, None], np.nan, outputs), names, failed)


def _outputs(y: Any) -> tuple[list[str], np.ndarray]:
    """(runs, outputs), infinite for a failure."""
    y = y.to_frame() if hasattr(y, "to_frame") else pd.DataFrame(y) if isinstance(y, Mapping) else y
    raws = frames.raw_columns(np.array(y, object)[:, None] if np.ndim(y) == 1 else y)
    names = frames.frame_names(y) or [f"y{k if len(raws) > 1 else ''}" for k in range(len(raws))]
    outputs = []
    for name, raw in zip(names, raws, strict=True):
        values = raw.values.astype(object)
        failed = np.array([str(v).strip().lower() in FAILED for v in values])
        values[failed] = None
        cells = column_cells(Column(name), values)
        outputs.append(np.where(failed, np.inf, cells))
    return names, np.column_stack(outputs)


def _with_range(column: Column, cells: np.ndarray) -> Column:
    known = cells[~np.isnan(cells)]
    if not len(known):
        raise ValueError(f"Column {column.name!r} is empty. If it is an output, it belongs in y.")
    binary = set(known) == {0, 1}
    return replace(
        column, low=known.min(), high=known.max(), binary=binary, has_gaps=len(known) < len(cells)
    )


def _check_ranges(domain: Domain) -> None:
    for j, column in enumerate(domain.columns.each):
        if column.kind == "text":
            continue
        low, high = domain.low[j], domain.high[j]
        runs = f"the runs have {column.name!r} from {column.low:g} to {column.high:g}"
        if low < high and (low > column.high or high < column.low):
            raise ValueError(
                f"The box goes from {low:g} to {high:g}, but {runs}. "
                "Check the units, or widen the range until it meets them."
            )
        if domain.log[j] and column.low <= 0:
            raise ValueError(f"A logarithmic range takes values above 0, but {runs}.")
