"""Each study's summary against answers known beforehand, and what is refused."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from relufit import construct
from relufit.network import algebra
from relufit.study import StudyResult, run_study
from relufit.study.approximation import Build
from relufit.study.settings import settle
from relufit.study.studies import STUDIES


def runs(**axes):
    return pd.DataFrame(product(*axes.values()), columns=list(axes))


def test_approximation_finds_the_order_under_the_bound():
    result = run_study("approximation", d=1, p=[1.5, 3], M=[4, 8, 16, 32])
    assert (result.runs["error"] <= result.runs["bound"]).all()
    assert result.summary()["slope_in_M"].tolist() == pytest.approx([-3, -6, -3, -6], abs=0.2)
    assert result.summary()["theory_in_weights"].tolist() == [-1.5, -3, -3, -6]


def test_a_build_reports_the_true_error_and_size(plain_forward):
    build = Build("wide", d=2, p=2.0, M=4)
    found, network = build.measure(), construct(build.target, [(0, 1)] * 2, M=4, p=2, C=11).network
    X = np.random.default_rng(5).random((20_000, 2))
    errors = plain_forward(network.layers(), X)[:, 0] - build.target(X)
    assert found["error"] == pytest.approx(abs(errors).max(), rel=0.1)
    padded = algebra.pad(network, network.depth, network.width)
    assert found["weights"] == sum(W.size + b.size for W, b in padded.layers())


def test_the_interval_of_a_rate_holds_the_true_slope_95_times_in_100():
    table = runs(function=["additive"], noise=range(200), method=["wide"], n=[100, 400, 1600, 6400])
    scatter = np.random.default_rng(0).lognormal(0, 0.3, len(table))
    summary = StudyResult("rates", table.assign(error=scatter * table["n"] ** -0.7)).summary()
    assert summary["slope"].mean() == pytest.approx(-0.7, abs=0.02)
    assert ((summary["low"] < -0.7) & (summary["high"] > -0.7)).mean() == pytest.approx(
        0.95, abs=0.03
    )


def test_the_late_slope_leaves_out_the_small_samples():
    table = runs(function=["additive"], noise=[0.2], method=["wide"], n=[10, 100, 1000, 10_000])
    row = StudyResult("rates", table.assign(error=[1e5, 1e4, 10, 1])).summary().iloc[0]
    assert row[["slope", "late_slope", "last_error"]].tolist() == pytest.approx([-1.8, -1, 1])


@pytest.mark.parametrize(
    ("errors", "undecided"),
    [
        ([1, 0.33, 0.11, 0.036], False),  # close to the rate -0.8
        ([1, 0.57, 0.33, 0.19], False),  # close to -0.4
        ([1, 0.2, 0.4, 0.06], True),
        ([1, 0.33], True),  # no interval at all
    ],
)
def test_the_report_says_when_an_interval_holds_both_rates(errors, undecided):
    sizes = [100, 400, 1600, 6400][: len(errors)]
    table = runs(function=["additive"], noise=[0.2], method=["wide"], n=sizes)
    report = StudyResult("rates", table.assign(error=errors)).report()
    assert ("cannot tell the rate -0.80 from -0.40" in report) == undecided


def test_the_dimension_ratio_pairs_the_repeats():
    table = runs(function=["f"], n=[9], noise=[0], method=["relu"], repeat=[0, 1], d=[5, 20, 100])
    row = StudyResult("dimension", table.assign(error=[1, 9, 2, 4, 9, 32])).summary().iloc[0]
    assert row[["d=5", "d=100", "ratio", "least", "most"]].tolist() == pytest.approx(
        [2, 8, 4, 2, 8]
    )


def test_the_benchmark_divides_by_the_median_error_of_the_mean():
    table = runs(function=["m1"], n=[100], noise=[0.2], method=["relu"], repeat=range(5))
    table = table.assign(error=[5, 1, 4, 2, 90], constant_error=[8, 9, 10, 11, 500])
    assert "0.4 (0.3)" in StudyResult("benchmark", table).report()


@pytest.mark.parametrize("name", STUDIES)
def test_the_quick_runs_count_towards_the_full_study(name):
    study = STUDIES[name]
    quick, full = (set(study.plan(settle(name, each, {}))) for each in (study.QUICK, study.FULL))
    assert quick < full


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("speed", {}, "one of approximation, rates"),
        ("rates", {"M": 4}, "no setting M"),
        ("rates", {"function": "m1"}, "one of additive"),
        ("rates", {"n": [100, 5]}, "from 10 to"),
        ("rates", {"n": 100.5}, "whole number"),
        ("rates", {"n": 10**400}, "from 10 to"),
        ("rates", {"n": []}, "Give a value"),
        ("rates", {"noise": float("nan")}, "noise is a number"),
        ("rates", {"seed": [1, 2]}, "one value"),
        ("rates", {"n_jobs": 0}, "cannot be 0"),
        ("benchmark", {"function": "m7"}, "one of m1"),
        ("benchmark", {"method": "svm"}, "one of relu"),
        ("benchmark", {"method": "deep"}, "for the method deep"),
        ("benchmark", {"n": range(10, 1000)}, "the limit is 200,000"),
        ("dimension", {"function": "m3"}, "10 inputs, so d cannot be 5"),
        ("dimension", {"n": 10**6}, "n times d"),
        ("approximation", {"d": 4}, "at most 3 inputs"),
        ("approximation", {"layout": "tall"}, "'wide' or 'deep'"),
    ],
)
def test_bad_settings_are_refused_before_any_work(tmp_path, name, settings, message):
    with pytest.raises(ValueError, match=message):
        run_study(name, tmp_path, **settings)
    assert not list(tmp_path.iterdir())


def test_a_run_that_fails_is_named_and_the_others_are_kept(tmp_path):
    with pytest.raises(ValueError, match=r"d 2, p 2.0, M 1000 failed\. .*would take"):
        run_study("approximation", tmp_path, layout="wide", d=2, p=2, M=[4, 1000])
    assert len(list((tmp_path / "runs").iterdir())) == 1
