# The forward pass over a network's arrays. An exported Python file holds a copy of this text.

from typing import Any

import numpy as np

from relufit.columns.cells import level_spelled, levels_by_key

Arrays = dict[str, np.ndarray]


def run(arrays: Arrays, inputs: np.ndarray) -> np.ndarray:
    """(rows, outputs) from (rows, inputs): the sum of the members, a block of rows at a time."""
    inputs = np.asarray(inputs, arrays["m0_l0_bias"].dtype)
    widest = max(len(array) for name, array in arrays.items() if name.endswith("_weights"))
    step = max(2**18 // (widest + inputs.shape[1]), 8)
    blocks = range(0, max(len(inputs), 1), step)
    return np.concatenate([_run_block(arrays, inputs[start : start + step]) for start in blocks])


def _run_block(arrays: Arrays, inputs: np.ndarray) -> np.ndarray:
    located = _locate(arrays, inputs) if "knots" in arrays else None
    total: Any = 0
    for m, depth in enumerate(arrays["depths"]):
        h = inputs
        if located is not None:
            slots, shares = (part[:, arrays[f"m{m}_columns"]] for part in located)
            values = arrays[f"m{m}_values"]
            left, right = values[slots], values[slots + (shares > 0)]
            h = (left + shares[..., None] * (right - left)).reshape(len(h), np.prod(left.shape[1:]))
        for k in range(depth):
            h = _affine(arrays, f"m{m}_l{k}_", h)
            if k < depth - 1:
                h = _activate(arrays.get(f"m{m}_l{k}_heights"), h)
        total = total + h
    return total


def _locate(arrays: Arrays, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, the slot of the knot at or below the value, and the share of the way to the next.

    A column's slots are its knots, then one for a gap. A text column's first knot is for an
    unknown level, and the others are for its levels.
    """
    places = np.zeros((len(inputs), len(arrays["is_text"])))
    for j, (is_text, has_gaps) in enumerate(
        zip(arrays["is_text"], arrays["has_gaps"], strict=True)
    ):
        knots = arrays["knots"][arrays["slot_starts"][j] : arrays["slot_starts"][j + 1] - 1]
        own = inputs[:, arrays["input_starts"][j] : arrays["input_starts"][j + 1]]
        if len(knots) and is_text:
            places[:, j] = own[:, : len(knots) - 1] @ np.arange(1, len(knots))
        elif len(knots):
            places[:, j] = np.interp(own[:, 0], knots, np.arange(len(knots)))
        if has_gaps:
            places[own[:, -1] != 0, j] = len(knots)
    whole = places.astype(int)
    return whole + arrays["slot_starts"][:-1], (places - whole).astype(inputs.dtype)


def _affine(arrays: Arrays, layer: str, h: np.ndarray) -> np.ndarray:
    """Weights are (units, inputs), or sparse: unit u has those from starts[u] to starts[u + 1]."""
    weights, bias = arrays[layer + "weights"], arrays[layer + "bias"]
    if weights.ndim == 2:
        return h @ weights.T + bias
    starts, sources = arrays[layer + "starts"], arrays[layer + "sources"]
    z, fed = np.zeros((len(bias), len(h)), h.dtype), np.diff(starts) > 0
    z[fed] = np.add.reduceat(h.T[sources] * weights[:, None], starts[:-1][fed])
    return z.T + bias


def _activate(heights: np.ndarray | None, z: np.ndarray) -> np.ndarray:
    """ReLU, or for each unit the polyline through its heights at 0, 1, 2 and so on."""
    z = np.maximum(z, 0)
    if heights is None:
        return z
    piece = np.fmin(np.floor(z), heights.shape[1] - 2)
    at = piece.astype(int) + np.arange(len(heights)) * heights.shape[1]
    left, right = heights.take(at), heights.take(at + 1)
    return left + (z - piece) * (right - left)


def encode(columns: list[dict[str, Any]], named: bool, X: Any) -> np.ndarray:
    """(rows, inputs) from a table: a data frame, a dict of columns, a list of rows or an array."""
    calendar = [column for column in columns if column["cycle"]]
    columns = [column for column in columns if not column["cycle"]]
    if named and _has_names(X):
        cells = [np.atleast_1d(_as_array(X[column["name"]])) for column in columns]
    else:
        table = _as_array(X)
        if table.ndim < 2:
            table = table.reshape((-1, 1) if len(columns) == 1 else (1, -1))
        if table.shape[1:] != (len(columns),):
            raise ValueError(f"X has shape {table.shape}; expected (rows, {len(columns)}).")
        cells = list(table.T)
    inputs = {c["name"]: _encode_column(c, own) for c, own in zip(columns, cells, strict=True)}
    more = [_encode_column(c, _in_cycle(c, inputs[c["date"]])) for c in calendar]
    return np.column_stack([*inputs.values(), *more])


def _in_cycle(column: dict[str, Any], date: np.ndarray) -> np.ndarray:
    """A calendar input's cells, from its date's inputs: the seconds, and any mark of a gap."""
    days, seconds = np.divmod(date[:, 0], 86400)
    day = days.astype("M8[D]")
    if column["cycle"] == "weekday":
        cells = np.array(column["levels"])[(days.astype(int) + 3) % 7]
    else:
        cells = (
            seconds / 3600
            if column["cycle"] == "hour"
            else (day - day.astype("M8[Y]")).astype(int) + 1
        )
    return np.where(date[:, 1:].any(axis=1), np.array(None), cells)


def _has_names(X: Any) -> bool:
    """A frame, a dict, or one row of a frame."""
    return hasattr(X, "columns") or any(isinstance(k, str) for k in getattr(X, "keys", list)())


def _as_array(values: Any) -> np.ndarray:
    """Plain lists keep their cells' types: beside text, NumPy would spell a NaN as a word."""
    return np.asarray(values, None if hasattr(values, "dtype") else object)


def _encode_column(column: dict[str, Any], cells: np.ndarray) -> np.ndarray:
    plain = cells.dtype.kind in "fiub"
    gaps = np.isnan(cells) if plain else np.array([_is_gap(cell) for cell in cells], bool)
    if column["kind"] == "text":
        codes = {level: code for code, level in enumerate(column["levels"])}
        by_key, texts = levels_by_key(codes), list(map(_spell, cells))
        levels = {text: level_spelled(text, codes, by_key) for text in set(texts)}
        gaps |= np.array([levels[text] is None for text in texts], bool)
        found = np.array([codes.get(levels[text] or "", -1) for text in texts], int)
        inputs = (found[:, None] == np.arange(len(codes))) & ~gaps[:, None]
    else:
        inputs, known = np.full(len(cells), column["fill"], float), cells[~gaps]
        if column["kind"] == "date" and not plain:
            known = [_seconds(cell) for cell in known]
        inputs[~gaps] = known
        if np.isinf(inputs).any():
            raise ValueError(f"Column {column['name']!r} has an infinite value.")
    return np.column_stack([inputs, gaps] if column["has_gaps"] else [inputs]).astype(float)


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or repr(cell) == "<NA>" or bool(cell != cell)


def _spell(cell: Any) -> str:
    cell = cell.decode(errors="replace") if isinstance(cell, bytes) else cell
    whole = isinstance(cell, (float, np.floating)) and float(cell).is_integer()
    return str(int(cell) if whole else cell).strip()


def _seconds(cell: Any) -> float:
    if isinstance(cell, (int, float)):
        return cell
    if getattr(cell, "tzinfo", None) is not None:
        return cell.timestamp()
    return (np.datetime64(cell, "us") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
