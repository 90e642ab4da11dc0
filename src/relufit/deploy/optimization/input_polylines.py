"""Any network, over one domain, as polylines on the coordinates of a point and then layers."""

import numpy as np
from scipy import sparse

from relufit.columns.columns import Columns
from relufit.deploy.domain import Domain
from relufit.network.input_stage import PlainInputs
from relufit.network.member import Knots, Layer
from relufit.network.network import Network

Table = tuple[np.ndarray, np.ndarray]  # one column's knots, and its channels' values at them
Reader = tuple[np.ndarray, tuple[Layer, ...]]  # the channels that a member reads, and its layers


def restrict(network: Network, domain: Domain) -> tuple[list[Table], list[Reader]]:
    """Channels are numbered through all tables, and hold their value outside the knots."""
    if isinstance(network.stage, PlainInputs):
        return _from_inputs(network, domain)
    return _from_lookups(network, network.stage.knots, domain)


def choice_inputs(domain: Domain, column: int, chosen: slice = slice(None)) -> sparse.csr_array:
    """(choices, the column's inputs): how each choice is coded for the plain network."""
    alone, cells = Columns((domain.columns.each[column],)), domain.choices[column][chosen, None]
    blocks = np.array_split(cells, len(cells) // 256 + 1)
    return sparse.vstack([sparse.csr_array(alone.inputs(block)) for block in blocks], format="csr")


def _from_lookups(
    network: Network, knots: Knots, domain: Domain
) -> tuple[list[Table], list[Reader]]:
    tables, count = [], 0
    channels: list[list[int]] = [[] for _ in network.members]
    for j, at in enumerate(knots.each):
        slots = np.arange(max(len(at), 1))
        if j in domain.choices:
            slots = knots.positions(j, domain.choices[j]).astype(int)
        if j in domain.choices or not len(at):
            at = np.arange(len(slots), dtype=float)
        blocks = [np.zeros((len(slots), 0))]
        for member, own in zip(network.members, channels, strict=True):
            if j in member.lookup.columns:
                blocks.append(member.lookup.values[knots.starts[j] + slots])
                own.extend(range(count, count := count + blocks[-1].shape[1]))
        tables.append((at, np.hstack(blocks)))
    pairs = zip(channels, network.members, strict=True)
    return tables, [(np.array(own, int), member.layers) for own, member in pairs]


def _from_inputs(network: Network, domain: Domain) -> tuple[list[Table], list[Reader]]:
    """A column with choices gives its share of the first layer, far tighter than its indicators."""
    firsts = [member.layers[0] for member in network.members]
    W = sparse.hstack([sparse.csr_array(first.weights) for first in firsts], format="csr")
    starts, tables, rows = domain.columns.input_starts, [], []
    for j in range(len(domain.low)):
        if j in domain.choices:
            shares = (choice_inputs(domain, j) @ W[starts[j] : starts[j + 1]]).toarray()
            tables.append((np.arange(len(shares), dtype=float), shares))
            rows.append(sparse.eye_array(W.shape[1]))
        else:
            ends = np.unique([domain.low[j], domain.high[j]])
            tables.append((ends, ends[:, None]))
            rows.append(W[[starts[j]]])
    W, readers, start = sparse.vstack(rows, format="csr"), [], 0
    for member, first in zip(network.members, firsts, strict=True):
        own = W[:, start : (start := start + len(first.bias))]
        read = np.flatnonzero(np.diff(own.indptr))
        weights = own[read].toarray() if isinstance(first.weights, np.ndarray) else own[read]
        readers.append((read, (Layer(weights, first.bias, first.activation), *member.layers[1:])))
    return tables, readers
