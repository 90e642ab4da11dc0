"""Finding a column by the way a user spells it."""

import re
from collections.abc import Callable, Sequence

from relufit.columns.cells import folded
from relufit.columns.columns import no_such_column


def _bare(name: str) -> str:
    return re.sub(r"[\s_.-]+|^#", "", folded(name))


# From the strictest spelling to the loosest.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, _bare)


def match_columns(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """For each of `wanted` that is there, the column meant. No column is matched twice."""
    found: dict[str, str] = {}
    for spell in _SPELLINGS:
        taken = set(found.values())
        free: dict[str, list[str]] = {}
        for name in names:
            if name not in taken:
                free.setdefault(spell(name), []).append(name)
        for spelling in wanted:
            if spelling not in found and (matches := free.pop(spell(spelling), None)):
                if len(matches) > 1:
                    raise ValueError(
                        f"{spelling!r} may be column {matches[0]!r} or {matches[1]!r}. Rename one."
                    )
                found[spelling] = matches[0]
    return found


def find_column(spelling: str, names: Sequence[str]) -> str:
    """The column that `spelling` means, whatever its case, spaces, dots or underscores."""
    if found := match_columns([spelling], names):
        return found[spelling]
    if (by_place := f"column {spelling}") in names:  # as the columns without a name are called
        return by_place
    raise ValueError(no_such_column(spelling, names))


def find_columns(spellings: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns of a repeatable option, where one use may also list several with commas."""
    found = []
    for spelling in [spellings] if isinstance(spellings, str) else spellings:
        parts = [spelling] if match_columns([spelling], names) else spelling.split(",")
        found += [find_column(part.strip(), names) for part in parts]
    return list(dict.fromkeys(found))
