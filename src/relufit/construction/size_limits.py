"""What is too large or too fine to build, and the messages that say so."""

import math
from dataclasses import dataclass

MAX_WEIGHTS = 10_000_000  # non-zero ones
MAX_NEURONS = 1_000_000
MAX_DEPTH = 20_000


@dataclass(frozen=True)
class Size:
    depth: float = 0.0
    neurons: float = 0.0
    weights: float = 0.0

    def beside(self, other: "Size") -> "Size":
        depth = max(self.depth, other.depth)
        return Size(depth, self.neurons + other.neurons, self.weights + other.weights)

    def __str__(self) -> str:
        return (
            f"about {_rough(self.depth)} layers, {_rough(self.neurons)} neurons and "
            f"{_rough(self.weights)} non-zero weights"
        )


def check_size(name: str, size: Size) -> None:
    if size.weights > MAX_WEIGHTS or size.neurons > MAX_NEURONS or size.depth > MAX_DEPTH:
        raise ValueError(
            f"The network for {name} would take {size}; the limits are {MAX_DEPTH:,}, "
            f"{MAX_NEURONS:,} and {MAX_WEIGHTS:,}. Ask for less accuracy, or use a smaller box, "
            "a higher p or the wide layout."
        )


def out_of_reach(name: str, rounding: float, allowance: float, size: Size) -> ValueError:
    if not math.isfinite(rounding):
        return ValueError(f"The error bound for {name} overflows float64. Use a smaller box.")
    return ValueError(
        f"In float64, {name} cannot be held to {allowance:.2g}: it would take {size}, and rounding "
        f"alone could reach {rounding:.2g}. Raise the tolerance, or use a smaller box."
    )


def _rough(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}" if count < 1e12 else f"{min(count, 1e300):.1e}"
