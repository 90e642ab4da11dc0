"""What a construction returns."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.construction.nodes.base import NodeReport
from relufit.network.network import Network


@dataclass(frozen=True)
class Construction:
    """A network that is within `bound` of its function everywhere on the box, in float64.

    `measured_error` is the largest error seen at `n_points` test points, so the true one lies
    between the two. `assumption` is what the bound rests on; it is empty for a formula.
    """

    network: Network
    bound: float
    measured_error: float
    n_points: int
    assumption: str
    nodes: tuple[NodeReport, ...]

    @property
    def guaranteed(self) -> bool:
        """Whether the bound was derived with nothing taken on trust from the caller."""
        return not self.assumption

    def predict(self, X: Any) -> np.ndarray:
        return self.network.predict(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.network.save(path)

    def summary(self) -> str:
        network = self.network
        lines = [
            f"inputs          {', '.join(network.input_names)}",
            f"network         depth {network.depth:,}, width {network.width:,}, "
            f"{network.n_stored_weights:,} stored weights and biases",
            f"error bound     {self.bound:.3g} ({self.assumption or 'guaranteed on the box'})",
            f"measured error  {self.measured_error:.3g} (largest at {self.n_points:,} points)",
        ]
        for node in self.nodes:
            cells = f", p = {node.p:g}, {node.cells:,} cells" if node.cells else ""
            per_axis = " per axis" if node.cells and node.arity > 1 else ""
            lines.append(f"node            {node.text}: {node.method}{cells}{per_axis}")
        return "\n".join(lines)
