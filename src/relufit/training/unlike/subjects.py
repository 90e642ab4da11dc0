"""Finding subjects: clusters of rows, such as one patient's, in which several inputs are constant.

Start from one column whose values repeat, and compare pairs of rows. A further column belongs to
the subject if two rows of one cluster agree in it much more often than two rows of neighbouring
clusters do. Neighbours are the yardstick so that merely correlated columns do not count.
"""

from dataclasses import dataclass

import numpy as np

from relufit.training.recipes.sample import Sample

SEEDS, PAIRS = 16, 2000
LEAST_PAIRS = 10


@dataclass(frozen=True)
class SubjectSearch:
    """A column's *lift* is the share of the neighbours' disagreement that a cluster removes.

    It joins with a lift of `clear`, or a `slight` one if agreement is also `rarer` among
    neighbours. Once a column is `constant`, the subjects are known, and only such columns join.
    A text column names subjects by itself if it has a share `alone` of the importance.
    """

    least_subjects: int = 8
    least_rows: float = 1.7  # per subject
    clear: float = 0.5
    slight: float = 0.1
    rarer: float = 4
    constant: float = 0.9
    alone: float = 0.1

    def find(self, sample: Sample, importance: np.ndarray) -> tuple[list[int], np.ndarray] | None:
        """The columns of the weightiest kind of subject, and each row's subject."""
        inputs, each, found = sample.rows.inputs, sample.encoding.columns.each, []
        for seed in sorted(sample.encoding.useful, key=(-importance).__getitem__)[:SEEDS]:
            clusters = np.unique(inputs[:, seed], return_inverse=True)[1]
            if each[seed].kind == "date" or each[seed].cycle or not self._plausible(clusters):
                continue
            columns, clusters = self._grown(inputs, seed, clusters, each[seed].kind == "text")
            named = each[seed].kind == "text" and importance[seed] >= self.alone
            if (len(columns) > 1 or named) and self._plausible(clusters):
                found.append((importance[columns].sum(), clusters.max(), columns, clusters))
        return max(found, key=lambda own: own[:2])[2:] if found else None

    def _plausible(self, clusters: np.ndarray) -> bool:
        sizes = np.bincount(clusters)
        many = self.least_subjects <= len(sizes) <= len(clusters) / self.least_rows
        return bool(many and sizes.max() < len(clusters) / 3)

    def _grown(
        self, inputs: np.ndarray, seed: int, clusters: np.ndarray, known: bool
    ) -> tuple[list[int], np.ndarray]:
        columns = [seed]
        while agreement := _agreement(inputs, clusters):
            within, across, pairs = agreement
            lift = (within - across) / np.maximum(1 - across, 1e-9)
            lift[columns] = 0
            lift[(within - across) ** 2 * pairs < 9 * (within + across) * (1 - across)] = 0
            joining = np.flatnonzero(lift >= self.constant)
            known |= len(joining) > 0
            if not known:
                likely = (lift >= self.clear) | (lift >= self.slight) & (
                    within >= self.rarer * across
                )
                joining = np.argsort(-lift * likely)[: int(likely.any())]
            for j in joining:
                values = np.unique(inputs[:, j], return_inverse=True)[1]
                clusters = np.unique(clusters * (values.max() + 1) + values, return_inverse=True)[1]
            columns += joining.tolist()
            if known or not len(joining):
                break
        return columns, clusters


def _agreement(
    inputs: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int] | None:
    """Per column, how often two rows agree: of one cluster, and of neighbouring ones."""
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    places = np.flatnonzero(np.diff(clusters[order]) == 0)
    if len(places) < LEAST_PAIRS:
        return None
    places = places[:: -(-len(places) // PAIRS)]
    following = (clusters[order[places]] + 1) % len(sizes)
    neighbours = (np.cumsum(sizes) - sizes)[following] + places % sizes[following]
    own = inputs[order[places]]
    within, across = (np.mean(own == inputs[order[at]], axis=0) for at in (places + 1, neighbours))
    return within, across, len(places)
