"""relufit beside TabM and RealMLP on one CUDA GPU, in wall seconds.

python -m benchmarks.gpu FOLDER [--tables protein] [--methods relufit TabM]
"""

import argparse
import logging
import time
import warnings
from pathlib import Path

import torch

from benchmarks.tasks import table_tasks
from relufit import ReluRegressor


def peer(name: str):
    import pytabkit

    return getattr(pytabkit, name)(device="cuda", random_state=0)


MODELS = {
    "relufit": lambda: ReluRegressor(device="cuda"),
    "relufit fast": lambda: ReluRegressor("fast", device="cuda"),
    "relufit best": lambda: ReluRegressor("best", device="cuda"),
    "TabM": lambda: peer("TabM_D_Regressor"),
    "RealMLP": lambda: peer("RealMLP_TD_Regressor"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="*", default=["protein"])
    parser.add_argument("--methods", nargs="*", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("| Table | Method | Test RMSE | Seconds |\n|---|---|--:|--:|")
    for task in table_tasks([options.folder]):
        for method in options.methods if task.name in options.tables else ():
            MODELS[method]().fit(task.X[:100], task.y[:100])  # CUDA's start is not fitting time
            start = time.perf_counter()
            model = MODELS[method]().fit(task.X, task.y)
            seconds = time.perf_counter() - start
            error = task.error(model.predict(task.X_test))
            print(f"| {task.name} | {method} | {error:.4g} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
