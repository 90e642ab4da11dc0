import numpy as np
import pytest

from relufit.training.backends import Backend
from relufit.training.data.encoding import Rows
from relufit.training.dense.descent import revive
from relufit.training.likelihoods import likelihood_named
from relufit.training.likelihoods.huber import huber_loss
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import relu, silu
from relufit.training.solvers.minibatch.embedding import Embedding, EmbeddingShape
from relufit.training.solvers.minibatch.soap import Soap, schedule_factor
from relufit.training.solvers.minibatch.trainer import Parameters, Settings, Trainer


@pytest.mark.parametrize("activation", [relu, silu])
@pytest.mark.parametrize("loss", ["squared", "huber", 0.8])
def test_gradient_matches_finite_differences(sample, activation, loss):
    rng, likelihood = np.random.default_rng(1), likelihood_named(loss)
    rows = Rows(*(part.astype(float) for part in vars(sample.rows).values()))
    embedding = Embedding(Backend(), sample.encoding, [0, 1, 2], EmbeddingShape(5, 2, 1.0), 120)
    starts = [
        Parameters(mlp.random_matrices([6, 4, 3, 2], rng), embedding.start(rng)) for _ in range(2)
    ]
    settings = Settings(4, 30, 0.01, 0.0, activation, likelihood)
    trainer = Trainer(Backend(), rows, embedding, starts, settings, rng)
    weights = trainer.soap.weights
    weights += 0.3 * rng.standard_normal(len(weights))
    trainer.batch[...] = batch = rng.integers(120, size=(2, 30))
    trainer.find_gradient()
    targets, start = rows.targets[batch], trainer.predict(weights, batch)

    def total(flat):
        raw = trainer.predict(flat, batch)
        values = likelihood.value(raw, targets)
        if loss == "huber":  # its delta stands still within a step
            values = huber_loss(raw - targets, likelihood.delta(np, start - targets))
        return (values * rows.weights[batch][..., None]).sum() / 30

    steps = 1e-6 * np.eye(len(weights))
    expected = [(total(weights + step) - total(weights - step)) / 2e-6 for step in steps]
    assert np.count_nonzero(expected) > len(weights) / 2
    np.testing.assert_allclose(trainer.soap.gradient, expected, atol=1e-7)


def test_soap_is_adam_in_the_eigenbasis_of_the_gradient_covariances():
    rng = np.random.default_rng(0)
    soap, seen = Soap(Backend(), [np.zeros((1, 3, 4))], []), rng.normal(size=(6, 3, 4))
    for gradient in seen:
        soap.gradients[0][...] = gradient
        soap.observe()
    soap.refresh()
    memory = 0.95 ** np.arange(5, -1, -1)
    left = np.linalg.eigh(np.einsum("t,tab,tcb->ac", memory, seen, seen))[1]
    right = np.linalg.eigh(np.einsum("t,tab,tac->bc", memory, seen, seen))[1]
    first = second = expected = 0
    for step, gradient in enumerate(rng.normal(size=(5, 3, 4)), 1):
        turned = left.T @ gradient @ right
        first, second = 0.95 * first + 0.05 * turned, 0.98 * second + 0.02 * turned**2
        direction = left @ (first / np.sqrt(second / (1 - 0.98**step))) @ right.T
        expected = 0.9 * expected - 0.1 * direction
        soap.gradients[0][...] = gradient
        soap.step(0.1 * schedule_factor(np.array(step)), 0.9)
    np.testing.assert_allclose(soap.weights.reshape(3, 4), expected, atol=1e-10)

    soap.gradients[0][...] = 10 * rng.normal(size=(3, 4))
    soap.observe()
    soap.refresh()
    new_left, new_right = (basis[0] for basis in soap.bases[0])
    momentum = new_left @ soap.first.reshape(3, 4) @ new_right.T
    np.testing.assert_allclose(0.05 * momentum, left @ first @ right.T, atol=1e-10)


def test_reviving_dead_units_keeps_the_function():
    rng = np.random.default_rng(0)
    inputs, matrices = rng.normal(size=(200, 3)), mlp.random_matrices([3, 6, 6, 1], rng)
    matrices[-1] += 1
    matrices[0][-1, :2] = matrices[1][-1, 3] = -100
    before = mlp.forward(np, matrices, inputs, relu)[0]
    revive(matrices, inputs, rng)
    after, seen, _ = mlp.forward(np, matrices, inputs, relu)
    np.testing.assert_allclose(after, before, atol=1e-12)
    assert all(h.any(axis=0).all() for h in seen)
