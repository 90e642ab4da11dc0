"""No output replaces a file of another kind."""

import gzip
from pathlib import Path

import openpyxl
import pytest

from relufit import Polyline
from relufit.cli.terminal import check_output

TABLE = "x,y\n" + "".join(f"{k},{k * k}\n" for k in range(8))


@pytest.fixture
def files(relufit):
    Polyline([0, 9], [0, 1], x_name="x").save("model.npz")
    Polyline([0, 9], [0, 2], x_name="x").save("other.npz")
    for name in ("in.csv", "other.csv", "table.npz", "table.onnx"):
        Path(name).write_text(TABLE)
    Path("other.gz").write_bytes(gzip.compress(TABLE.encode()))
    Path("main.c").write_text("int main(void) { return 0; }\n")
    Path("page").write_text("<!DOCTYPE html>\n")
    openpyxl.Workbook().save("book.xlsx")
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "fit in.csv -t y -o other.csv",
        "fit in.csv -t y -o book.xlsx",
        "fit in.csv -t y -o table.npz",
        "compress model.npz in.csv -o other.csv",
        "predict model.npz in.csv -o other.npz",
        "predict model.npz in.csv -o book.xlsx",
        "predict model.npz in.csv -o other.gz",
        "predict model.npz in.csv -o main.c",
        "predict model.npz in.csv -o page",
        "optimize model.npz -o other.npz",
        "export model.npz table.onnx",
        "curve in.csv -o table.npz",
        "explore --save other.csv",
    ],
)
def test_a_file_of_another_kind_is_kept_C33(relufit, files, command):
    outcome = relufit(*command.split())
    assert outcome.code == 1 and "would be replaced by" in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_a_piped_input_is_kept_C33(relufit, files, monkeypatch):
    with open("in.csv") as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert "also an input" in relufit("predict", "model.npz", "-", "-o", "in.csv").err
    assert Path("in.csv").read_text() == TABLE


def test_a_file_of_the_same_kind_is_replaced(relufit, files):
    assert relufit("predict", "model.npz", "in.csv", "-o", "other.csv").code == 0
    assert Path("other.csv").read_text().startswith("x,y,prediction\n")
    for name in ("m.npz", "m.h", "m.py", "m.csv", "m.txt"):
        for _ in range(2):
            assert relufit("curve", "in.csv", "--pieces", "2", "-o", name).code == 0
    Path("empty.csv").touch()
    check_output(Path("empty.csv"), writes=".npz")
