"""Reading and writing tables, and starting up."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed import inputs
from benchmarks.speed.timing import Row, command_row, import_seconds, python, seconds
from relufit.cli.csv_output import write_csv
from relufit.tables import read_table


def tables() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for rows in (1000, 200_000):
        numbers = pd.DataFrame(rng.normal(size=(rows, 20)).round(5)).add_prefix("x")
        mixed = numbers.iloc[:, :10].assign(
            kind=rng.choice(["steel", "iron, cast", "brass"], rows),
            time=pd.date_range("2020", periods=rows, freq="min"),
        )
        forms = {
            "20 numbers": (numbers, {}),
            "20 numbers with decimal commas": (numbers, {"sep": ";", "decimal": ","}),
            "2 numbers": (numbers.iloc[:, :2], {}),
            "20 numbers between spaces": (numbers, {"sep": " "}),
            "10 numbers, quoted text and a time": (mixed, {}),
        }
        for name, (frame, form) in forms.items():
            data = frame.to_csv(index=False, **form).encode()
            theirs = seconds(_read_csv, data, parse_dates="time" in frame and ["time"], **form)
            task = f"Read {rows:,} rows of {name}"
            yield Row(task, seconds(read_table, data), "`read_csv`, told the form", theirs)
        amounts = (1e5 * numbers.iloc[:, :2] + rng.random((rows, 2))).map("{:,.2f}".format)
        data = amounts.to_csv(index=False).encode()
        task = f"Read {rows:,} rows of 2 numbers with thousands marks"
        theirs = seconds(_read_csv, data, thousands=",")
        yield Row(task, seconds(read_table, data), "`read_csv`, told the form", theirs)
        ours = seconds(write_csv, numbers, Path("out.csv"))
        theirs = seconds(numbers.to_csv, "out.csv", index=False)
        yield Row(f"Write {rows:,} rows of 20 numbers", ours, "`to_csv`", theirs)


def _read_csv(data: bytes, **form) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(data), **form)


def start_up() -> Iterator[Row]:
    yield command_row("--help", "", "numpy")
    path = inputs.model_file(inputs.fitted(inputs.SMALL)[0])
    ours = seconds(python, f"import relufit; relufit.load({path!r}).predict([[0.5] * 8])")
    yield Row("Start Python, load, predict 1 row", ours, "`import numpy`", import_seconds("numpy"))
