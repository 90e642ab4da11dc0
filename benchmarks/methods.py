"""relufit and its peers at their defaults, on one thread. Each fit returns a predict function."""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

Predict = Callable[[pd.DataFrame], np.ndarray]


def text_columns(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude=["number", "bool"]))


def with_text_filled(X: pd.DataFrame) -> pd.DataFrame:
    text = text_columns(X)
    return X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "(gap)")) if text else X


def fit_relufit(X: pd.DataFrame, y: np.ndarray, effort: str = "default") -> Predict:
    from relufit import ReluRegressor

    return ReluRegressor(effort=effort, n_jobs=1).fit(X, y).predict


def fit_catboost(X: pd.DataFrame, y: np.ndarray, **options) -> Predict:
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(thread_count=1, verbose=0, allow_writing_files=False, **options)
    model.fit(with_text_filled(X), y, cat_features=text_columns(X))
    return lambda rows: model.predict(with_text_filled(rows), thread_count=1)


def fit_realmlp(X: pd.DataFrame, y: np.ndarray) -> Predict:
    from pytabkit import RealMLP_TD_Regressor

    logging.disable(logging.INFO)
    medians = X.median(numeric_only=True)
    as_categories = dict.fromkeys(text_columns(X), "category")

    def prepared(rows: pd.DataFrame) -> pd.DataFrame:
        return with_text_filled(rows).fillna(medians).astype(as_categories)

    model = RealMLP_TD_Regressor(device="cpu", n_threads=1, random_state=0).fit(prepared(X), y)
    return lambda rows: model.predict(prepared(rows))


def fit_mlp(X: pd.DataFrame, y: np.ndarray, **options) -> Predict:
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text_columns(X)),
        remainder=SimpleImputer(strategy="median"),
    )
    network = make_pipeline(encode, StandardScaler(), MLPRegressor(random_state=0, **options))
    return TransformedTargetRegressor(network, transformer=StandardScaler()).fit(X, y).predict


def fit_gaussian_process(X: pd.DataFrame, y: np.ndarray) -> Predict:
    """Matern 5/2 with a length per input: the likelier of a short and a long start."""
    fits = []
    for length in (1.0, 5.0):
        matern = kernels.Matern(np.full(X.shape[1], length), (1e-2, 1e4), nu=2.5)
        kernel = kernels.ConstantKernel() * matern + kernels.WhiteKernel(0.01, (1e-8, 10))
        process = GaussianProcessRegressor(kernel, normalize_y=True)
        fits.append(make_pipeline(StandardScaler(), process).fit(X, y))
    return max(fits, key=lambda fit: fit[-1].log_marginal_likelihood_value_).predict


METHODS: dict[str, Callable[[pd.DataFrame, np.ndarray], Predict]] = {
    "MLPRegressor": fit_mlp,
    "CatBoost": fit_catboost,
    "RealMLP": fit_realmlp,
    "Gaussian process": fit_gaussian_process,
    "relufit fast": partial(fit_relufit, effort="fast"),
    "relufit": fit_relufit,
    "relufit best": partial(fit_relufit, effort="best"),
}
