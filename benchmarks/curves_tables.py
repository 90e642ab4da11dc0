"""The pieces that `tabulate` needs, beside a count that no table can go below.

    python -m benchmarks.curves_tables THERMOCOUPLE.csv

The file has the columns x and y.
"""

import sys
import time

import numpy as np
import pandas as pd

from relufit import tabulate


def one_line_fits(x: np.ndarray, y: np.ndarray, tolerance: float) -> bool:
    """By bisection on the slope, in which the spread of the errors is convex."""
    slopes = np.diff(y) / np.diff(x)
    low, high = slopes.min(), slopes.max()
    for _ in range(45):
        errors = y - (slope := (low + high) / 2) * x
        if np.ptp(errors) <= 2 * tolerance:
            return True
        low, high = (slope, high) if errors.argmax() > errors.argmin() else (low, slope)
    return False


def least_possible(x: np.ndarray, y: np.ndarray, tolerance: float) -> int:
    """The fewest lines that cover a dense grid within the tolerance, even if they need not meet."""
    start = pieces = 0
    while start < len(x):
        fits, fails = start + 2, len(x) + 1
        while fails - fits > 1:
            stop = min((fits + fails) // 2, start + 2 * (fits - start))
            if one_line_fits(x[start:stop], y[start:stop], tolerance):
                fits = stop
            else:
                fails = stop
        start, pieces = fits, pieces + 1
    return pieces


def cases(thermocouple: pd.DataFrame) -> list[tuple]:
    """Name, source, interval, the dense grid's x and y, and tolerances."""
    u = np.linspace(0, 1, 20_001)
    degrees = np.linspace(thermocouple.x.min(), thermocouple.x.max(), 10 * len(thermocouple) - 9)
    volts = np.interp(degrees, thermocouple.x, thermocouple.y)
    return [
        ("x^2", "x^2", (0, 1), u, u**2, [1e-3]),
        ("exp", np.exp, (0, 1), u, np.exp(u), [1e-3, 1e-4, 1e-5]),
        ("sqrt", np.sqrt, (0, 1), u**4, u**2, [1e-2, 1e-3, 1e-4]),
        ("thermocouple", thermocouple, None, degrees, volts, [0.05, 0.01, 0.002]),
    ]


if __name__ == "__main__":
    print("function, tolerance: pieces, least possible, even, classical, seconds")
    for name, source, interval, x, y, tolerances in cases(pd.read_csv(sys.argv[1])):
        for tolerance in tolerances:
            start = time.process_time()
            table = tabulate(source, interval, tolerance)
            seconds = time.process_time() - start
            try:
                even = tabulate(source, interval, tolerance, even=True).pieces
            except ValueError:
                even = "too many"
            counts = (table.pieces, least_possible(x, y, tolerance), even, table.classical_pieces)
            print(f"{name}, {tolerance:g}:", *counts, f"{seconds:.2f}")
