import numpy as np
import pandas as pd
import pytest

from relufit.network.novelty import Subjects
from relufit.training.data.folds import by_groups
from relufit.training.data.observations import read_observations
from relufit.training.likelihoods import Squared
from relufit.training.policy import Policy
from relufit.training.prepare import prepare
from relufit.training.unlike.blocks import Blocking


@pytest.fixture
def r():
    return np.random.default_rng(0)


def prepared(X, y=None, **options):
    y = np.random.default_rng(1).normal(size=len(X)) if y is None else y
    return prepare(read_observations(X, y, **options), Squared(), Policy(), "cpu")


def blocks(X):
    """Each block's kind, its columns in X, and the rows of X that it trains and tests on."""
    own = prepared(X)
    found = Blocking().blocks(own.sample, np.full(X.shape[1], 1 / X.shape[1]), grouped=False)
    return [
        (b.kind, sorted(own.order[b.columns]), own.origins[b.train], own.origins[b.test])
        for b in found
    ]


@pytest.mark.parametrize("n_groups", [3, 4, 60])
def test_a_group_stays_in_one_fold(r, n_groups):
    groups = r.integers(n_groups, size=500)
    folds = by_groups(groups, 5)
    assert all(len(set(folds[groups == group])) == 1 for group in range(n_groups))
    assert set(folds) == set(range(min(5, n_groups)))


def test_inputs_with_copies_are_held_out_whole_and_weights_change_no_fold(r):
    X, y = r.integers(0, 6, (900, 2)), r.integers(0, 2, 900)
    own = prepared(X, y)
    cells = pd.Series(own.sample.folds.of_rows).groupby(X[own.origins] @ [6, 1])
    assert cells.nunique().max() == 1 and own.sample.recurring == 900
    X = r.random((60, 2))
    assert prepared(X, sample_weight=r.integers(5, 30, 60)).sample.recurring == 0
    pasted = np.arange(60).repeat(r.integers(5, 30, 60))
    assert prepared(X[pasted], X[pasted, 0]).sample.recurring == 0


def test_in_time_order_a_member_trains_only_on_earlier_rows(r):
    time = r.integers(0, 40, 500)
    own = prepared(r.random((500, 2)), time=time)
    sample, time = own.sample, time[own.origins]
    assert time[sample.held_rows(0)].max() == 39 and sample.folds.raced > 1
    for fold in sample.raced_folds:
        assert time[sample.train_rows(fold)].max() < time[sample.held_rows(fold)].min()


def test_a_date_column_gives_blocks_of_later_rows(r):
    days = r.integers(0, 900, 300)
    X = pd.DataFrame({"x": r.random(300), "day": days.astype("datetime64[D]")})
    later = [block for block in blocks(X) if block[0] == "later"]
    assert len(later) == 3
    assert all(on == [1] and days[train].max() < days[test].min() for _, on, train, test in later)


@pytest.mark.parametrize("traits", ["exact", "coarse", "a label"])
@pytest.mark.parametrize(("subjects", "visits"), [(40, 10), (200, 3)])
def test_subjects_are_found_and_held_out_whole(r, traits, subjects, visits):
    who = np.arange(subjects).repeat(visits)
    columns = {
        "exact": {"a": r.random(subjects), "b": r.random(subjects)},
        "coarse": {"age": r.integers(20, 70, subjects), "cm": r.integers(150, 200, subjects)},
        "a label": {"id": np.array([f"p{k}" for k in range(subjects)])},
    }[traits]
    X = pd.DataFrame({name: own[who] for name, own in columns.items()})
    found = blocks(X.assign(dose=r.integers(0, 12, len(who)), x=r.random(len(who))))
    assert {kind for kind, *_ in found} == {"subjects"}
    for _, on, train, test in found:
        assert on == list(range(len(columns))) and not set(who[train]) & set(who[test])


def test_correlated_and_gridded_columns_are_no_subjects(r):
    size = r.normal(size=3000)
    rounded = np.round(size[:, None] + 0.15 * r.normal(size=(3000, 3)), 1)
    for X in (rounded, r.integers(0, 10, (3000, 3))):
        ((kind, on, train, test),) = blocks(X)
        outside = (X[test] < X[train].min(axis=0)) | (X[test] > X[train].max(axis=0))
        assert kind == "beyond" and outside[:, on].any(axis=1).all()


def test_the_filter_knows_every_known_subject_and_few_others(r):
    known, new = r.normal(size=(2, 2000, 3))
    known[0, 1] = np.nan
    subjects = Subjects.of(known, np.arange(3), np.ones(1))
    assert not subjects.are_new(known).any() and subjects.are_new(new).mean() > 0.95
    assert subjects.bits.nbytes == 2000
