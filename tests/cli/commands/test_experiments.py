"""design, suggest, sensitivity, pareto and the options that they share with optimize."""

import io
from pathlib import Path
from shlex import split

import pandas as pd
import pytest
from pytest import approx

from relufit import Network
from relufit.columns.columns import Column, Columns

BOX = """
speed = [1400, 2900]
rate = [0.01, 10, "log"]
casing = ["volute", "diffuser"]
constraints = ["speed + 100*rate <= 3000"]
"""


@pytest.fixture
def model(relufit):
    """gain = a + 2 b, and cost = a + b."""
    columns = Columns((Column("a", low=0, high=1), Column("b", low=0, high=1)), named=True)
    Network.from_layers([([[1, 1], [2, 1]], [0, 0])], columns, ["gain", "cost"]).save("m.npz")
    return "m.npz"


def test_the_table_is_the_whole_state(relufit):
    Path("box.toml").write_text(BOX)
    assert (
        relufit("design", 10, "--box", "box.toml", "--target", "loss", "-o", "runs.csv").code == 0
    )
    assert "may hold results" in relufit("design", 3, "--box", "box.toml", "-o", "runs.csv").err
    options = split("suggest runs.csv -t loss --box box.toml -n 2 --append")
    assert "0 finished, 10 under way" in relufit(*options).err
    runs = pd.read_csv("runs.csv")
    runs["loss"] = [*((runs.speed[:10] - 2000) ** 2), "Failed", None]
    runs.assign(note="kept").to_csv("runs.csv", index=False, lineterminator="\r\n")
    before = Path("runs.csv").read_bytes()
    assert "no entry for 'note'" in relufit(*options).err
    done = relufit(*options, "--ignore", "note")
    assert "10 finished, 1 under way, 1 failed" in done.err
    new, runs = pd.read_csv(io.StringIO(done.out)), pd.read_csv("runs.csv")
    assert Path("runs.csv").read_bytes().startswith(before) and len(runs) == 14
    assert runs.speed[12:].tolist() == new.speed.tolist() and abs(new.speed[0] - 2000) < 150
    assert (runs.speed + 100 * runs.rate <= 3000 + 1e-6).all()


def test_a_table_with_decimal_commas_is_read_but_not_appended_to(relufit):
    rows = [f"{x / 4};{(x / 4 - 0.6) ** 2};{x}".replace(".", ",") for x in range(5)]
    Path("runs.csv").write_text("\n".join(["x;y;z", *rows, "0,9;failed;"]))
    options = split("suggest runs.csv -t y -t z --constraint z<=1.5")
    assert pd.read_csv(io.StringIO(relufit(*options).out)).x[0] == approx(0.36, abs=0.03)
    assert "--append needs" in relufit(*options, "--append").err


@pytest.mark.parametrize("levels", ["none,wax", "yes,no", "true,false", "8,16", "-ve,failed"])
def test_levels_come_back_as_they_went_out(relufit, levels):
    box = "--levels", f"k={levels}", "--levels", "n=1,2,3"
    relufit("design", 3, *box, "--target", "y", "-o", "runs.csv")
    assert relufit("suggest", "runs.csv", "-t", "y", *box, "-n", 3, "--append").code == 0
    assert len(set(Path("runs.csv").read_text().splitlines()[1:])) == 6
    assert "only 6 different runs" in relufit("suggest", "runs.csv", "-t", "y", *box).err


def test_design_from_options(relufit):
    options = "--range n=1..4 --integer n --range r=1..100 --log r --levels d=8,16 --levels k=p,q"
    runs = pd.read_csv(io.StringIO(relufit("design", 8, *options.split(), "--fix", "t=20").out))
    assert sorted(runs.n) == [1, 1, 2, 2, 3, 3, 4, 4] and (runs.r < 10).sum() == 4
    assert (set(runs.d), set(runs.k), set(runs.t)) == ({8, 16}, {"p", "q"}, {20})


def test_sensitivity_and_pareto(relufit, model):
    done = relufit("sensitivity", model, "--scatter", "a=uniform(0, scale=2)", "-o", "s.csv")
    assert "mean 2," in done.out and pd.read_csv("s.csv").total.tolist() == approx([0.5] * 2, 0.01)
    done = relufit("pareto", model, "--max", "gain", "--min", "cost", "--plot", "front.svg")
    front = pd.read_csv(io.StringIO(done.out))
    assert (front.a * (1 - front.b)).max() < 0.01 and b"<svg" in Path("front.svg").read_bytes()


def test_optimize_with_weights_levels_and_a_wanted_value(relufit, model):
    done = relufit("optimize", model, "--weight", "gain=-1", "--weight", "cost=1.5")
    assert done.out.startswith("Lowest weighted sum: -0.5\n")
    done = relufit("optimize", model, *split("--equal-to 0.9 --levels a=0,0.5,0.7 --fix b=0"))
    assert done.out.startswith("Nearest gain: 0.7\n") and "nearer to 0.9 than 0.7" in done.out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("design 4", "Describe the inputs"),
        ("design 4 --levels a=1,2 --log a", "'a' has levels"),
        ("design 4 --box m.npz", "not a box in TOML"),
        ("sensitivity m.npz --scatter a=open(1)", "For 'a', --scatter takes"),
        ("sensitivity m.npz --plot a.csv", "--plot takes"),
        ("pareto m.npz --min gain --max gain", "two or three different"),
        ("optimize m.npz --weight gain=much", "OUTPUT=NUMBER"),
        ("optimize m.npz --margin 0.9", "applies to limits"),
    ],
)
def test_bad_options_are_explained(relufit, model, line, message):
    done = relufit(*line.split())
    assert (done.code, done.out) == (1, "") and message in done.err
