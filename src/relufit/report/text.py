"""A model's summary as plain text."""

from typing import Any

from relufit.network.network import Network
from relufit.network.polyline import Polyline
from relufit.report import tables
from relufit.report.effects import ranked_inputs
from relufit.report.subject import Subject, subjects_of

MAX_ROWS = 15


def summary(model: Any, X: Any = None, y: Any = None) -> str:
    """A model's errors, size and chief inputs. With X and y, also its error on those rows."""
    subjects = subjects_of(model, X, y)
    first = subjects[0]
    if isinstance(model, Polyline):
        details = _aligned(tables.piece_rows(model), ">>>")
    else:
        # Outputs are ranked one by one only on rows; the fit's own ranking covers them all.
        ranked = first if len(subjects) == 1 else subjects_of(model)[0]
        can_rank = ranked.can_be_probed and (
            len(subjects) == 1 or "importance" in ranked.network.facts
        )
        shares = ranked_inputs(ranked) if can_rank else None
        details = _aligned(tables.input_rows(first, shares), "<><")
    errors = _errors(subjects)
    if first.actual is not None and "held_out" in first.network.facts:
        errors[-1] += "\nRows that the model was fitted to flatter it; expect the held-out error."
    return "\n\n".join([*errors, _facts(model, first.network), details])


def fit_summary(network: Network) -> str:
    """The short form: held-out errors and size."""
    return "\n\n".join([*_errors(subjects_of(network)), _facts(network, network)])


def _errors(subjects: list[Subject]) -> list[str]:
    return [_aligned(rows, "<>>") for rows in map(tables.error_rows, subjects) if rows]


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
