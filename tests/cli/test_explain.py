import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relufit import Network
from relufit.columns.columns import Column, Columns


@pytest.fixture
def files(relufit):
    columns = Columns((Column("base", low=-1, high=1), Column("=b", low=-1, high=1)), True)
    Network.from_layers([([[2, 0], [1, 3]], [5, 0])], columns, ["u", "v"]).save("model.npz")
    Path("new.csv").write_text("base,=b\n1,0.5\n-1,0\n")
    return "explain", "model.npz", "new.csv"


def test_each_line_adds_up(relufit, files):
    table = pd.read_csv(io.StringIO(relufit(*files).out))
    assert list(table) == ["row", "output", "base", "base (input)", "'=b", "prediction"]
    expected = [[5, 2, 0.5, 7.5], [0, 0, 1.5, 1.5], [5, -2, 0, 3], [0, 0, 0, 0]]
    np.testing.assert_allclose(table.iloc[:, 2:], expected, atol=1e-12)


def test_a_plot_needs_one_row(relufit, files):
    for options in (["--plot", "why.svg"], ["--row", 3]):
        assert "from 1 to 2" in relufit(*files, *options).err
    assert relufit(*files, "--row", 2, "--plot", "why.svg").out.count("\n") == 3
    assert "prediction: 3" in Path("why.svg").read_text()
