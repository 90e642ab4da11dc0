"""Everything that the page may ask. Each number is checked here, which caps a request's work."""

from collections.abc import Iterator, Mapping
from typing import Any

from relufit.explorer import beyond_one_layer, curve_fits, many_inputs, target_curves
from relufit.explorer.curve_fits import Item
from relufit.explorer.gradient_descent import METHODS, Run
from relufit.explorer.target_curves import TargetCurve
from relufit.explorer.user_table import UserTable
from relufit.formula import parse_formula

MAX_SEED = 9999
MAX_HEIGHTS = 200  # in a drawing
ON_NO_TARGET = {
    "activations": beyond_one_layer.activation_fits,
    "folds": beyond_one_layer.folds,
    "surfaces": beyond_one_layer.surfaces,
}
ON_A_TARGET = ("target", "even", "training", "solved-sweep", "trained-sweep")
NAMES = (*ON_NO_TARGET, *ON_A_TARGET, "many-inputs")


def answer(
    name: str, question: Mapping[str, Any], tables: Mapping[str, UserTable]
) -> Iterator[Item]:
    """The items of the answer, each as soon as it is ready. A bad question is a ValueError."""
    if name in ON_NO_TARGET:
        yield from ON_NO_TARGET[name]()
        return
    if name == "many-inputs":
        idle = _whole(question.get("idle"), "idle", 0, max(many_inputs.IDLE))
        yield from many_inputs.sweep(_one_of(question, "model", many_inputs.NAMES), idle)
        return
    target = read_target(question.get("target"), tables)
    if name == "target":
        yield target.describe() | {"widths": curve_fits.sweep_widths(target)}
    elif name == "even":
        width = _whole(question.get("width"), "width", 1, target_curves.MAX_WIDTH)
        yield curve_fits.even_fit(target, min(width, target.max_width))
    elif name == "training":
        run = Run(
            _whole(question.get("width"), "width", 1, target_curves.MAX_WIDTH),
            _whole(question.get("seed"), "seed", 1, MAX_SEED),
            _number(question.get("rate"), "rate", 0, max(curve_fits.RATES)),
        )
        frames = curve_fits.training_frames(target, [run], _one_of(question, "method", METHODS))
        yield from (frame for _, frame in frames)
    elif name == "solved-sweep":
        yield from curve_fits.solved_sweep(target)
    else:
        yield from curve_fits.trained_sweep(target, _one_of(question, "method", METHODS))


def read_target(spelled: Any, tables: Mapping[str, UserTable]) -> TargetCurve:
    match spelled:
        case {"curve": str(name)} if name in target_curves.CURVES:
            return target_curves.from_formula(*target_curves.CURVES[name])
        case {"formula": str(text), "low": low, "high": high}:
            return target_curves.from_formula(text, _end(low, "start"), _end(high, "end"))
        case {"heights": list(heights)} if 2 <= len(heights) <= MAX_HEIGHTS:
            return target_curves.from_drawing(tuple(_number(h, "A height", -1, 1) for h in heights))
        case {"table": str(key), "x": x, "y": y}:
            if key not in tables:
                raise ValueError("The server no longer holds this file. Open it again.")
            names = list(tables[key].columns)
            pair = (names[_whole(place, "A column", 0, len(names) - 1)] for place in (x, y))
            return target_curves.from_table(tables[key], *pair)
    raise ValueError("The target must be a built-in curve, a formula, a drawing or two columns.")


def _end(typed: Any, which: str) -> float:
    """An end of a formula's interval, which may itself be a formula such as 2*pi."""
    name = f"The interval's {which}"
    try:
        value = parse_formula(str(typed).strip() or "missing").tree
    except ValueError as error:
        raise ValueError(f"{name} cannot be read. {error}") from None
    return _number(value, name, -1e15, 1e15)


def _one_of(question: Mapping[str, Any], name: str, choices: tuple[str, ...]) -> str:
    if question.get(name) not in choices:
        raise ValueError(f"{name} must be {' or '.join(choices)}.")
    return question[name]


def _number(value: Any, name: str, low: float, high: float) -> float:
    if not (isinstance(value, int | float) and low <= value <= high):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}.")
    return float(value)


def _whole(value: Any, name: str, low: int, high: int) -> int:
    if not (isinstance(value, int) and low <= value <= high):
        raise ValueError(f"{name} must be a whole number from {low} to {high}.")
    return int(value)
