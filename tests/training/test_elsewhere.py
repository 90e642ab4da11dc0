"""The same fit on PyTorch, in worker processes and on a Dask cluster."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from joblib import parallel_config

from relufit import ReluRegressor
from relufit.training.backends import backend_for
from relufit.training.ensemble.workers import Runner
from relufit.training.recipes.base import Job
from relufit.training.recipes.minibatch import MinibatchRecipe
from relufit.training.recipes.newton import NewtonRecipe
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import silu
from relufit.training.solvers.minibatch.embedding import Embedding, EmbeddingShape
from relufit.training.solvers.minibatch.trainer import Parameters, Settings, Trainer

X = np.random.default_rng(0).random((150, 3))
Y = np.sin(4 * X[:, 0]) * X[:, 1] + X[:, 2]


@pytest.fixture(scope="module")
def alone():
    return ReluRegressor("fast", n_jobs=1).fit(X, Y).predict(X)


def test_workers_give_the_same_model(alone):
    np.testing.assert_array_equal(ReluRegressor("fast", n_jobs=2).fit(X, Y).predict(X), alone)


@pytest.mark.parametrize(
    ("recipe", "tolerance"),
    [
        (NewtonRecipe("", steps=6, hidden=(6, 6), pieces=6), 1e-2),
        # Rounding picks the eigenvectors of a covariance of low rank, so these runs drift apart.
        (
            MinibatchRecipe("", (15, 15), EmbeddingShape(8, 2, 1), Settings(300, 32, 0.02, 0.1)),
            0.15,
        ),
    ],
)
def test_pytorch_runs_the_solvers_as_numpy_does(extra, sample, recipe, tolerance):
    extra("torch")
    own, other = (
        recipe.train(replace(sample, device=device), Job(recipe, (0, 1), (0, 1, 2)), seed=0)
        for device in ("cpu", "torch")
    )
    for a, b in zip(own, other, strict=True):
        assert np.sqrt(np.mean((a.held - b.held) ** 2)) < tolerance


def test_pytorch_finds_the_same_gradient(extra, sample):
    extra("torch")
    gradients = []
    for backend in map(backend_for, ("cpu", "torch")):
        rng = np.random.default_rng(0)
        front = Embedding(backend, sample.encoding, [0, 1, 2], EmbeddingShape(8, 2, 1), 9)
        matrices = [m + 0.1 for m in mlp.random_matrices([6, 5, 2], rng)]
        starts = [Parameters(matrices, front.start(rng)) for _ in range(2)]
        settings = Settings(4, 16, 0.01, 0.0, silu)
        trainer = Trainer(backend, sample.rows, front, starts, settings, rng)
        trainer.batch[...] = backend.array(rng.integers(120, size=(2, 16)))
        trainer.find_gradient()
        gradients.append(backend.numpy(trainer.soap.gradient))
    np.testing.assert_allclose(*gradients, atol=1e-5)


def test_a_fit_on_pytorch_ends_in_numpy(extra, alone):
    extra("torch")
    model = ReluRegressor("fast", device="torch").fit(X, Y)
    assert all(type(W) is np.ndarray for W, _ in model.network_.layers())
    np.testing.assert_allclose(model.predict(X), alone, atol=0.02)


@pytest.fixture(scope="module")
def client(extra):
    distributed, dask = extra("distributed"), extra("dask")
    with (
        dask.config.set({"distributed.scheduler.active-memory-manager.start": False}),
        distributed.LocalCluster(
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",
            n_workers=2,
            threads_per_worker=1,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gets_the_data_once_per_worker(client, sample):
    @dataclass(frozen=True)
    class Witness:
        name: str = "witness"

        def train(self, sample, job, seed):
            time.sleep(0.1)
            return [(os.getpid(), sample.directions.setdefault("first seen by", seed))]

    with parallel_config(backend="dask"):
        runner = Runner(0, -1, lambda share: None)
        seen = [
            runner.run(sample, [Job(Witness(), (0,), (0,))] * 12, until) for until in (0.5, 1.0)
        ]
    copies = {copy for stage in seen for (copy,) in stage}
    assert len(copies) == len({pid for pid, _ in copies} - {os.getpid()}) == 2


def test_a_worker_lost_in_mid_fit_changes_nothing(client, alone):
    pids, killed = client.run(os.getpid), []

    def kill_the_holder_of_the_data(share):
        if not killed:
            holders = next(where for key, where in client.who_has().items() if "same" in key)
            killed.append(pids[holders[0]])
            os.kill(killed[0], 9)

    with parallel_config(backend="dask"):
        model = ReluRegressor("fast").fit(X, Y, progress=kill_the_holder_of_the_data)
    assert killed[0] not in client.run(os.getpid).values()
    np.testing.assert_array_equal(model.predict(X), alone)


def test_the_multiprocessing_backend_gives_the_same_model(alone):
    with parallel_config(backend="multiprocessing", n_jobs=2):
        np.testing.assert_array_equal(ReluRegressor("fast").fit(X, Y).predict(X), alone)


@pytest.mark.skipif(sys.platform == "win32", reason="a process keeps its parent's number there")
def test_workers_end_when_their_parent_is_killed():
    code = (
        "import os, time, joblib; from relufit._util.parallel import run_tasks;"
        "print(*run_tasks([joblib.delayed(os.getpid)()] * 4, 2), flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        workers = parent.stdout.readline().split()
        parent.kill()
        # The pipe closes when no worker holds it. Idle workers would end by themselves after 300 s.
        assert workers and parent.communicate(timeout=120)[0] == b""


def test_a_fit_pins_the_precision_of_products_and_gives_it_back(extra):
    torch, during = extra("torch"), set()
    torch.set_float32_matmul_precision("high")
    try:
        ReluRegressor("fast", device="torch").fit(
            X[:20],
            Y[:20],
            progress=lambda share: during.add(
                (share < 1, torch.backends.cuda.matmul.fp32_precision)
            ),
        )
        assert (True, "tf32") not in during and (True, "ieee") in during
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")


def test_threads_record_their_graphs_one_at_a_time(extra, monkeypatch):
    torch, recording, overlaps = extra("torch"), [], []

    @contextmanager
    def graph(*arguments, **options):
        recording.append(1)
        time.sleep(0.01)
        yield
        overlaps.append(len(recording))
        recording.pop()

    monkeypatch.setattr(torch.cuda, "graph", graph)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: SimpleNamespace(replay=lambda: None))
    backend = backend_for("torch")
    backend.device = SimpleNamespace(type="cuda")
    steps = [backend.replayable(lambda: None) for _ in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda step: [step() for _ in range(5)], steps))
    assert overlaps == [1] * 6
