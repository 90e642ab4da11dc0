"""A model's summary as plain text."""

import textwrap
from typing import Any

from relufit.network.network import Network
from relufit.network.polyline import Polyline
from relufit.report import class_errors, tables
from relufit.report.effects import ranked_inputs
from relufit.report.scores import error_notes
from relufit.report.subject import Subject, subjects_of

MAX_ROWS, WIDTH = 15, 100


def summary(model: Any, X: Any = None, y: Any = None) -> str:
    """A model's errors, size and chief inputs. With X and y, also its error on those rows.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> print(report.summary(plane, X, [1, 8, 6]))
    Error in y                RMSE     R2
    network, on these 3 rows     1  0.885
    ...
    """
    subjects = subjects_of(model, X, y)
    first = subjects[0]
    if isinstance(model, Polyline):
        details = _aligned(tables.piece_rows(model), ">>>")
    else:
        shares = ranked_inputs(first, all_outputs=True) if first.can_be_probed else None
        details = _aligned(tables.input_rows(first, shares), "<><")
    return "\n\n".join([*_errors(subjects), _facts(model, first.network), details])


def fit_summary(network: Network, X: Any = None, y: Any = None) -> str:
    """The short form: errors and size."""
    return "\n\n".join([*_errors(subjects_of(network, X, y)), _facts(network, network)])


def _errors(subjects: list[Subject]) -> list[str]:
    parts = [subjects] if len(subjects) > tables.MAX_OUTPUTS else [[each] for each in subjects]
    each = (
        [class_errors.error_rows(subjects)]
        if subjects[0].network.classes
        else map(tables.error_rows, parts)
    )
    found = [_aligned(rows, "<".ljust(len(rows[0]), ">")) for rows in each if rows]
    return found + [textwrap.fill(note, WIDTH) for note in error_notes(subjects)]


def _facts(model: Any, network: Network) -> str:
    return _aligned(tables.fit_rows(network) + tables.size_rows(model, network), "<<")


def _aligned(rows: tables.Rows, sides: str) -> str:
    shown = rows if len(rows) <= MAX_ROWS + 2 else rows[: MAX_ROWS + 1]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = [
        "  ".join(f"{c:{side}{width}}" for c, side, width in zip(row, sides, widths, strict=True))
        for row in shown
    ]
    lines += [f"... and {len(rows) - len(shown):,} more"] * (len(shown) < len(rows))
    return "\n".join(line.rstrip() for line in lines)
