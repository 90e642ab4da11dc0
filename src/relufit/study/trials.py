"""A run of the three statistical studies: draw a sample, fit one method, measure its L2 error."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from relufit.study.compared_methods import LABELS, REGIMES, WITH_STARTS, Method
from relufit.study.functions import BAUER_KOHLER, OF_FIVE_INPUTS, BenchmarkFunction
from relufit.study.rough_models import MODELS, hardest_node
from relufit.study.settings import StudySettings, check_choice

TEST_ROWS = 10_000
MAX_CELLS = 20_000_000
TARGETS = (
    BAUER_KOHLER
    | OF_FIVE_INPUTS
    | {name: BenchmarkFunction(model.n_inputs, model.evaluate) for name, model in MODELS.items()}
)


@dataclass(frozen=True)
class Trial:
    """Inputs beyond the function's own are idle. `noise` is a share of the function's IQR."""

    function: str
    d: int
    n: int
    noise: float
    method: str
    starts: int | None
    seed: int
    repeat: int

    def __post_init__(self) -> None:
        check_choice("method", self.method, LABELS)
        if self.method in REGIMES:
            check_choice(f"function, for the method {self.method},", self.function, MODELS)
        if self.d < (needed := TARGETS[self.function].n_inputs):
            raise ValueError(f"{self.function} has {needed} inputs, so d cannot be {self.d}.")
        if self.n * self.d > MAX_CELLS:
            raise ValueError(f"n times d is at most {MAX_CELLS:,}; got {self.n:,} x {self.d:,}.")

    @property
    def _own_seed(self) -> int:
        """The same for every method, d and noise level, so that their comparisons are paired."""
        return int(np.random.default_rng([self.seed, self.repeat, self.n]).integers(2**31))

    def sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """X, noisy y, fresh X and the true values there."""
        target = TARGETS[self.function]
        X, y, fresh, truth = target.sample(self.n, self.noise, self._own_seed, TEST_ROWS)
        if idle := self.d - target.n_inputs:
            rng = np.random.default_rng([self._own_seed, self.d])
            order = rng.permutation(
                self.d
            )  # so that coming first cannot help the inputs that count
            X, fresh = (np.hstack([A, rng.random((len(A), idle))])[:, order] for A in (X, fresh))
        return X, y, fresh, truth

    def measure(self) -> dict[str, float]:
        X, y, fresh, truth = self.sample()
        node = hardest_node(MODELS[self.function]) if self.function in MODELS else None
        fitted = Method(self.method, self._own_seed, self.starts or 1, node).fit(X, y)
        found = {
            "error": float(np.mean((fitted.predict(fresh) - truth) ** 2)),
            "constant_error": float(np.mean((y.mean() - truth) ** 2)),
        }
        if network := getattr(fitted, "network_", None):
            found |= {"depth": network.depth, "width": network.width}
        return found


def plan_trials(settings: StudySettings) -> list[Trial]:
    """Repetition by repetition, so that a study stopped early can be drawn with fewer of them."""
    for name in settings["function"]:
        check_choice("function", name, TARGETS)
    (repeats,), (starts,), (seed,) = (settings[name] for name in ("repeats", "starts", "seed"))
    cases = list(product(*(settings[name] for name in ("function", "n", "noise", "method"))))
    return [
        Trial(name, d, n, noise, method, starts if method in WITH_STARTS else None, seed, repeat)
        for repeat in range(repeats)
        for name, n, noise, method in cases
        for d in settings.get("d", [TARGETS[name].n_inputs])
    ]
