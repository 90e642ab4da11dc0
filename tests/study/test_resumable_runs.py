import joblib
import pandas as pd
import pytest

from relufit.study import run_study
from relufit.study.trials import Trial

SMALL = {"function": "m4", "method": "kernel", "n": 20, "noise": 0.05, "repeats": 4}


@pytest.fixture
def made(monkeypatch):
    """The trials that were really carried out."""
    trials, measure = [], Trial.measure
    monkeypatch.setattr(Trial, "measure", lambda self: trials.append(self) or measure(self))
    return trials


def results(folder=None, **changes):
    return run_study("benchmark", folder, **SMALL | changes).runs.drop(columns="cpu_seconds")


def stop_after_two(done, total):
    if done == 2:
        raise KeyboardInterrupt


def test_a_stopped_study_resumes_to_the_same_result(tmp_path, made):
    with pytest.raises(KeyboardInterrupt):
        results(tmp_path, progress=stop_after_two)
    told = []
    resumed = results(tmp_path, progress=lambda *counts: told.append(counts))
    assert [trial.repeat for trial in made] == [0, 1, 2, 3]
    assert told == [(2, 4), (3, 4), (4, 4)]
    pd.testing.assert_frame_equal(resumed, results(), check_exact=True)


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"noise": 0.2}, {"n": 21}, {"function": "m5"}, {"method": "neighbours"}],
    ids=str,
)
def test_runs_with_other_settings_are_neither_used_nor_lost(tmp_path, made, change):
    first = results(tmp_path)
    changed = results(tmp_path, **change)
    assert len(changed) == 4 and not changed["error"].isin(first["error"]).any()
    assert results(tmp_path).equals(first) and len(made) == 8


def test_starts_count_only_for_the_methods_that_have_them(tmp_path, made):
    for starts in (1, 2):
        results(tmp_path, method=["kernel", "net"], repeats=1, starts=starts)
    assert [(t.method, t.starts) for t in made] == [("kernel", None), ("net", 1), ("net", 2)]


def test_another_version_or_a_damaged_file_means_a_new_run(tmp_path, made, monkeypatch):
    first = results(tmp_path)
    next((tmp_path / "runs").iterdir()).write_bytes(b'{"error": \xff')
    assert results(tmp_path).equals(first) and len(made) == 5
    monkeypatch.setattr("relufit.study.resumable_runs.__version__", "99")
    results(tmp_path)
    assert len(made) == 9


def test_a_fresh_study_that_is_stopped_takes_no_old_run(tmp_path, made):
    results(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        results(tmp_path, fresh=True, progress=stop_after_two)
    results(tmp_path)
    assert len(made) == 8


def test_a_dask_cluster_gets_one_task_per_run_and_gives_the_same_result(tmp_path, extra):
    distributed, both = extra("distributed"), {"method": ["neighbours", "net"], "repeats": 2}
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = results(tmp_path, **both)
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(counts.values()) == 4
    pd.testing.assert_frame_equal(spread, results(**both))
