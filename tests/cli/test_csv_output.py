import csv

import numpy as np
import pandas as pd

from relufit.cli.csv_output import write_csv


def written(frame, folder):
    write_csv(frame, folder / "out.csv")
    with open(folder / "out.csv", newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]
    harmless = ["-5", "+1.5e3", "-", "a=b", 'say "hi", twice', "a;=b", "two\nlines", "Zürich"]
    rows = written(pd.DataFrame({"=name": formulas + harmless}), tmp_path)
    assert [cell for (cell,) in rows] == ["'" + cell for cell in ["=name", *formulas]] + harmless


def test_numbers_dates_and_gaps(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [0.1 + 0.2, -3.0, np.nan],
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
            "kind": pd.Categorical([None, "a", "b"]),
        }
    )
    assert written(frame, tmp_path)[1:] == [
        ["0.30000000000000004", "2024-01-31", ""],
        ["-3", "", "a"],
        ["", "2024-02-01", "b"],
    ]


def test_a_lone_gap_keeps_its_row(tmp_path):
    assert written(pd.DataFrame({"x": [np.nan, 1.0]}), tmp_path) == [["x"], [""], ["1"]]
