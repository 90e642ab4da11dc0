import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from relufit.cli.main import app

KERNEL = "--method kernel --repeats 1 -n 20"


def study(words, folder):
    arguments = ["study", *words.split(), "-j", "1", "-o", str(folder)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("approximation -d 1 -p 2 -M 4 -M 8", 4),
        (f"rates --function additive {KERNEL} -n 40 -n 80", 3),
        (f"dimension --quick --function nested {KERNEL}", 3),
        (f"benchmark --function m6 {KERNEL}", 2),
        # Too little for a slope, or for its interval:
        ("approximation -d 1 -p 2 -M 4 --layout deep", 1),
        (f"rates --function additive {KERNEL}", 1),
        (f"rates --function additive {KERNEL} -n 40", 2),
    ],
)
def test_a_study_writes_its_tables_and_figures(tmp_path, words, count):
    name, folder = words.split()[0], tmp_path / "new" / "folder"
    outcome = study(words, folder)
    runs = pd.read_csv(folder / f"{name}.csv")
    assert len(runs) == count and (runs["error"] > 0).all()
    table = [line for line in outcome.stdout.splitlines() if "cannot tell the rate" not in line]
    assert len(table) == 2 + len(pd.read_csv(folder / f"{name}-summary.csv"))
    assert f"{count} of {count} runs done" in outcome.stderr
    assert imread(folder / f"{name}.png").std() > 0.02


def test_the_same_command_resumes(tmp_path):
    words = f"benchmark --function m4 {KERNEL}"
    first, second = study(words, tmp_path), study(words, tmp_path)
    assert "2 runs, 0 of" in first.stderr and "2 runs, 2 of" in second.stderr
    assert first.stdout == second.stdout


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    with pytest.raises(ValueError, match="Name a folder"):
        study("rates", tmp_path / "out.csv")
