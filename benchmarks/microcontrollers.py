"""Flash, RAM, cycles and error of exported C on a simulated ATmega328P, beside emlearn's.

python -m benchmarks.microcontrollers    # needs gcc-avr, avr-libc and simavr
"""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import emlearn
import numpy as np
import pandas as pd
from emlearn.net import c_generate_net_loadable
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from benchmarks import boards
from relufit import Network, ReluRegressor, compress, export, tabulate

THERMISTOR = "1 / (1 / 298.15 + log(x / (4096 - x)) / 3950) - 273.15"
RAM = 2048
TIMED = 20  # rows
EMLEARN = """#pragma once
#pragma GCC system_header
#define MODEL_INPUTS 6
#define MODEL_OUTPUTS 1
%s
#define model_predict(x, y) peer_regress(x, MODEL_INPUTS, y, MODEL_OUTPUTS)
"""


def ours(case: str, model, header: Path, X: np.ndarray, true: np.ndarray, **options) -> None:
    done = export(model, header, **options)
    if done.emulate:
        x, kind = np.rint(X * done.input_scales).astype(np.int16), np.int16
        found = boards.on_host(header, x, kind)[:, 0] / done.output_scales
    else:
        x, kind = X.astype(np.float32), np.float32
        found = boards.on_host(header, x, kind)[:, 0]
    rmse, worst = np.sqrt(np.mean((found - true) ** 2)), abs(found - true).max()
    run, (flash, static) = boards.on_avr(header, x[:TIMED], kind), boards.avr_size(header, x, kind)
    sizes = flash, static + run.stack, done.flash, done.ram, run.cycles.mean(), run.cycles.max()
    cells = [f"{case}, {done.precision}", *(f"{size:,.0f}" for size in sizes), f"{worst:.2g}"]
    print(f"| {' | '.join(cells)} | {100 * rmse / true.std():.2g}% |")


def theirs(case: str, network: Network, header: Path, X: np.ndarray) -> None:
    weights, biases = zip(*network.layers(), strict=True)
    code = c_generate_net_loadable(["relu"] * network.depth + ["identity"], weights, biases, "peer")
    header.write_text(EMLEARN % code)
    os.environ["CPATH"], x = emlearn.includedir, X[:TIMED].astype(np.float32)
    if 4 * network.n_dense_weights > RAM:  # its weights stay in RAM
        with suppress(subprocess.CalledProcessError):
            boards.avr_size(header, x, np.float32)
            raise AssertionError("emlearn's code now links.")
        print(f"| {case}, emlearn | does not link | | | | | | | |")
        return
    run = boards.on_avr(header, x, np.float32)
    assert np.allclose(run.outputs[:, 0], network.predict(x), atol=1e-3)
    print(f"| {case}, emlearn | | | | | {run.cycles.mean():,.0f} | {run.cycles.max():,} | | |")


def networks(header: Path, rng: np.random.Generator) -> None:
    X, fresh = rng.random((2000, 6)), rng.uniform(0.01, 0.99, (20_000, 6))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3:].prod(1)
    full = ReluRegressor("fast").fit(X, y)
    for width in (32, 12):
        small, case = compress(full, X, 2, width), f"2 x {width} network of 6 inputs"
        for precision in ("int16", "int8", "float32"):
            ours(case, small, header, fresh, small.predict(fresh), precision=precision)
        theirs(case, small, header, fresh)


def thermistor(header: Path, rng: np.random.Generator) -> None:
    table, x = tabulate(THERMISTOR, (200, 3900), 0.05), rng.permutation(np.arange(200.0, 3901))
    for precision in ("int16", "float32"):
        ours("Thermistor", table, header, x[:, None], table.target(x), precision=precision)


def pressure_sensor(header: Path, rng: np.random.Generator) -> None:
    table = pd.read_csv(Path(__file__).parents[1] / "examples" / "pressure.csv")
    X, y = table[["adc", "celsius"]].to_numpy(float), table["kpa"]
    p, t = rng.uniform([0, -20], [100, 85], (20_000, 2)).T
    adc = 300 + 30 * p * (1 - 0.002 * (t - 25)) - 0.02 * p**2 + 1.5 * (t - 25) + (t - 25) ** 2 / 100
    fresh = np.column_stack([adc.round(), t])
    small = compress(ReluRegressor().fit(X, y), X, flash=2048, worst=True)
    ours("Pressure sensor", small, header, fresh, p)
    cubic = make_pipeline(StandardScaler(), PolynomialFeatures(3), LinearRegression()).fit(X, y)
    print(f"| Pressure sensor, a cubic | | | | | | | {abs(cubic.predict(fresh) - p).max():.2g} | |")


def main() -> None:
    np.seterr(all="warn", under="ignore")  # importing emlearn makes each of these an error
    print("| | Flash | RAM | Stated flash | Stated RAM | Mean cycles | Most | Worst error | RMSE |")
    print("|---" + "|--:" * 8 + "|")
    with TemporaryDirectory() as folder:
        for part in (networks, thermistor, pressure_sensor):
            part(Path(folder) / "model.h", np.random.default_rng(0))


if __name__ == "__main__":
    main()
