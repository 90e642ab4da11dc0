"""Faults that users of other exporters have met, on fitted models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relufit


def test_no_scaling_hides_outside_the_weights(plain_forward, tmp_path, extra):
    X = np.random.default_rng(0).uniform([100, 0], [200, 0.01], (200, 2))
    model = relufit.ReluRegressor(effort="fast").fit(X, 5000 + X[:, 0] + 1e4 * X[:, 1])
    assert_allclose(plain_forward(model.network_.layers(), X)[:, 0], model.predict(X), rtol=1e-9)

    extra("onnx")
    done = relufit.export(model, tmp_path / "model.onnx", precision="float64")
    (outputs,) = extra("onnxruntime").InferenceSession(done.path).run(None, {"x": X})
    assert_allclose(outputs[:, 0], model.predict(X), rtol=1e-9)


def test_another_solver_reads_the_model_and_agrees(tmp_path, extra):
    pyo, omlt = extra("pyomo.environ"), extra("omlt")
    X = np.random.default_rng(0).uniform(-5, 5, (2000, 2))
    Y = np.column_stack([abs(X - [1, -2]).sum(axis=1), X.sum(axis=1)])
    small = relufit.compress(relufit.ReluRegressor(effort="fast").fit(X, Y), X, depth=2, width=8)
    done = relufit.export(small, tmp_path / "model.onnx", box=[(-5, 5)] * 2)

    model = pyo.ConcreteModel()
    model.net = omlt.OmltBlock()
    definition = extra("omlt.io").load_onnx_neural_network_with_bounds(str(done.path))
    model.net.build_formulation(extra("omlt.neuralnet").ReluBigMFormulation(definition))
    model.goal = pyo.Objective(expr=model.net.outputs[0])
    pyo.SolverFactory("appsi_highs").solve(model, options={"mip_rel_gap": 0})

    point, value = [pyo.value(model.net.inputs[j]) for j in range(2)], pyo.value(model.goal)
    grid = np.stack(np.meshgrid(*[np.linspace(-5, 5, 201)] * 2), axis=-1).reshape(-1, 2)
    assert value == pytest.approx(small.predict([point])[0, 0], abs=1e-4)
    assert value <= small.predict(grid)[:, 0].min() + 1e-4
    assert value == pytest.approx(relufit.optimize(small, [(-5, 5)] * 2).value, abs=1e-4)
    assert_allclose(point, [1, -2], atol=0.3)


@pytest.mark.parametrize("as_network", [False, True])
def test_c_constants_keep_their_digits(as_network, tmp_path, run_c):
    x = np.linspace(0, 1e6, 101)
    fit = relufit.fit_polyline(x, 1e-9 * abs(x - 4e5), pieces=2)
    model = fit.polyline.to_network() if as_network else fit
    outputs = run_c(relufit.export(model, tmp_path / "model.h", precision="double"), x[:, None])
    assert_allclose(outputs[:, 0], fit.polyline(x), atol=1e-15, rtol=0)
    assert_allclose(outputs[[0, 40, 100], 0], [4e-4, 0, 6e-4], atol=1e-12)


def test_a_table_keeps_its_tolerance_in_c(tmp_path, run_c):
    table, x = relufit.tabulate(np.exp, (0, 1), tolerance=1e-4), np.linspace(0, 1, 5001)[:, None]
    assert abs(run_c(relufit.export(table, tmp_path / "model.h"), x) - np.exp(x)).max() <= 1e-4


def test_a_construction_keeps_its_bound_in_c(tmp_path, run_c):
    built = relufit.construct("sin(3*x)", {"x": (0, 1)}, tolerance=1e-4, layout="deep")
    x = np.linspace(0, 1, 1001)[:, None]
    outputs = run_c(relufit.export(built, tmp_path / "model.h"), x)
    assert abs(outputs - np.sin(3 * x)).max() <= built.bound
