"""A torch Sequential, as it computes in evaluation mode."""

from typing import Any

import numpy as np
from torch import nn

from relufit.deploy.importing.steps import Folder
from relufit.network.network import Network


def from_torch(model: Any) -> Network:
    folder = Folder()
    _add(folder, model)
    return Network.from_layers(folder.layers())


def _add(folder: Folder, module: Any) -> None:
    if _acts_as(module, nn.Sequential):
        for child in module:
            _add(folder, child)
    elif _acts_as(module, nn.Linear):
        folder.multiply(_numbers(module.weight).T)
        folder.rescale(shift=_numbers(module.bias))
    elif _acts_as(module, nn.ReLU):
        folder.relu()
    elif _acts_as(module, nn.BatchNorm1d) and module.running_mean is not None:
        scale = _numbers(module.weight, 1) / np.sqrt(_numbers(module.running_var) + module.eps)
        folder.rescale(scale, _numbers(module.bias) - _numbers(module.running_mean) * scale)
    elif not any(_acts_as(module, idle) for idle in (nn.Identity, nn.Dropout, nn.Flatten)):
        raise ValueError(
            f"Cannot turn {type(module).__name__} into ReLU layers. Use a Sequential of Linear, "
            "ReLU, BatchNorm1d, Dropout, Flatten and Identity."
        )


def _acts_as(module: Any, kind: Any) -> bool:
    """A subclass with its own forward pass may compute anything."""
    return isinstance(module, kind) and type(module).forward is kind.forward


def _numbers(tensor: Any, absent: float = 0) -> np.ndarray:
    return np.array(absent, float) if tensor is None else tensor.detach().cpu().double().numpy()
