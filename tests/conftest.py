import importlib
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared_data():
    """The benchmark tables, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data is not beside the repository")
    return folder


@pytest.fixture(scope="session")
def extra():
    """Import a heavy optional package: a skip for a newcomer, a failure in CI."""
    return importlib.import_module if os.environ.get("RELUFIT_TEST_ALL") else pytest.importorskip


@pytest.fixture(scope="session")
def plain_forward():
    """The textbook forward pass, as an answer independent of Network.predict."""

    def forward(layers, X):
        h = np.asarray(X, float)
        for W, b in layers[:-1]:
            h = np.maximum(h @ W + b, 0)
        return h @ layers[-1][0] + layers[-1][1]

    return forward


@pytest.fixture(scope="session")
def boards(extra):
    """The compilers and simulators: a skip for a newcomer, a failure in CI."""
    programs = ("gcc", "g++", "avr-gcc", "simavr", "arm-none-eabi-gcc")
    if not all(map(shutil.which, programs)) and not os.environ.get("RELUFIT_TEST_ALL"):
        pytest.skip(f"needs {', '.join(programs)}")
    extra("unicorn")
    return extra("benchmarks.boards")
