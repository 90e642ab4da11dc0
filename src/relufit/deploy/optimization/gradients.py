"""`gradient`: how fast a model's outputs change with each column."""

from typing import Any

import numpy as np

from relufit.deploy.importing import import_network
from relufit.network.member import Member
from relufit.network.network import Network

BLOCK_VALUES = 2**20


def gradient(model: Any, x: Any) -> np.ndarray:
    """The exact slope along each column at the point x, or at each row of a table x.

    The shape is (columns,), with (rows,) in front for a table and (outputs,) before the columns
    if there are several. At a kink it is the slope as that column rises. Text and gaps give NaN.

    >>> gradient([([[2.0], [-3.0]], [1.0])], [0.5, 0.5])
    array([ 2., -3.])
    """
    network = import_network(model)
    columns = network.columns.given.each
    if hasattr(x, "keys") and not hasattr(x, "columns"):
        x = [x[column.name] for column in columns]
    single = np.ndim(x) == 0 or (np.ndim(x) == 1 and len(x) == len(columns))
    cells = network.cells([list(x) if np.ndim(x) else [x]] if single else x)
    widest = max(max(layer.weights.shape) for m in network.members for layer in m.layers)
    step = max(BLOCK_VALUES // (len(columns) * widest), 1)
    # Of the calendar inputs, only the hour moves as the seconds of its date do.
    rates = [(c.cycle == "hour") / 3600 if c.cycle else 1 for c in network.columns.each]
    slopes = np.empty((len(cells), network.n_outputs, len(columns)))
    for start in range(0, len(cells), step):
        block = cells[start : start + step]
        total = sum(_member_slopes(network, member, block) for member in network.members)
        total = network.columns.per_given(total * np.reshape(rates, (-1, 1, 1)))
        slopes[start : start + step] = np.transpose(total, (1, 2, 0))
    undefined = np.isnan(cells[:, : len(columns)]) | [column.kind == "text" for column in columns]
    slopes = np.where(undefined[:, None], np.nan, slopes)
    slopes = slopes[:, 0] if network.n_outputs == 1 else slopes
    return slopes[0] if single else slopes


def _member_slopes(network: Network, member: Member, cells: np.ndarray) -> np.ndarray:
    """(columns, rows, outputs), carried forwards, which gives the right side of every kink."""
    h = network.stage.values(member, network.columns, cells)
    slopes = network.stage.slopes(member, network.columns, cells)
    for layer in member.layers:
        z = layer.affine(h)
        flat = slopes.reshape(cells.size, h.shape[1]) @ layer.weights
        slopes = flat.reshape(cells.shape[1], *z.shape)
        if layer is not member.layers[-1]:
            slopes *= layer.activation.slopes(z, rising=slopes > 0)
            h = layer.activation(z)
    return slopes
