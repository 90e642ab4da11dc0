"""Writing CSV that a spreadsheet opens safely."""

from pathlib import Path

import numpy as np
import pandas as pd

from relufit._util.wording import csv_cell
from relufit.cli.terminal import result_file

BLOCK_CELLS = 500_000


def write_csv(frame: pd.DataFrame, output: Path | None = None) -> None:
    """UTF-8 CSV without the index, to `output` or standard output. Numbers keep every digit."""
    step = max(BLOCK_CELLS // frame.shape[1], 1)
    with result_file(output) as file:
        file.write((",".join(csv_cell(str(name)) for name in frame.columns) + "\n").encode())
        for start in range(0, len(frame), step):
            file.write(csv_lines(frame.iloc[start : start + step]))


def csv_lines(frame: pd.DataFrame) -> bytes:
    """The rows alone, with no header."""
    cells = [_cells(values) for _, values in frame.items()]
    # Readers skip an empty line, so a lone gap is written as two quotes.
    lines = [line or '""' for line in map(",".join, zip(*cells, strict=True))]
    return ("\n".join(lines) + "\n").encode()


def _cells(values: pd.Series) -> list[str]:
    """Each distinct value is spelled once, which makes this several times quicker than to_csv."""
    codes, distinct = values.factorize()
    if values.dtype.kind in "fiu":
        spelled = [repr(number).removesuffix(".0") for number in distinct.tolist()]
    else:
        spelled = [csv_cell(text) for text in distinct.astype(str).tolist()]
    return np.array([*spelled, ""], object)[codes].tolist()
