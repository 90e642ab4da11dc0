"""The interface between a loss and the solvers, the race and the blend.

A member gives a *raw* prediction, and the link's inverse turns that into the predicted target.
Both `raw` and `target` are (..., rows, outputs), on the scale of `Likelihood.scaling`.
The minibatch solver needs the gradient alone. Gauss-Newton and the blend use iteratively
reweighted least squares: they fit the *working target*, raw - gradient / curvature, with the
curvature as its weight.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from relufit.training.backends import Array
from relufit.training.data.encoding import Rows
from relufit.training.data.targets import Scaling


@dataclass(frozen=True)
class Link:
    """From the predicted target to the raw prediction, and back."""

    forward: Callable[[np.ndarray], np.ndarray]
    inverse: Callable[[np.ndarray], np.ndarray]


IDENTITY = Link(np.asarray, np.asarray)
LONGEST_STEP = 20.0  # from a raw prediction to its working target, under a link that flattens out


class Likelihood(ABC):
    """`has_noise`: whether a noise level is estimated, as it is not for counts or classes.
    `drops_wild_targets`: whether the solvers must ask `kept`.
    `couples_outputs`: whether outputs mean something only together, and so are blended alike."""

    link: ClassVar[Link] = IDENTITY
    has_noise: ClassVar[bool] = True
    drops_wild_targets: ClassVar[bool] = False
    couples_outputs: ClassVar[bool] = False

    @abstractmethod
    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The loss of each row and output."""

    @abstractmethod
    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        """Of `value` in `raw`, as a new array of the namespace `xp`."""

    @abstractmethod
    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        """Positive weights, under which a squared error pulls as this loss does.

        `noise` is the noise's variance per output, where a solver knows it.
        """

    def working_target(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return raw - self.gradient(np, raw, target) / self.curvature(raw, target)

    def scaling(self, targets: np.ndarray, weights: np.ndarray) -> Scaling:
        """How the user's targets are standardised."""
        return Scaling.of(targets, weights)

    def for_rows(self, rows: Rows) -> "Likelihood":
        """This likelihood with any settings that follow from the rows."""
        return self

    def errors(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Prediction minus target, as far as it tells of the noise."""
        return self.link.inverse(raw) - target

    def start(self, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Per output, the raw prediction of a fit that reads no input."""
        if self.link is IDENTITY:  # whose targets are centred
            return np.zeros(target.shape[-1])
        return self.link.forward(np.average(target, 0, weights))

    def best_gain(self, raw: np.ndarray, target: np.ndarray, weights: np.ndarray) -> float:
        """A factor for these raw predictions, if they tend to need one."""
        return 1.0

    def best_shift(self, raw: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Per output, a constant to add to these raw predictions, if they tend to need one."""
        return np.zeros(raw.shape[-1])

    def kept(self, xp: Any, raw: Array, target: Array, noise: Any = 0.0) -> Array:
        """Whether each target still counts, once a solver has had a start."""
        return xp.ones_like(raw) > 0

    def judged(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(rows, outputs): the targets by which candidates, the first axis of `raw`, compare."""
        return np.ones(target.shape, bool)

    def compare(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(candidates, rows) losses, on one scale for all candidates."""
        return self.value(raw, target).mean(axis=-1)


class LocationLikelihood(Likelihood):
    """A loss of the error alone, so that the working target is the target itself."""

    def working_target(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return target
