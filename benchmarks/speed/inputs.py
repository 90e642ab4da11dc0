"""Synthetic tables, and the models and files made from them, each made once in a run."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scale import composed
from benchmarks.speed.timing import timed
from relufit import Network, ReluRegressor, compress
from relufit.cli.csv_output import write_csv

MILLION = 1_000_000
LEVELS = 20


@dataclass(frozen=True)
class Shape:
    """A table of numeric columns, with one text column more if `text`."""

    rows: int
    columns: int
    text: bool = False

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.columns}{' + text' * self.text}"

    def table(self, seed: int = 3) -> tuple[pd.DataFrame, np.ndarray]:
        return composed(self.rows, self.columns, LEVELS * self.text, 1, seed)[:2]

    def new_rows(self, rows: int) -> pd.DataFrame:
        return Shape(rows, self.columns, self.text).table(seed=4)[0]


SMALL, LARGE = Shape(1000, 8), Shape(20_000, 8, text=True)


@cache
def fitted(shape: Shape) -> tuple[ReluRegressor, float]:
    """The default model, and the seconds that its fit took."""
    X, y = shape.table()
    return timed(lambda: ReluRegressor(n_jobs=1).fit(X, y))


@cache
def compressed(shape: Shape, depth: int, width: int) -> tuple[Network, float]:
    model, X = fitted(shape)[0], shape.table()[0]
    return timed(lambda: compress(model, X, depth, width))


def model_file(model: Network | ReluRegressor) -> str:
    model.save("model.npz")
    return "model.npz"


def csv_file(frame: pd.DataFrame) -> str:
    write_csv(frame.round(5), Path("table.csv"))
    return "table.csv"


def training_file(shape: Shape) -> str:
    X, y = shape.table()
    return csv_file(X.assign(y=y))
