"""An imported network must give its source's answers on probe rows, or it is refused.

Reading a model's weights misses whatever else it does: a hook, a subclass's own method, a product
over a third axis. Running it misses none of them. Both sides run in float64, so they may differ
only by rounding. That is in proportion to the size s of the numbers on the way, which starts as
|x| and passes each layer as s^2 <- s^2 @ W^2 + b^2.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relufit.network.network import Network

PROBES = 128  # of each kind
SCALES = np.geomspace(1e-2, 1e5, PROBES)[:, None]  # a clamp shows only far from the middle
TOLERANCE = 1e-10  # of the size


@dataclass(frozen=True)
class Imported:
    """`source` runs the model that `network` was read from, on float64 (rows, inputs)."""

    network: Network
    source: Callable[[np.ndarray], np.ndarray]

    def check(self, given: np.ndarray) -> None:
        """`given` are the user's own inputs, (rows, inputs); there may be none."""
        layers = [(layer.weights, layer.bias) for layer in self.network.members[0].layers]
        rows = np.vstack([given[:: len(given) // PROBES + 1], _probe_rows(*layers[0])])
        ours = Network.from_layers(layers).evaluate(rows)
        theirs = self.run(rows)
        if theirs.size != ours.size:
            raise _refusal(f"it gives {theirs.size:,} values where its layers give {ours.size:,}")
        theirs, squares = theirs.reshape(ours.shape), rows**2
        with np.errstate(over="ignore", invalid="ignore"):
            for W, b in layers:
                squares = np.minimum(squares @ W**2 + b**2, 1e200)
            apart = ~np.isclose(theirs, ours, rtol=0, atol=TOLERANCE * np.sqrt(squares))
        if apart.any():
            one, other = theirs[apart][0], ours[apart][0]
            raise _refusal(f"on a probe row it gives {one:.10g} where its layers give {other:.10g}")

    def run(self, rows: np.ndarray) -> np.ndarray:
        try:
            with np.errstate(all="ignore"):
                return np.asarray(self.source(rows.copy()), float)
        except Exception as error:  # it is the user's code, or another library's
            raise _refusal(f"it fails on rows of {rows.shape[1]} numbers ({error})") from error


def _probe_rows(W: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Rows at every scale: around zero, and around the place where the first layer's kinks meet."""
    W, b, rng = W[:, :PROBES], b[:PROBES], np.random.default_rng(0)
    lengths = np.linalg.norm(W, axis=1)
    spread = 1 / np.where(lengths > 0, lengths, 1)
    middle = np.linalg.lstsq(W.T * spread, -b)[0]
    near_zero, near_kinks = SCALES * rng.normal(size=(2, PROBES, len(W)))
    return np.vstack([(middle + near_kinks) * spread, near_zero])


def _refusal(finding: str) -> ValueError:
    return ValueError(
        f"This model is not just its ReLU layers: {finding}. Remove any hook, overridden method "
        "or extra axis, so that it maps each row of inputs to a row of outputs by its layers alone."
    )
