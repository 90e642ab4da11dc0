"""`gradient`: how fast a model's outputs change with each column."""

from typing import Any

import numpy as np

from relufit.deploy.importing import import_network
from relufit.network.member import Knots, Layer, Lookup, Member
from relufit.network.naming import columns_of
from relufit.network.network import Network

BLOCK_VALUES = 2**20


def gradient(model: Any, x: Any) -> np.ndarray:
    """The exact slope along each column at the point x, or at each row of a table x.

    The shape is (columns,), with (rows,) in front for a table and (outputs,) before the columns
    if there are several. At a kink it is the slope as that column rises. Text and gaps give NaN.
    """
    network = import_network(model)
    columns = columns_of(network).each
    if hasattr(x, "keys") and not hasattr(x, "columns"):
        x = [x[column.name] for column in columns]
    single = np.ndim(x) == 0 or (np.ndim(x) == 1 and len(x) == len(columns))
    cells = network.cells([list(x) if np.ndim(x) else [x]] if single else x)
    widest = max(max(layer.weights.shape) for m in network.members for layer in m.layers)
    step = max(BLOCK_VALUES // (len(columns) * widest), 1)
    slopes = np.empty((len(cells), network.n_outputs, len(columns)))
    for start in range(0, len(cells), step):
        block = cells[start : start + step]
        total = sum(_member_slopes(network, member, block) for member in network.members)
        slopes[start : start + step] = np.transpose(total, (1, 2, 0))
    undefined = np.isnan(cells) | [column.kind == "text" for column in columns]
    slopes = np.where(undefined[:, None], np.nan, slopes)
    slopes = slopes[:, 0] if network.n_outputs == 1 else slopes
    return slopes[0] if single else slopes


def _member_slopes(network: Network, member: Member, cells: np.ndarray) -> np.ndarray:
    """(columns, rows, outputs), carried forwards, which gives the right side of every kink."""
    if network.knots is not None and member.lookup is not None:
        h = member.lookup(*network.knots.locate(cells))
        slopes = _lookup_slopes(member.lookup, network.knots, cells)
    else:
        columns = columns_of(network)
        h = columns.inputs(cells)
        slopes = np.zeros((cells.shape[1], *h.shape))
        slopes[np.arange(cells.shape[1]), :, columns.input_starts[:-1]] = 1
    for layer in member.layers:
        z = layer.affine(h)
        flat = slopes.reshape(cells.size, h.shape[1]) @ layer.weights
        slopes = flat.reshape(cells.shape[1], *z.shape)
        if layer is not member.layers[-1]:
            slopes *= _activation_slopes(layer, z, rising=slopes > 0)
            h = layer.activate(z)
    return slopes


def _activation_slopes(layer: Layer, z: np.ndarray, rising: np.ndarray) -> np.ndarray:
    bends = np.ones((z.shape[1], 1)) if layer.bends is None else layer.bends
    pieces = np.pad(bends.cumsum(axis=1), ((0, 0), (1, 0)))
    right, left = (
        pieces[np.arange(z.shape[1]), np.clip(passed, 0, bends.shape[1]).astype(int)]
        for passed in (np.floor(z) + 1, np.ceil(z))
    )
    return np.where(rising, right, left)


def _lookup_slopes(lookup: Lookup, knots: Knots, cells: np.ndarray) -> np.ndarray:
    slopes = np.zeros((*cells.shape[::-1], len(lookup.columns), lookup.values.shape[1]))
    for place, j in enumerate(lookup.columns):
        at = knots.each[j]
        values = lookup.values[knots.starts[j] : knots.starts[j] + len(at)]
        pieces = np.pad(np.diff(values, axis=0) / np.diff(at)[:, None], ((1, 1), (0, 0)))
        slopes[j, :, place] = pieces[np.searchsorted(at, cells[:, j], side="right")]
    return slopes.reshape(*cells.shape[::-1], -1)
