"""Everything that the page may ask. Each number is checked here, which caps a request's work."""

from collections.abc import Iterator, Mapping
from typing import Any

from relufit.explorer import beyond_one_layer, curve_fits, target_curves
from relufit.explorer.curve_fits import Item
from relufit.explorer.gradient_descent import METHODS, Run
from relufit.explorer.target_curves import TargetCurve
from relufit.explorer.user_table import UserTable

MAX_SEED = 9999
MAX_HEIGHTS = 200  # in a drawing
ON_NO_TARGET = {
    "activations": beyond_one_layer.activation_fits,
    "folds": beyond_one_layer.folds,
    "surfaces": beyond_one_layer.surfaces,
}
ON_A_TARGET = ("target", "even", "training", "solved-sweep", "trained-sweep")


def answer(
    name: str, question: Mapping[str, Any], tables: Mapping[str, UserTable]
) -> Iterator[Item]:
    """The items of the answer, each as soon as it is ready. A bad question is a ValueError."""
    if name in ON_NO_TARGET:
        yield from ON_NO_TARGET[name]()
        return
    target = read_target(question.get("target"), tables)
    if name == "target":
        yield target.describe()
    elif name == "even":
        width = _whole(question.get("width"), "width", 1, target_curves.MAX_WIDTH)
        yield curve_fits.even_fit(target, min(width, target.max_width))
    elif name == "training":
        run = Run(
            _whole(question.get("width"), "width", 1, target_curves.MAX_WIDTH),
            _whole(question.get("seed"), "seed", 1, MAX_SEED),
            _number(question.get("rate"), "rate", 0, max(curve_fits.RATES)),
        )
        yield from (
            frame for _, frame in curve_fits.training_frames(target, [run], _method(question))
        )
    elif name == "solved-sweep":
        yield from curve_fits.solved_sweep(target)
    else:
        yield from curve_fits.trained_sweep(target, _method(question))


def read_target(spelled: Any, tables: Mapping[str, UserTable]) -> TargetCurve:
    match spelled:
        case {"curve": str(name)} if name in target_curves.CURVES:
            return target_curves.from_formula(*target_curves.CURVES[name])
        case {"formula": str(text), "low": low, "high": high}:
            ends = (_number(end, "Each end of the interval", -1e15, 1e15) for end in (low, high))
            return target_curves.from_formula(text, *ends)
        case {"heights": list(heights)} if 2 <= len(heights) <= MAX_HEIGHTS:
            return target_curves.from_drawing(tuple(_number(h, "A height", -1, 1) for h in heights))
        case {"table": str(key), "x": x, "y": y}:
            if key not in tables:
                raise ValueError("The server no longer holds this file. Open it again.")
            names = list(tables[key].columns)
            pair = (names[_whole(place, "A column", 0, len(names) - 1)] for place in (x, y))
            return target_curves.from_table(tables[key], *pair)
    raise ValueError("The target must be a built-in curve, a formula, a drawing or two columns.")


def _method(question: Mapping[str, Any]) -> str:
    if question.get("method") not in METHODS:
        raise ValueError(f"method must be {' or '.join(METHODS)}.")
    return question["method"]


def _number(value: Any, name: str, low: float, high: float) -> float:
    if not (isinstance(value, int | float) and low <= value <= high):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}.")
    return float(value)


def _whole(value: Any, name: str, low: int, high: int) -> int:
    if not (isinstance(value, int) and low <= value <= high):
        raise ValueError(f"{name} must be a whole number from {low} to {high}.")
    return int(value)
