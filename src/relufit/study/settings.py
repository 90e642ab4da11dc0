"""What a study can be asked to vary, and within which limits."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

StudySettings = Mapping[str, tuple[Any, ...]]

MAX_RUNS = 200_000
SINGLE = ("repeats", "starts", "seed")
NUMBERS = {
    "n": (int, 10, 1_000_000),
    "d": (int, 1, 1000),
    "M": (int, 2, 1000),
    "p": (float, 0.5, 6),
    "noise": (float, 0, 100),
    "repeats": (int, 1, 1000),
    "starts": (int, 1, 100),
    "seed": (int, 0, 2**32),
}


def settle(study: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> StudySettings:
    """Each setting as a tuple of distinct values, numbers rising. None means the default."""
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() - defaults.keys():
        raise ValueError(f"The {study} study has no setting {name}; it has {', '.join(defaults)}.")
    chosen = {**defaults, **given}.items()
    settings = {name: _values(name, value) for name, value in chosen if value is not None}
    runs = math.prod(map(len, settings.values())) * settings.get("repeats", (1,))[0]
    if runs > MAX_RUNS:
        raise ValueError(f"That is {runs:,} runs, and the limit is {MAX_RUNS:,}. Ask for fewer.")
    return settings


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if value not in list(choices):
        raise ValueError(f"The {name} must be one of {', '.join(choices)}; got {value!r}.")


def _values(name: str, given: Any) -> tuple[Any, ...]:
    values = np.ravel(np.array(given, object)).tolist()
    if not values or (name in SINGLE and len(values) > 1):
        raise ValueError(f"Give {'one value' if name in SINGLE else 'a value'} for {name}.")
    if name not in NUMBERS:
        return tuple(dict.fromkeys(map(str, values)))
    kind, low, high = NUMBERS[name]
    for value in values:
        is_number = isinstance(value, int | float | np.number)
        if not (is_number and low <= value <= high and kind(value) == value):
            whole = "whole " if kind is int else ""
            raise ValueError(f"{name} is a {whole}number from {low} to {high:,}; got {value!r}.")
    return tuple(sorted(set(map(kind, values))))
