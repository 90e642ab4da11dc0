"""A folder of curves: CSV files with the columns x and y."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd


def read_curves(folder: Path) -> dict[str, np.ndarray]:
    paths = sorted(folder.glob("*.csv"))
    return {path.stem: pd.read_csv(path)[["x", "y"]].to_numpy(float).T for path in paths}


def folder_argument(description: str | None) -> Path:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    return parser.parse_args().folder
