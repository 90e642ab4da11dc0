import os
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from relufit import ReluRegressor
from relufit.columns.columns import Column, Columns
from relufit.network.activations import PolylineUnits
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Knots, Layer, Lookup, Member
from relufit.network.network import Network

STRICT = "-std=c99 -pedantic -Wall -Wextra -Werror -Wconversion -Wshadow -Wdouble-promotion -O1"
MAIN = """
#include "model.h"
#include "model.h"
#include <stdio.h>
int main(void) {
    model_real x[MODEL_INPUTS], y[MODEL_OUTPUTS];
    while (fread(x, sizeof x, 1, stdin)) {
        model_predict(x, y);
        fwrite(y, sizeof y, 1, stdout);
    }
    return 0;
}
"""
MIXED = Columns(
    (
        Column("size", low=10, high=20, fill=14),
        Column("kind", "text", ("a", "b b", "c"), has_gaps=True),
        Column("load", has_gaps=True, low=-1, high=1, fill=0.25),
    ),
    named=True,
)


def _layers(sizes, rng):
    return [(rng.normal(size=(a, b)) / a**0.5, rng.normal(size=b) / 2) for a, b in pairwise(sizes)]


def _plain(sizes, seed=0):
    """Random layers on inputs from -1 to 1."""
    columns = Columns(tuple(Column(f"x{j}", low=-1, high=1) for j in range(sizes[0])))
    return Network.from_layers(_layers(sizes, np.random.default_rng(seed)), columns)


def _mixed(seed=0):
    """Plain layers behind text and gaps, with two outputs."""
    (W, b), *rest = _layers([7, 8, 6, 2], np.random.default_rng(seed))
    W[0] /= 5
    return Network.from_layers([(W, b - 15 * W[0]), *rest], MIXED, ["cost", "yield"])


def _bag(seed=0, width=5):
    """What a fit gives: input polylines, members of two depths, and polyline units."""
    rng = np.random.default_rng(seed)
    knots = Knots((np.array([9.5, 12, 13, 17, 20.5]), np.arange(-1.0, 3), np.array([-0.8, 0, 0.9])))
    members = []
    for read, depth in (([0, 1, 2], 2), ([0, 2], 1)):
        layers = [Layer(*pair) for pair in _layers([2 * len(read), *[width] * depth, 2], rng)]
        bends = rng.normal(size=(width, 4)) * (rng.random((width, 4)) < 0.8)
        layers[0] = Layer(2 * layers[0].weights, layers[0].bias + 1, PolylineUnits(bends))
        lookup = Lookup(np.array(read), rng.normal(size=(knots.starts[-1], 2)))
        members.append(Member(tuple(layers), lookup))
    return Network(tuple(members), MIXED, PolylineInputs(knots), ("cost", "yield"))


def _sawtooth(depth=40):
    """Sparse and deep: 2^depth pieces on [0, 1], so that float32 keeps nothing of it."""
    fold = (sparse.csr_array([[2.0, 2.0], [-4.0, -4.0]]), [0, -0.5])
    layers = [(sparse.csr_array([[1.0, 1.0]]), [0, -0.5]), *[fold] * (depth - 1)]
    columns = Columns((Column("x", low=0, high=1),))
    return Network.from_layers([*layers, (sparse.csr_array([[2.0], [-4.0]]), [0])], columns)


@pytest.fixture(scope="session")
def networks():
    """Builders of each kind of network, by name."""
    return {"plain": _plain, "mixed": _mixed, "bag": _bag, "sawtooth": _sawtooth}


@pytest.fixture(params=["plain", "mixed", "bag"])
def example(request, networks):
    """A network of each kind, and rows for it that go past its ranges, levels and gaps."""
    rng = np.random.default_rng(1)
    if request.param == "plain":
        return _plain([3, 9, 7, 1]), rng.uniform(-1.2, 1.2, (60, 3))
    kinds = rng.choice(np.array(["a", "b b", "c", "new", None], object), 60)
    loads = np.where(rng.random(60) < 0.2, np.nan, rng.uniform(-1.2, 1.2, 60))
    return networks[request.param](), np.column_stack([rng.uniform(9, 21, 60), kinds, loads])


def _run_c(done, inputs):
    if not shutil.which("gcc") and not os.environ.get("RELUFIT_TEST_ALL"):
        pytest.skip("needs gcc")
    folder = done.path.parent
    (folder / "main.c").write_text(MAIN)
    subprocess.run(["gcc", *STRICT.split(), "main.c", "-o", "main"], cwd=folder, check=True)
    given = np.asarray(inputs, done.precision).tobytes()
    result = subprocess.run([folder / "main"], input=given, capture_output=True, check=True)
    return np.frombuffer(result.stdout, done.precision).reshape(len(inputs), -1)


@pytest.fixture(scope="session")
def run_c():
    """Compile an exported model.h strictly, and give its outputs for some inputs."""
    return _run_c


@pytest.fixture(scope="session")
def sensor():
    """A pressure sensor's readings at 84 set points, and at fresh points between them."""

    def readings(p, t):
        adc = 300 + 30 * p * (1 - 0.002 * (t - 25)) - 0.02 * p**2
        return np.column_stack([adc + 1.5 * (t - 25) + 0.01 * (t - 25) ** 2, t]), p

    grid = np.meshgrid(np.linspace(0, 100, 21), [-20.0, 10, 40, 85])
    X, p = readings(*map(np.ravel, grid))
    fresh = readings(*np.random.default_rng(7).uniform([0, -20], [100, 85], (20_000, 2)).T)
    return ReluRegressor("fast").fit(X, p), (X, p), fresh
