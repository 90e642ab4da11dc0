"""--flash, --precision and --scale, and the worked example."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def figure(pattern, text):
    return float(
        re.search(pattern.replace("#", r"([\d,.]*\d(?:e-\d+)?)"), text)[1].replace(",", "")
    )


def test_the_worked_example_runs_in_the_simulator(relufit, boards):
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs" / "microcontrollers.md").read_text(encoding="utf-8")
    for line in re.findall(r"^\$ relufit (.*)", page, re.MULTILINE)[:3]:
        assert relufit(*line.split()).code == 0
    subprocess.run(re.search("^avr-gcc .*", page, re.MULTILINE)[0].split(), check=True)
    printed = boards.simulate(Path("sensor.elf"))
    assert "self-test passed" in printed
    found = list(map(int, re.findall(r"(\d+) hundredths", printed)))
    assert found == pytest.approx([2000, 5000, 9000], abs=9)


def test_a_table_fills_its_budget_and_gains_from_more(relufit, boards):
    errors = []
    for flash in (330, 900):
        done = relufit("table", "log(x)", "--range", 200, 3900, "--flash", flash, "-o", "model.h")
        kind = re.search(r"typedef (\w+)_t model_output", Path("model.h").read_text())[1]
        size, _ = boards.avr_size(Path("model.h").resolve(), np.zeros(1, np.int16), kind)
        assert 0.85 * flash < size <= figure("at most # bytes", done.out) <= flash
        errors.append(figure("rounding included: #", done.out))
    assert errors[1] < errors[0] / 10


def test_a_budget_that_cannot_be_met_gets_one_that_can(relufit):
    table = ["table", "log(x)", "--range", 200, 3900]
    least = figure("The smallest takes #", relufit(*table, "--flash", 50).err)
    assert relufit(*table, "--flash", int(least)).code == 0
    assert relufit(*table, "--flash", int(least) - 1).code == 1
    refusal = relufit(*table, "--flash", 300, "--tolerance", 1e-3).err
    for flash, tolerance in [
        (figure("takes # bytes", refusal), 1e-3),
        (300, figure("worst error of #", refusal)),
    ]:
        assert relufit(*table, "--flash", int(flash), "--tolerance", tolerance).code == 0


def test_a_curve_drops_pieces_to_fit(relufit):
    x = np.linspace(0, 1000, 200)
    y = np.sqrt(x) + np.random.default_rng(0).normal(0, 0.05, 200)
    pd.DataFrame({"x": x, "y": y}).to_csv("d.csv", index=False)
    free = figure("at most # bytes", relufit("curve", "d.csv", "--flash", 9999).out)
    done = relufit("curve", "d.csv", "--flash", 250, "--scale", "y=100", "-o", "c.h")
    assert figure("at most # bytes", done.out) <= 250 < free
    assert "#define C_Y0_SCALE 100\n" in Path("c.h").read_text()
    assert "8 pieces" in relufit("curve", "d.csv", "--flash", 250, "--pieces", 8).err
    assert "NAME=STEPS" in relufit("curve", "d.csv", "--scale", "100").err
