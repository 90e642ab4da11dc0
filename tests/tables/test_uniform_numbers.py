import numpy as np
import pytest

from relufit.columns import values
from relufit.columns.cells import Cells, Habits
from relufit.columns.choices import TableError
from relufit.columns.kinds import read_cells

EUROPEAN = str.maketrans(",.", ".,")
FORMS = {
    "thousands": "{:,.2f}".format,
    "dollars": "${:,.2f}".format,
    "percent": "{:.1f}%".format,
    "area": "{:.3f} m2".format,
    "exponent": "{:.4e} V".format,
    "euros": lambda x: f"{x:,.2f} €".translate(EUROPEAN),
    "spaces": lambda x: f"{x:_.1f}".replace("_", "\u202f").replace(".", ","),
    "swiss": lambda x: f"CHF {x:_.2f}".replace("_", "'"),
}
ODD_CELLS = ["", "0", "(5)", "5-", "5 m3", "0,123", "1.234", "1,5", "1_000", "1\n2", "1:30", "oops"]


def cells_of(form, *more):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=700) * 10.0 ** rng.integers(0, 7, 700)
    texts = np.array([*map(form, numbers), *more], object)
    return Cells.of("x", texts, range(len(texts)), Habits())


def outcome(cells):
    try:
        read = read_cells(cells)
    except TableError as refusal:
        return str(refusal)
    return read.array.tobytes(), *read[1:]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_short_cut_gives_what_reading_each_cell_gives(form, monkeypatch):
    assert values.as_uniform_numbers(cells_of(form, "NA")) is not None
    columns = [cells_of(form, odd) for odd in ODD_CELLS]
    columns.append(cells_of(lambda x: form(x / 1e4)))
    quickly = list(map(outcome, columns))
    monkeypatch.setattr(values, "MANY_CELLS", 10**9)
    assert quickly == list(map(outcome, columns))
