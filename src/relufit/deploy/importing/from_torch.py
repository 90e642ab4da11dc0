"""A torch Sequential, as it computes in evaluation mode."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from relufit.deploy.importing.checking import Imported
from relufit.deploy.importing.folding import Folder
from relufit.network.network import Network


def from_torch(model: Any) -> Imported:
    # Pruning and weight norms leave computed tensors on a module, and those cannot be deep-copied.
    held = (value for module in model.modules() for value in vars(module).values())
    computed = {id(value): value.detach().clone() for value in held if torch.is_tensor(value)}
    copy = deepcopy(model, computed).cpu().double().eval()

    def run(rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return copy(torch.from_numpy(rows)).numpy()

    # Those tensors are computed afresh by a forward pass, and are stale until one has run.
    stale = Imported(_read(copy), run)
    stale.run(np.zeros((2, stale.network.n_inputs)))
    return Imported(_read(copy), run)


def _read(model: Any) -> Network:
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
        mean, variance = _numbers(module.running_mean), _numbers(module.running_var) + module.eps
        folder.normalise(_numbers(module.weight, 1), _numbers(module.bias), mean, variance)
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
