"""What the accuracy benchmarks fit: tables from a folder, and the test functions."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from relufit.study.functions import FUNCTIONS

SMALL_TABLE = 2000  # below this many training rows one split is too noisy


@dataclass(frozen=True)
class Task:
    kind: str  # "table" or "function"
    name: str
    split: int
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    def error(self, prediction: np.ndarray) -> float:
        """RMSE on a table; on a function, MSE against the truth over the truth's variance."""
        mse = np.mean((np.ravel(prediction) - self.y_test) ** 2)
        return float(np.sqrt(mse) if self.kind == "table" else mse / self.y_test.var())


def table_tasks(folders: Iterable[Path], small_splits: int = 3) -> Iterator[Task]:
    """Each CSV, with its target last. Test rows: `splits/<name>.json`, or else a seeded fifth."""
    for path in sorted(path for folder in folders for path in folder.glob("*.csv*")):
        name = path.name.split(".")[0]
        table = pd.read_csv(path)
        X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
        listed = path.parent / "splits" / f"{name}.json"
        for split in range(small_splits):
            if listed.exists():
                test = np.array(json.loads(listed.read_text())[split])
            else:
                test = np.random.default_rng(split).permutation(len(y))[: len(y) // 5]
            train = np.setdiff1d(np.arange(len(y)), test)
            yield Task("table", name, split, X.iloc[train], y[train], X.iloc[test], y[test])
            if len(train) >= SMALL_TABLE:
                break


def function_tasks(sizes: Iterable[int] = (200, 1000)) -> Iterator[Task]:
    for rows in sizes:
        for name, function in FUNCTIONS.items():
            for seed in range(3):
                X, y, fresh, truth = function.sample(rows, noise=0.05, seed=seed)
                frame, test = (pd.DataFrame(part).add_prefix("x") for part in (X, fresh))
                yield Task("function", f"{name}:{rows}", seed, frame, y, test, truth)
