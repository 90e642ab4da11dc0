"""A sample, with the way from its terms back to the user's."""

from dataclasses import dataclass, replace

import numpy as np

from relufit.columns.columns import Columns
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Knots, Lookup, Member
from relufit.network.network import Network
from relufit.training.data.components import Components
from relufit.training.data.targets import Scaling
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True, eq=False)
class Prepared:
    """The sample's column j is the table's `order[j]`, and its row i the observation `origins[i]`.

    Each row stands for so many `copies`. `targets` are all outputs on the sample's rows,
    standardised by `scaling`. With `components`, the sample has only a few of them.
    """

    sample: Sample
    order: np.ndarray
    origins: np.ndarray
    copies: np.ndarray
    targets: np.ndarray
    scaling: Scaling
    components: Components | None

    def outputs(self, raw: np.ndarray) -> np.ndarray:
        """Standardised predictions of all outputs, from the sample's raw ones."""
        predictions = self.sample.likelihood.link.inverse(raw)
        return predictions if self.components is None else predictions @ self.components.basis

    def with_all_outputs(self, network: Network) -> Network:
        if self.components is None:
            return network
        own, scaling = self.sample.scaling, self.scaling
        mixing = self.components.basis * scaling.scale / own.scale[:, None]
        members = []
        for member in network.members:
            *hidden, last = member.layers
            carries = member is network.members[-1]  # the last member adds the centre
            bias = (last.bias - carries * own.centre) @ mixing + carries * scaling.centre
            last = replace(last, weights=last.weights @ mixing, bias=bias)
            members.append(replace(member, layers=(*hidden, last)))
        return replace(network, members=tuple(members))

    def in_table_order(self, network: Network) -> Network:
        assert isinstance(network.stage, PolylineInputs) and network.calibration is not None
        knots, calibration, back = network.stage.knots, network.calibration, np.argsort(self.order)
        noise = self._lookup(calibration.lookup, calibration.knots)
        return replace(
            network,
            members=tuple(self._member(member, knots) for member in network.members),
            columns=self.columns,
            stage=PolylineInputs(knots_in(knots, back)),
            calibration=replace(calibration, knots=knots_in(calibration.knots, back), lookup=noise),
        )

    @property
    def columns(self) -> Columns:
        """In the table's order."""
        return columns_in(self.sample.encoding.columns, np.argsort(self.order))

    def _lookup(self, lookup: Lookup, knots: Knots) -> Lookup:
        parts = np.split(lookup.values, knots.starts[1:-1])
        values = np.concatenate([parts[j] for j in np.argsort(self.order)])
        return Lookup(np.sort(self.order[lookup.columns]), values)

    def _member(self, member: Member, knots: Knots) -> Member:
        first, *later = member.layers
        by_column = first.weights.reshape(len(member.lookup.columns), -1, len(first.bias))
        weights = by_column[np.argsort(self.order[member.lookup.columns])]
        first = replace(first, weights=weights.reshape(first.weights.shape))
        return Member((first, *later), self._lookup(member.lookup, knots))


def columns_in(columns: Columns, order: np.ndarray) -> Columns:
    return replace(columns, each=tuple(columns.each[j] for j in order))


def knots_in(knots: Knots, order: np.ndarray) -> Knots:
    return Knots(tuple(knots.each[j] for j in order))
