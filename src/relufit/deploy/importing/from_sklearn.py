"""A scikit-learn MLPRegressor, with the scalers around it folded into its weights."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from relufit.columns.columns import Columns
from relufit.deploy.importing.checking import Imported
from relufit.deploy.importing.folding import Folder
from relufit.network.network import Network


def from_sklearn(model: Any) -> Imported:
    folder = Folder()
    _add(folder, model)
    layers, names = folder.layers(), getattr(model, "feature_names_in_", None)
    return Imported(
        Network.from_layers(layers, Columns.bare(len(layers[0][0]), names)),
        lambda rows: model.predict(rows if names is None else pd.DataFrame(rows, columns=names)),
    )


def _add(folder: Folder, model: Any) -> None:
    if model is None or isinstance(model, str):  # a pipeline's "passthrough"
        return
    check_is_fitted(model)
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            _add(folder, step)
    elif isinstance(model, TransformedTargetRegressor):
        _add(folder, model.regressor_)
        scale, shift = _scaling(model.transformer_)
        folder.rescale(1 / scale, -shift / scale)
    elif isinstance(model, MLPRegressor):
        if (model.activation, model.out_activation_) != ("relu", "identity"):
            raise ValueError(
                "Only an MLPRegressor with activation='relu' and squared error is a ReLU network; "
                f"this one uses {model.activation!r}, then {model.out_activation_!r}."
            )
        for number, (W, b) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
            if number:
                folder.relu()
            folder.multiply(W)
            folder.rescale(shift=b)
    else:
        folder.rescale(*_scaling(model))


def _scaling(scaler: Any) -> tuple[np.ndarray, np.ndarray]:
    """The scale and shift of a scaler's transform."""
    clips = getattr(scaler, "clip", False)
    if isinstance(scaler, MinMaxScaler) and not clips:
        return scaler.scale_, scaler.min_
    if isinstance(scaler, StandardScaler):
        centre = scaler.mean_ if scaler.with_mean else None
    elif isinstance(scaler, RobustScaler | MaxAbsScaler) and not clips:
        centre = getattr(scaler, "center_", None)
    else:
        raise ValueError(
            f"Cannot turn {type(scaler).__name__}{' with clip=True' * clips} into ReLU layers. "
            "Use an MLPRegressor, with StandardScaler, MinMaxScaler, RobustScaler or MaxAbsScaler."
        )
    scale = np.ones(1) if scaler.scale_ is None else 1 / scaler.scale_.astype(float)
    return scale, np.zeros(1) if centre is None else -centre * scale
