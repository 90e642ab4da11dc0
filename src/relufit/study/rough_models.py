"""One hierarchical model of each kind, made of pieces that are no smoother than they claim.

A rate is a statement about the worst function of a class. A piece such as sin(3x), or one with a
single kink, is learned faster than any such rate, and so would test nothing.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from relufit.construction import models
from relufit.construction.models import HierarchicalModel, Smooth

SMOOTHNESS = 2.0
N_INPUTS = 6
HIGHEST_FREQUENCY = {1: 64, 2: 32}  # by arguments; far finer than 12,800 noisy rows resolve
SPREAD = 0.2  # about 0.5, so that a piece's values are fit to be another's argument


@dataclass(frozen=True, eq=False)
class RoughPiece:
    """0.5 + the real part of the sum of c[k] exp(i pi k . u), for one or two arguments u.

    With K arguments, |c[k]| falls as |k|^-(p + K/2) and the phases are random. So the squared
    error of leaving out what is finer than h is of order h^(2p), everywhere.
    """

    coefficients: np.ndarray

    @classmethod
    def random(cls, arguments: int, seed: int) -> "RoughPiece":
        top = HIGHEST_FREQUENCY[arguments]
        k = np.indices((top + 1, 2 * top + 1)[:arguments], float)
        k[1:] -= top
        squares = (k**2).sum(axis=0)
        sizes = (squares > 0) * (2 + squares) ** (-SMOOTHNESS / 2 - arguments / 4)
        phases = np.exp(2j * np.pi * np.random.default_rng(seed).random(sizes.shape))
        return cls(phases * sizes * SPREAD / np.sqrt((sizes**2).sum() / 2))

    def __call__(self, U: np.ndarray) -> np.ndarray:
        top = len(self.coefficients) - 1
        values = np.vander(np.exp(1j * np.pi * U[:, 0]), top + 1, True) @ self.coefficients
        if self.coefficients.ndim == 2:
            turn = np.exp(1j * np.pi * U[:, 1])
            values = (values * np.vander(turn, 2 * top + 1, True)).sum(axis=1) / turn**top
        return 0.5 + values.real


def _models() -> dict[str, HierarchicalModel]:
    seeds = count()

    def g(arguments: int = 1) -> Smooth:
        return Smooth(RoughPiece.random(arguments, next(seeds)), SMOOTHNESS)

    def a() -> np.ndarray:
        direction = np.random.default_rng(next(seeds)).standard_normal(N_INPUTS)
        return direction / np.linalg.norm(direction)

    def three(first: int) -> list[tuple[Smooth, int]]:
        return [(g(), j) for j in range(first, first + 3)]

    lower = models.generalized_hierarchical_interaction([(g(2), [a(), a()])])
    return {
        "additive": models.additive([g() for _ in range(N_INPUTS)]),
        "single-index": models.single_index(g(), a()),
        "projection-pursuit": models.projection_pursuit([(g(), a()) for _ in range(3)]),
        "horowitz-mammen": models.horowitz_mammen(g(), [*three(0), (g(), three(3))]),
        "interaction": models.interaction({(j, j + 1): g(2) for j in range(0, N_INPUTS, 2)}),
        "hierarchical": models.generalized_hierarchical_interaction([(g(2), [a(), lower])]),
    }


MODELS = _models()


def hardest_node(model: HierarchicalModel) -> tuple[float, int]:
    """The pair (p, K) that decides the rate."""
    return max(model.constraints, key=lambda pair: pair[1] / pair[0])
