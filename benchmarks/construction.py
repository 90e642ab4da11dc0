"""Error slopes and sizes of constructed networks, and the CPU time from a formula to a network.

python -m benchmarks.construction
"""

import time
from itertools import product

import numpy as np

from relufit import construct
from relufit.formula import parse_formula

LAYOUTS = ("wide", "deep")
STEPS = {1: (4, 8, 16, 32, 64), 2: (4, 6, 8, 11, 16)}  # the values of M, by dimension
TEN_INPUTS = (
    "2*log(x1*x2 + 4*x3 + abs(tan(x4)) + 0.1) + x3^4*x5^2*x6 - x4*x7"
    " + (3*x8^2 + x9 + 2)^(0.1 + 4*x10^2)"
)
FORMULAS = [
    ("sin(3*x + 2*y)", (0, 1), 1e-4),
    ("sin(3*x + 2*y)", (0, 1), 1e-9),
    ("sin(1000*x)", (0, 1), 1e-6),
    ("sqrt(x)", (0, 1), 1e-6),
    ("log(x)", (1e-9, 1), 1e-6),
    ("x / (x + y)", (0.01, 1), 1e-4),
    ("hypot(x, y)", (-1, 1), 1e-6),
    (TEN_INPUTS, (0, 1), 1e-4),
]


def wave(X: np.ndarray) -> np.ndarray:
    return np.sin(X @ [3.0, 2.0][: X.shape[1]] + 0.5)


def cusp(X: np.ndarray) -> np.ndarray:
    return (abs(X - 1 / 3) ** 1.5).mean(axis=1)


def forward(layers: list, h: np.ndarray) -> np.ndarray:
    for W, b in layers[:-1]:
        h = np.maximum(h @ W + b, 0)
    return (h @ layers[-1][0] + layers[-1][1])[:, 0]


def slopes() -> None:
    print("| layout | d | p | error slope | at the largest M: depth x width | error | bound |")
    print("|---" * 7 + "|")
    rng = np.random.default_rng(0)
    for layout, d, p in product(LAYOUTS, STEPS, (1, 1.5, 2, 3)):
        f, C = (cusp, 1.5 * 2**0.5) if p == 1.5 else (wave, 3.0**p)
        errors = []
        for M in STEPS[d]:
            built = construct(f, [(0, 1)] * d, layout=layout, M=M, p=p, C=C)
            in_step = rng.integers(0, 8 * M * M + 1, (1000, d)) / (8 * M * M)
            X = np.vstack([*product((0, 1 / 3, 1), repeat=d), in_step, rng.random((1000, d))])
            errors.append(abs(forward(built.network.layers(sparse=True), X) - f(X)).max())
        slope = np.polyfit(np.log(STEPS[d]), np.log(errors), 1)[0]
        last = f"{built.network.depth} x {built.network.width} | {errors[-1]:.1e}"
        print(f"| {layout} | {d} | {p} | {slope:.2f} | {last} | {built.bound:.1e} |")


def timings() -> None:
    print("| formula | each range | tolerance | wide | seconds | deep | seconds |")
    print("|---" * 7 + "|")
    for text, side, tolerance in FORMULAS:
        cells = ["10 inputs" if text == TEN_INPUTS else f"`{text}`", str(side), f"{tolerance:.0e}"]
        box = dict.fromkeys(parse_formula(text).variables, side)
        for layout in LAYOUTS:
            start = time.process_time()
            network = construct(text, box, tolerance, layout).network
            cells += [f"{network.depth} x {network.width}", f"{time.process_time() - start:.2f}"]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    slopes()
    print()
    timings()
