"""CPU time of reading and writing tables, and of starting a command, each beside a floor.

python -m benchmarks.command_line [--rows N]
"""

import argparse
import io
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from relufit import Network
from relufit.cli.tables import read_table, write_csv

RELUFIT = [sys.executable, "-c", "from relufit.cli.main import main; main()"]


def cpu_seconds(work) -> float:
    """The least of three runs, child processes included."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(3):
        start = now()
        work()
        times.append(now() - start)
    return min(times)


def table_cases(rows: int, folder: Path):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, 20)).round(5)).add_prefix("x")
    mixed = numbers.iloc[:, :10].assign(
        kind=rng.choice(["steel", "iron, cast", "brass"], rows),
        time=pd.date_range("2020", periods=rows, freq="min"),
    )
    forms = {
        "20 numeric columns": (numbers, {}),
        "the same, with semicolons and decimal commas": (numbers, {"sep": ";", "decimal": ","}),
        "10 numeric columns, quoted text and timestamps": (mixed, {}),
    }
    for name, (frame, settings) in forms.items():
        data = frame.to_csv(index=False, **settings).encode()
        dates = ["time"] if "time" in frame else False

        def with_pandas(data=data, settings=settings, dates=dates):
            return pd.read_csv(io.BytesIO(data), parse_dates=dates, **settings)

        label = f"Read {name} ({len(data) / 1e6:.0f} MB)"
        yield label, partial(read_table, data), "`pandas.read_csv`, told the form", with_pandas
    ours = partial(write_csv, numbers, folder / "out.csv")
    theirs = partial(numbers.to_csv, folder / "out.csv", index=False)
    yield "Write 20 numeric columns", ours, "`DataFrame.to_csv`", theirs


def start_cases(folder: Path):
    def process(*command):
        return partial(subprocess.run, command, cwd=folder, capture_output=True, check=True)

    Network.from_layers([(np.ones((2, 1)), [0])]).save(folder / "model.npz")
    (folder / "row.csv").write_text("a,b\n1,2\n")
    for arguments, library in (("--help", "numpy"), ("predict model.npz row.csv", "pandas")):
        ours = process(*RELUFIT, *arguments.split())
        floor = process(sys.executable, "-c", f"import typer, {library}")
        yield f"`relufit {arguments}`", ours, f"`import typer, {library}`", floor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows = parser.parse_args().rows
    print("| Task | Seconds | Beside | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for task, ours, peer, theirs in (*table_cases(rows, folder), *start_cases(folder)):
            seconds = cpu_seconds(ours)
            print(f"| {task} | {seconds:.2f} | {peer} | {seconds / cpu_seconds(theirs):.1f} |")


if __name__ == "__main__":
    main()
