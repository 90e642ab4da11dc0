import numpy as np
import pandas as pd
import pytest

from relufit.columns.kinds import read_columns
from relufit.training.data.encoding import encode_inputs, merge_rows
from relufit.training.data.folds import Folds
from relufit.training.data.targets import Scaling
from relufit.training.recipes.sample import Sample


@pytest.fixture(scope="session")
def sample():
    """Numbers, gaps, text and two outputs, encoded."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=120),
            "text": rng.choice(["x", "y", "z", None], 120),
            "b": np.where(rng.random(120) < 0.2, np.nan, rng.integers(0, 6, 120)),
        }
    )
    targets = np.column_stack([np.sin(2 * X.a) + (X.text == "x"), X.a * X.b.fillna(1) / 3])
    weights = rng.uniform(0.5, 2, 120)
    encoding, positions = encode_inputs(read_columns(X, slice(None)), True, weights)
    rows, _ = merge_rows(positions, targets.astype(np.float32), weights, None)
    return Sample(encoding, rows, Folds(np.arange(120) % 4, 4, 2), Scaling(np.zeros(2), np.ones(2)))
