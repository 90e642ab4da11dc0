"""Words for messages, and users' text made safe for a CSV file."""

import math
import re
from collections.abc import Sequence

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]|[+-]?[0-9.,]+(?:[eE][+-]?[0-9]+)?%?")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded_up(error: float) -> str:
    """Four digits that never understate the error."""
    shown = float(f"{error:.3e}")
    return f"{shown if shown >= error else shown + 10 ** (math.floor(math.log10(error)) - 3):.4g}"


def csv_cell(text: str) -> str:
    """Text that a spreadsheet opens as one cell, and does not run."""
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    # Semicolons and tabs too: a spreadsheet that splits on them must not find a new cell there.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, names[:3]))
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3:,} more"
