import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial.distance import pdist

from relufit import design
from relufit.deploy.region import read_region
from relufit.experiments.boxes import columns_in


def test_every_kind_of_column_is_filled_evenly():
    box = {
        "speed": (1400, 2900),
        "rate": (1e-4, 1, "log"),
        "blades": (3, 8, "integer"),
        "plate": [0.001, 0.002, 0.01],
        "pipe": {8, 16},
        "casing": ["volute", "diffuser"],
        "day": ("2024-01-01", "2024-01-25"),
        "flow": 120,
    }
    runs = design(box, 24)
    assert list(runs) == list(box) and (runs.flow == 120).all()
    assert sorted((runs.speed - 1400) // 62.5) == list(range(24))
    assert sorted((np.log10(runs.rate) + 4) * 6 // 1) == list(range(24))
    assert sorted(runs.day.dt.day) == list(range(1, 25))
    assert runs.blades.dtype.kind == "i"
    for name, levels in (box | {"blades": range(3, 9)}).items():
        if name in ("blades", "plate", "pipe", "casing"):
            assert runs[name].value_counts().to_dict() == dict.fromkeys(levels, 24 / len(levels))


def test_it_is_more_even_than_plain_latin_hypercubes():
    plain = [stats.qmc.LatinHypercube(4, rng=seed).random(30) for seed in range(20)]
    runs = design([(0, 1)] * 4, 30)
    assert stats.qmc.discrepancy(runs.to_numpy()) < min(map(stats.qmc.discrepancy, plain))
    assert runs.equals(design([(0, 1)] * 4, 30))
    assert not runs.equals(design([(0, 1)] * 4, 30, seed=1))


def test_a_mixture_adds_up_and_is_spread():
    runs = design(dict.fromkeys("abc", (0, 1)) | {"constraints": ["a + b + c = 1", "a >= b"]}, 20)
    assert runs.sum(axis=1).to_numpy() == approx(1, abs=1e-11) and (runs.a >= runs.b).all()
    assert pdist(runs).min() > 0.06 and runs.a.max() > 0.8 and runs.c.max() > 0.8


def test_whole_numbers_add_up():
    runs = design([(0, 100, "integer")] * 5, 30, constraints="x0 + x1 + x2 + x3 + x4 = 100")
    assert (runs.sum(axis=1) == 100).all() and not runs.duplicated().any()


def test_points_under_an_equality_are_uniform():
    box = [(0, 1)] * 5
    region = read_region(columns_in(box), [], box, constraints=[([1] * 5, 1, 1)])
    points = region.uniform(2000, np.random.default_rng(0))
    assert max(stats.kstest(x, stats.beta(1, 4).cdf).statistic for x in points.T) < 0.05


def test_a_small_grid_is_used_up_without_repeats():
    box = {"n": (1, 3, "integer"), "kind": ["a", "b"], "on": [True, False]}
    rows = set(design(box, 12).itertuples(index=False, name=None))
    assert rows == set(itertools.product([1, 2, 3], "ab", [0, 1]))
    with pytest.raises(ValueError, match="only 12 different runs"):
        design(box, 13)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ({"a": (2, 1)}, "'a' must be finite, low end first"),
        ({"a": (0, 1, "log")}, "'a' is logarithmic"),
        ({"a": (1, 2, "lg")}, "'a' takes one number"),
        ({"a": (0.2, 0.8, "integer")}, "'a' has no whole number"),
        ({"a": []}, "levels of 'a'"),
        ({"a": None}, "'a' is not known"),
        ({"a": (0, 1), "b": (0, 1), "constraints": "a >= 2"}, "constraints on 'a'"),
        ({"a": ["x", "y"], "constraints": "a >= 2"}, "'a' is text"),
        ({}, "an entry for each input"),
    ],
)
def test_a_box_that_contradicts_itself_names_the_column(box, message):
    with pytest.raises(ValueError, match=message):
        design(box, 5)


def test_one_range_is_one_column():
    assert isinstance(runs := design((0, 1), 1), pd.DataFrame) and runs.shape == (1, 1)
