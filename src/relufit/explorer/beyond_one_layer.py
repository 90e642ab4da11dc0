"""The three pictures of step 7: other activations, depth, and two inputs."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import expit

from relufit.construction import square_network
from relufit.explorer.curve_fits import Item
from relufit.network import algebra
from relufit.network.network import Network
from relufit.network.polyline import Polyline

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda t: np.maximum(t, 0),
    "logistic": expit,
    "tanh": np.tanh,
    "cubic": lambda t: t**3,
}
ACTIVATION_UNITS = 24
FOLDS = 7
SURFACE_UNITS = 14


def activation_fits() -> Iterator[Item]:
    """Least squares on evenly spread units, which get steeper as they get closer."""
    x, t = np.linspace(0, 1, 241), np.linspace(-3, 3, 41)
    y = np.sin(10 * x**2)
    for name, activation in ACTIVATIONS.items():
        curves, errors = [], []
        for width in range(1, ACTIVATION_UNITS + 1):
            centres = (np.arange(width) + 0.5 * (name != "relu")) / width
            units = activation(2 * np.sqrt(width) * (x[:, None] - centres))
            fitted = _with_constant(units) @ _least_squares(units, y)
            curves.append(fitted.round(3).tolist())
            errors.append(float(np.mean((fitted - y) ** 2)))
        shape = {"x": t.tolist(), "y": activation(t).tolist()}
        target = {"x": x.tolist(), "y": y.tolist()}
        yield {"name": name, "shape": shape, "target": target, "curves": curves, "errors": errors}


def folds() -> Iterator[Item]:
    """For each depth, the tent map applied that many times, and x^2 from as many folds."""
    tent = Network.from_layers([([[1.0, 1.0]], [0.0, -0.5]), ([[2.0], [-4.0]], [0.0])])
    network = tent
    for depth in range(1, FOLDS + 1):
        saw = Polyline.from_network(network, (0, 1))
        square = Polyline.from_network(square_network(2 / 4 ** (depth + 1)).network, (0, 1))
        middles = (square.x[:-1] + square.x[1:]) / 2  # where a chord is furthest from a parabola
        yield {
            "units": sum(network.widths),
            "saw": {"x": saw.x.tolist(), "y": saw.y.tolist()},
            "square": {"x": square.x.tolist(), "y": square.y.tolist()},
            "worst": float(np.abs(square(middles) - middles**2).max()),
        }
        network = algebra.compose(tent, network)


def surfaces() -> Iterator[Item]:
    """A hill on the square [-1, 1]^2, fitted with one more unit each time.

    Each new unit is the one of many drawn at random that lowers the error most.
    """
    X = np.stack(np.meshgrid(*[np.linspace(-1, 1, 21)] * 2), axis=-1).reshape(-1, 2)
    z = np.exp(-2 * ((X - [0.1, -0.05]) ** 2).sum(axis=1))
    angles, offsets = np.random.default_rng(0).uniform([0, -1], [2 * np.pi, 1], (400, 2)).T
    pool = np.column_stack([np.cos(angles), np.sin(angles), offsets])
    outputs = np.maximum(_with_constant(X) @ pool.T, 0)
    chosen: list[int] = []
    regions = [np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])]
    for _ in range(SURFACE_UNITS):
        basis = np.linalg.qr(_with_constant(outputs[:, chosen]))[0]
        new = outputs - basis @ (basis.T @ outputs)
        chosen.append(int(np.argmax((z @ new) ** 2 / ((new**2).sum(axis=0) + 1e-9))))
        lines, weights = pool[chosen], _least_squares(outputs[:, chosen], z)
        network = Network.from_layers(
            [(lines[:, :2].T, lines[:, 2]), (weights[:-1, None], weights[-1:])]
        )
        halves = (_clip(region, side * lines[-1]) for region in regions for side in (1, -1))
        regions = [half for half in halves if len(half)]
        yield {
            "lines": lines.tolist(),
            "regions": [np.c_[r, network.predict(r)].round(5).tolist() for r in regions],
            "error": float(np.mean((network.predict(X) - z) ** 2)),
        }


def _with_constant(columns: np.ndarray) -> np.ndarray:
    return np.column_stack([columns, np.ones(len(columns))])


def _least_squares(units: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The output weights, then the constant."""
    return np.linalg.lstsq(_with_constant(units), y, rcond=1e-10)[0]


def _clip(corners: np.ndarray, line: np.ndarray) -> np.ndarray:
    """The part of a convex polygon where the unit with this line is on."""
    heights, kept = _with_constant(corners) @ line, []
    for i in range(len(corners)):
        before, here = heights[i - 1], heights[i]
        if (before > 0) != (here > 0):
            kept.append(corners[i - 1] + (corners[i] - corners[i - 1]) * before / (before - here))
        if here > 0:
            kept.append(corners[i])
    return np.array(kept)
