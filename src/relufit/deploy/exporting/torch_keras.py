"""A Sequential for torch, and one for Keras. Both are measured by running them."""

import shutil
import tempfile
import warnings
import zipfile
from functools import partial
from typing import Any

import numpy as np

from relufit._util.atomic import replacing
from relufit.deploy.exporting.dense_layers import dense_layers
from relufit.deploy.exporting.draft import Draft, Path, Source
from relufit.deploy.extras import require

KERAS_64 = (
    "Keras rounds this float64 model to float32, unless you first call "
    'keras.config.set_x64_mode("explicit_x64") and keras.config.set_floatx("float64").'
)


def torch_draft(source: Source, kind: type) -> Draft:
    torch = require("torch")
    modules = []
    for W, b in dense_layers(source.network, kind, "torch layers"):
        linear = torch.nn.Linear(*W.shape, device="meta")  # leaves the user's random state alone
        linear.weight = torch.nn.Parameter(torch.from_numpy(np.ascontiguousarray(W.T)))
        linear.bias = torch.nn.Parameter(torch.from_numpy(b))
        modules += [linear, torch.nn.ReLU()]
    model = torch.nn.Sequential(*modules[:-1]).eval()

    def run(inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return model(torch.from_numpy(inputs.astype(kind))).numpy()

    def write(path: Path, description: list[str]) -> None:
        model.description = "\n".join(description)
        with replacing(path) as file:
            torch.save(model, file)

    return Draft(run, write, model)


def keras_draft(source: Source, kind: type) -> Draft:
    keras, dtype = require("keras"), np.dtype(kind).name
    layers = dense_layers(source.network, kind, "Keras layers")
    if kind is np.float64:
        _let_keras_use_float64(keras)
    activations = ["relu"] * (len(layers) - 1) + [None]
    stack = [
        keras.layers.Dense(len(b), activation, kernel_initializer="zeros", dtype=dtype)
        for (_, b), activation in zip(layers, activations, strict=True)
    ]
    model = keras.Sequential([keras.Input((source.network.n_inputs,), dtype=dtype), *stack])
    model.set_weights([array for layer in layers for array in layer])

    def run(inputs: np.ndarray) -> np.ndarray:
        return model.predict_on_batch(inputs.astype(kind))

    return Draft(run, partial(_write_keras, model), model, (KERAS_64,) * (kind is np.float64))


def _let_keras_use_float64(keras: Any) -> None:
    if (keras.config.x64_mode(), keras.config.floatx()) != ("explicit_x64", "float64"):
        keras.config.set_dtype_policy(keras.config.dtype_policy())  # other layers stay as they are
        keras.config.set_x64_mode("explicit_x64")
        keras.config.set_floatx("float64")
        warnings.warn(f"{KERAS_64} This process now has those settings.", stacklevel=5)


def _write_keras(model: Any, path: Path, description: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(saved := f"{folder}/model.keras")
        with zipfile.ZipFile(saved, "a") as archive:
            archive.writestr("README.txt", "\n".join(description) + "\n")
        with open(saved, "rb") as made, replacing(path) as file:
            shutil.copyfileobj(made, file)
