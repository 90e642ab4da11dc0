"""Small pieces of the reader's messages."""

from collections.abc import Sequence


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, names[:3]))
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3:,} more"
