"""Activations for training. Each overwrites z with its value, and returns its derivative."""

from collections.abc import Callable
from typing import Any

from relufit.training.backends import Array

Activation = Callable[[Any, Array], Array]


def relu(xp: Any, z: Array) -> Array:
    active = z > 0
    z *= active
    return active


def silu(xp: Any, z: Array) -> Array:
    gate = z * 0.5
    xp.tanh(gate, out=gate)
    gate *= 0.5
    gate += 0.5
    z *= gate
    slope = 1 - gate
    slope *= z
    slope += gate
    return slope
