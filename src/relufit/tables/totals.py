"""Rows that sum up other rows, and so are no data."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from relufit.tables.cells import look_of
from relufit.tables.names import folded

_TOTAL = r"(?:grand |sub-? ?)?tota(?:ls?|le|al|ux)|sum|summe|somme|suma|gesamt(?:summe)?|合[计計]"
_STATISTIC = r"mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|std|stdev|sd|mittelwert"
_CLOSING = re.compile(rf"(?:{_TOTAL}|({_STATISTIC})|overall)\W*|(?:grand )?totals?[ :(].*")
_SUBTOTAL = re.compile(r"(?:(.+) )?(?:sub-? ?)?totals?:?|(?:sub-? ?)?totals?:? (.+)")
_MAY_BE_SUBTOTAL = re.compile("total", re.IGNORECASE)
MAX_CLOSING_ROWS = 8


def labelled_totals(cells: pd.DataFrame, known: Collection[str] = ()) -> list[int]:
    """The lines of closing rows such as Total or Mean, and of subtotals, among raw cells.

    A label is a true level if other rows have it too, or if it is `known` to a model.
    """
    texts = [values for _, values in cells.items() if values.dtype == object]
    found = {line for values in texts for line in _subtotals(values, known)}
    closing, is_sure = [], False
    for place in range(len(cells) - 1, max(len(cells) - 1 - MAX_CLOSING_ROWS, 1), -1):
        labels = [values for values in texts if _is_closing_label(values, place, known)]
        if not labels and cells.index[place] not in found:
            break
        closing.append(cells.index[place])
        is_sure = is_sure or not labels or _is_sure_label(labels[0], place)
    if is_sure or len(closing) > 1 or (closing and _ends_with_means(cells)):
        found.update(closing)
    return sorted(found)


def _is_closing_label(values: pd.Series, place: int, known: Collection[str]) -> bool:
    cell = values.iloc[place]
    if not isinstance(cell, str) or folded(cell) in known or not _CLOSING.fullmatch(folded(cell)):
        return False
    return int((values == cell).sum()) == 1


def _is_sure_label(values: pd.Series, place: int) -> bool:
    """Among a few repeated levels, Average or Max may be one more."""
    parts = _CLOSING.fullmatch(folded(values.iloc[place]))
    return not (parts and parts[1]) or values.is_unique or _holds_values(values.dropna().tolist())


def _holds_values(cells: list[str]) -> bool:
    looks = [look_of(cell.strip()) for cell in cells[:50]]
    return looks.count("value") > looks.count("word")


def _ends_with_means(cells: pd.DataFrame) -> bool:
    numbers = cells.select_dtypes(float)
    above, last = numbers.iloc[:-1], numbers.iloc[-1].dropna()
    with np.errstate(over="ignore", invalid="ignore"):
        near = (above.mean() - last).abs() <= 0.05 * above.std()
    return 2 * near.sum() > len(last)


def _subtotals(values: pd.Series, known: Collection[str]) -> list[int]:
    """Rows labelled Subtotal, or North total under North, or Total among numbers or dates."""
    distinct = values.dropna().unique().tolist()
    if not _MAY_BE_SUBTOTAL.search("\n".join(distinct)):
        return []
    levels = set(map(folded, distinct))
    among_values = _holds_values(distinct)
    labels = []
    for cell in distinct:
        if (parts := _SUBTOTAL.fullmatch(folded(cell))) and folded(cell) not in known:
            says_sub = re.search(r"\bsub-? ?total", folded(cell))
            if among_values or says_sub or (parts[1] or parts[2]) in levels:
                labels.append(cell)
    return values.index[values.isin(labels)].tolist()


def ends_with_sums(frame: pd.DataFrame) -> bool:
    """Whether the last row, with no label that we know, holds the sums of the numbers above it."""
    tried = matched = 0
    for _, column in frame.items():
        if column.dtype.kind != "f" or np.isnan(last := column.iloc[-1]):
            continue
        tried += 1
        above = column.to_numpy()[:-1]
        # Among small counts of either sign, a row equals the sum by chance; it is then no outlier.
        if abs(last) > np.nanmax(abs(above), initial=0) and np.count_nonzero(above) >= 4:
            with np.errstate(over="ignore", invalid="ignore"):
                matched += bool(abs(np.nansum(above) - last) <= 1e-9 * abs(last))
    return matched > 0 and (matched == tried or (matched >= 2 and 2 * matched >= tried))
