"""Time to prove the optimum of 2 x 32 networks: `optimize` beside OMLT's big-M on the same HiGHS.

    python -m benchmarks.optimize DATA/concrete.csv DATA/airfoil.csv ...

Each table has its target last. It is fitted with effort="fast" and compressed; then the minimum
and the maximum over the training ranges are found. Times are CPU seconds. Ours is the whole call;
OMLT's is the solver's run alone, at the same absolute gap. It is stopped once it has had both
--peer-seconds and three times our time; its ratio is then a lower limit.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
from omlt import OmltBlock
from omlt.io import load_onnx_neural_network_with_bounds
from omlt.neuralnet import ReluBigMFormulation

import relufit


def small_network(table: Path, cache: Path) -> relufit.Network:
    saved = cache / f"{table.name.split('.')[0]}.2x32.npz"
    if not saved.exists():
        frame = pd.read_csv(table)
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
        model = relufit.ReluRegressor(effort="fast", n_jobs=1).fit(X, y)
        relufit.compress(model, X, depth=2, width=32).save(saved)
    return relufit.load(saved)


def big_m(network: relufit.Network, sense: str, folder: Path) -> highspy.Highs:
    """OMLT's model, handed to HiGHS as a file so that Pyomo's overhead is not timed."""
    exported = relufit.export(network, folder / "model.onnx", precision="float64")
    model = pyo.ConcreteModel()
    model.net = OmltBlock()
    definition = load_onnx_neural_network_with_bounds(str(exported.path))
    model.net.build_formulation(ReluBigMFormulation(definition))
    direction = pyo.minimize if sense == "min" else pyo.maximize
    model.goal = pyo.Objective(expr=model.net.outputs[0], sense=direction)
    model.write(str(folder / "model.lp"))
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(folder / "model.lp"))
    return solver


def spread(network: relufit.Network) -> float:
    low, high = np.transpose([(column.low, column.high) for column in network.columns.each])
    return network.predict(np.random.default_rng(0).uniform(low, high, (1000, len(low)))).std()


def compare(network: relufit.Network, sense: str, limit: float, folder: Path) -> dict:
    start = time.process_time()
    best = relufit.optimize(network, sense=sense, time_limit=600)
    ours = time.process_time() - start

    solver = big_m(network, sense, folder)
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.setOptionValue("mip_abs_gap", 1e-6 * spread(network))
    start = time.process_time()
    stop = start + max(limit, 3 * ours)
    solver.cbMipInterrupt += lambda event: event.interrupt(time.process_time() > stop)
    solver.run()
    theirs = time.process_time() - start
    return {
        "inputs": network.n_inputs,
        "sense": sense,
        "value": best.value,
        "proved": best.proved,
        "seconds": round(ours, 3),
        "omlt_value": solver.getObjectiveValue(),
        "omlt_bound": solver.getInfo().mip_dual_bound,
        "omlt_proved": solver.getModelStatus() == highspy.HighsModelStatus.kOptimal,
        "omlt_seconds": round(theirs, 3),
        "ratio": round(theirs / ours, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", type=Path, help="CSV files of numbers, target last")
    parser.add_argument("--peer-seconds", type=float, default=60.0, help="the least that OMLT gets")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the fitted networks")
    arguments = parser.parse_args()
    relufit.optimize([([[1.0]], [0.0])], (0, 1))  # so that no import is timed
    logging.getLogger("pyomo.core").setLevel(logging.ERROR)  # OMLT starts inputs outside bounds
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for table in arguments.tables:
            network = small_network(table, arguments.cache or Path(folder))
            for sense in ("min", "max"):
                result = compare(network, sense, arguments.peer_seconds, Path(folder))
                rows.append({"table": table.name.split(".")[0], **result})
                print(*rows[-1].values(), flush=True)
    results = pd.DataFrame(rows)
    print(f"\n{results.to_string(index=False)}")
    print(f"\nGeometric mean of the ratios: {np.exp(np.log(results.ratio).mean()):.1f}")


if __name__ == "__main__":
    main()
