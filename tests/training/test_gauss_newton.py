import numpy as np
import pytest

from relufit.training.backends import Backend
from relufit.training.data.encoding import Rows
from relufit.training.solvers.activations import silu
from relufit.training.solvers.gauss_newton.channels import Design, channels_for, design_on
from relufit.training.solvers.gauss_newton.evidence import random_state
from relufit.training.solvers.gauss_newton.jacobian import Jacobian, System
from relufit.training.solvers.gauss_newton.levenberg_marquardt import Model, Settings, solve
from relufit.training.solvers.result import Stop


def linearised(sample, n_rows):
    """The factored Jacobian, and the same matrix by finite differences."""
    rng = np.random.default_rng(0)
    channels = channels_for(sample.encoding, [0, 1, 2], 4)
    design = design_on(channels, sample.rows.inputs[:n_rows])
    state = random_state(design, (3, 3), np.ones(2), rng)
    model, scales = Model(Backend(), design, silu), rng.uniform(1, 3, (n_rows, 2))
    deviations = np.sqrt(state.variances)
    columns, row = [], 0
    for block in state.blocks:
        for place in np.ndindex(block.shape):
            outputs = []
            for step in (1e-6, -2e-6, 1e-6):
                block[place] += step
                outputs.append(model.forward(state.blocks).outputs)
            slope = (outputs[0] - outputs[1]) / 2e-6
            columns.append((slope * scales).T.ravel() * deviations[row + place[0]])
        row += len(block)
    return model.jacobian(model.forward(state.blocks), scales, deviations), np.array(columns).T


def test_jacobian_matches_finite_differences(sample):
    jacobian, J = linearised(sample, 20)
    rng = np.random.default_rng(1)
    weights, values = rng.normal(size=J.shape[1]), rng.normal(size=len(J))
    np.testing.assert_allclose(jacobian.times(weights), J @ weights, atol=1e-7)
    np.testing.assert_allclose(jacobian.transposed_times(values), J.T @ values, atol=1e-7)
    np.testing.assert_allclose(jacobian.row_gram(), J @ J.T, atol=1e-6)
    np.testing.assert_allclose(jacobian.weight_gram(), J.T @ J, atol=1e-6)


def test_threads_give_the_same_gram_matrix_to_the_last_bit():
    rng = np.random.default_rng(0)
    jacobian = Jacobian(
        np, [(rng.random((5000, 4), np.float32), rng.random((5000, 3), np.float32))]
    )
    np.testing.assert_array_equal(jacobian.weight_gram(3), jacobian.weight_gram())


@pytest.mark.parametrize(("n_rows", "by_rows"), [(15, True), (120, False)])
def test_both_forms_solve_the_damped_problem(sample, n_rows, by_rows):
    jacobian, J = linearised(sample, n_rows)
    system, eye, rng = System(Backend(), jacobian), np.eye(J.shape[1]), np.random.default_rng(1)
    assert system.by_rows == by_rows
    weights, residuals = rng.normal(size=len(eye)), rng.normal(size=len(J))
    aims = np.concatenate([residuals, -weights, 0 * weights])
    expected = np.linalg.lstsq(np.vstack([J, eye, 2 * eye]), aims)[0]
    step = system.step(system.factor(4.0), 4.0, weights, residuals)
    np.testing.assert_allclose(step, expected, atol=1e-6)
    each = np.diag(np.linalg.solve(J.T @ J + eye, J.T @ J))
    by_row = np.concatenate([part.sum(axis=1) for part in jacobian.split(each)])
    np.testing.assert_allclose(system.determined(system.factor(0.0)), by_row, atol=1e-6)


def test_the_evidence_finds_the_noise_and_the_idle_inputs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5))
    y = np.sin(X[:, :1]) * X[:, 1:2] + 0.1 * rng.normal(size=(400, 1))
    design = Design(X, X[:, :0], np.zeros(0, int))
    start = random_state(design, (8, 8), np.array([0.05]), rng)
    problem = Backend(), design, Rows(X, y, np.ones(400)), Settings(), start
    assert solve(*problem, 2).stop is Stop.STEP_LIMIT
    assert solve(*problem, 9, lambda states: len(states) > 2).stop is Stop.HELD_OUT
    state = solve(*problem, 30).checkpoints[-1]
    assert np.sqrt(state.noise[0]) == pytest.approx(0.1, rel=0.2)
    assert state.variances[2:5].max() < state.variances[:2].min() / 100
