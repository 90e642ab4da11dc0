"""The largest network, table or polyline whose C header fits in a number of bytes of flash."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from relufit._util.wording import counted, rounded_up
from relufit.deploy.exporting.c import drafting
from relufit.deploy.exporting.draft import read_precision, read_source
from relufit.network import algebra
from relufit.network.network import Network

WIDE_OUTPUTS = 32  # bytes, kept for outputs that turn out to need 32 bits
MOST_PIECES = 1024, 4096  # uneven and even: beyond these, rounding leaves nothing to gain
Scales = Mapping[str, float] | None


class OverBudget(ValueError):
    def __init__(self, what: str, flash: int, least: int) -> None:
        super().__init__(f"No {what} fits in {flash:,} bytes. The smallest takes {least:,}.")
        self.least = least


def flash_of(model: Any, precision: Any, scales: Scales = None) -> int:
    source = read_source(model, scales=scales)
    return drafting.header(source, read_precision(precision)).footprint.flash


def rounded(model: Any, precision: Any) -> Callable[[np.ndarray], np.ndarray]:
    """The function that the C header computes, from the plain inputs."""
    return drafting.draft(read_source(model), read_precision(precision)).run


def bounded_like(like: Network, network: Network) -> Network:
    """With one more layer, if that is needed to stop at 0 or 1 where `like` does."""
    bounds = getattr(like.calibration, "bounds", None)
    return network if bounds is None or np.isinf(bounds).all() else algebra.clip(network, *bounds)


def network_bytes(like: Network, depth: int, width: int, precision: Any) -> int:
    """For a dense network with the inputs and outputs of `like`."""
    sizes = pairwise([like.n_inputs, *[width] * depth, like.n_outputs])
    blank = Network.from_layers([(np.zeros(s), np.zeros(s[1])) for s in sizes], like.columns)
    return flash_of(bounded_like(like, blank), precision) + WIDE_OUTPUTS + 2 * like.n_outputs


def widest(like: Network, depth: int, most: int, flash: int, precision: Any) -> int:
    """The greatest width that fits, up to `most`; 0 if none does."""
    size_of = partial(network_bytes, like, depth, precision=precision)
    return bisect_right(range(1, most + 1), flash, key=size_of)


def most_pieces(
    model: Any, make: Callable[[int], Any], most: int, flash: int, precision: Any, scales: Scales
) -> Any:
    """make(pieces) for the most that fit, up to `most`. `model` is one of those, to start from."""
    pieces, tried, kind = model.pieces, {}, read_precision(precision)
    while True:
        size, _, constants = drafting.header(read_source(model, scales=scales), kind).footprint
        tried[pieces] = size, model
        pieces = int(np.clip(pieces + (flash - size) * pieces // constants, 1, most))
        if pieces in tried:
            break
        model = make(pieces)
    if not (fitting := [count for count, (size, _) in tried.items() if size <= flash]):
        raise OverBudget("table", flash, min(size for size, _ in tried.values()))
    return tried[max(fitting)][1]


def curve_for_c(
    fit: Any, refit: Callable[[int], Any] | None, flash: int, precision: Any, scales: Scales
) -> Any:
    """The fit if it fits, since more pieces would follow the noise; or else one with fewer."""
    if (size := flash_of(fit, precision, scales)) <= flash:
        return fit
    if refit is None:
        raise OverBudget(f"polyline of {fit.pieces} pieces", flash, size)
    return most_pieces(fit, refit, fit.pieces, flash, precision, scales)


def table_for_c(table: Any, precision: Any, scales: Scales, flash: int | None, grow: bool) -> Any:
    """The table to export: finer if rounding needs the room, or with `grow` the best that fits."""
    source = read_source(table, scales=scales)
    kind = read_precision(precision) if precision else drafting.table_precision(source)
    if not grow:
        table = drafting.within_tolerance(source, kind)[0].table
    if flash is None or (not grow and flash_of(table, kind, scales) <= flash):
        return table
    best, error = _best_table(table, flash, kind, scales)
    if grow or error <= (table.tolerance or 0):
        return best
    raise ValueError(
        f"That table takes {flash_of(table, kind, scales):,} bytes. The best within {flash:,} has "
        f"{counted(best.pieces, 'piece')}, and a worst error of {rounded_up(error)}."
    )


def _best_table(like: Any, flash: int, kind: type, scales: Scales) -> tuple[Any, float]:
    """The most accurate table of the same function. Even knots need no storing, so may win."""
    tables, failures = [], []
    for even in [True] if like.step else [False, True]:
        make, most = partial(like.again, None, even=even), MOST_PIECES[even]
        # From too many downwards, since short pieces may take fewer bytes each than long ones.
        start = make(min(flash // (2 if even else 6) + 1, most))
        try:
            tables.append(most_pieces(start, make, most, flash, kind, scales))
        except OverBudget as failure:
            failures.append(failure)
    if not tables:
        raise min(failures, key=lambda failure: failure.least)
    errors = [drafting.table_errors(read_source(each, scales=scales), kind)[1] for each in tables]
    return tables[np.argmin(errors)], min(errors)
