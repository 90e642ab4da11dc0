import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import preprocessing as scalers
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

from relufit import export, optimize
from relufit.deploy.importing import import_network

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal([5, -20, 0], [1, 10, 0.1], (50, 3))
Y = np.column_stack([100 + X.prod(axis=1), X[:, 0]])


def mlp(**options):
    return MLPRegressor(hidden_layer_sizes=(6, 5), max_iter=3, random_state=0, **options)


@pytest.mark.parametrize(
    "scaler",
    [
        scalers.StandardScaler(),
        scalers.StandardScaler(with_mean=False),
        scalers.StandardScaler(with_std=False),
        scalers.MinMaxScaler((-2, 3)),
        scalers.RobustScaler(),
        scalers.MaxAbsScaler(),
    ],
    ids=str,
)
def test_scalers_on_both_sides_are_folded_in(scaler):
    model = TransformedTargetRegressor(make_pipeline(scaler, mlp()), transformer=scaler).fit(X, Y)
    network = import_network(model)
    assert network.widths == (6, 5)
    assert_allclose(network.predict(X), model.predict(X), rtol=1e-10)


def test_names_and_ranges_come_along():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = mlp().fit(frame, Y[:, 0])
    assert_allclose(import_network(model).predict(frame[["c", "a", "b"]]), model.predict(frame))
    with pytest.raises(ValueError, match="range of 'a'"):
        optimize(model)
    best = optimize(import_network(model, frame))
    assert (X.min(axis=0) <= best.x).all() and (best.x <= X.max(axis=0)).all()
    assert best.value <= model.predict(frame).min()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (mlp(activation="tanh"), "tanh"),
        (Ridge(), "Cannot turn Ridge"),
        (make_pipeline(scalers.MinMaxScaler(clip=True), mlp()), "clip=True"),
        (TransformedTargetRegressor(mlp(), func=np.cbrt, inverse_func=lambda y: y**3), "Function"),
    ],
)
def test_what_is_not_a_relu_network_is_refused(model, message):
    with pytest.raises(ValueError, match="not fitted"):
        import_network(model)
    with pytest.raises(ValueError, match=message):
        import_network(model.fit(X, Y[:, 0]))


def test_a_torch_sequential(extra):
    torch = extra("torch")
    nn = torch.nn
    torch.manual_seed(0)
    inner = nn.Sequential(nn.Linear(6, 4, bias=False), nn.Linear(4, 2), nn.ReLU())
    model = nn.Sequential(
        nn.BatchNorm1d(3), nn.Linear(3, 6), nn.ReLU(), nn.BatchNorm1d(6), nn.Dropout(), inner
    ).double()
    model(torch.tensor(X))  # moves the running statistics
    expected = model.eval()(torch.tensor(X)).detach().numpy()
    assert expected.std() > 0
    assert_allclose(import_network(model).predict(X), expected, atol=1e-12)

    class Residual(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    for other in (nn.Sequential(nn.Linear(3, 3), nn.Tanh()), Residual(nn.Linear(3, 3))):
        with pytest.raises(ValueError, match="Cannot turn"):
            import_network(other)


def onnx_chain(onnx, steps, constants):
    make = onnx.helper
    nodes = [make.make_node(op, given, [out], **settings) for op, given, out, settings in steps]
    x, y = (make.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, None) for name in "xy")
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = make.make_graph(nodes, "chain", [x], [y], tensors)
    return make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)


def test_a_foreign_onnx_file_with_bounds(extra, tmp_path):
    onnx, rng = extra("onnx"), np.random.default_rng(0)
    shapes = {"mean": 3, "sd": 3, "W": (3, 4), "b": (1, 4), "V": (2, 4), "c": 2}
    steps = [
        ("Sub", ["mean", "x"], "1", {}),
        ("Div", ["1", "sd"], "2", {}),
        ("MatMul", ["2", "W"], "3", {}),
        ("Add", ["b", "3"], "4", {}),
        ("Relu", ["4"], "5", {}),
        ("Gemm", ["5", "V", "c"], "y", {"transB": 1, "alpha": 0.5, "beta": 2.0}),
    ]
    model = onnx_chain(onnx, steps, {name: rng.normal(size=s) for name, s in shapes.items()})
    onnx.save(model, path := tmp_path / "m.onnx")
    bounds = [{"key": j, "lower_bound": -j, "upper_bound": 1} for j in range(3)]
    (tmp_path / "m.onnx.bounds.json").write_text(json.dumps(bounds))
    expected = extra("onnxruntime").InferenceSession(path).run(None, {"x": X})[0]
    assert_allclose(import_network(model).predict(X), expected, atol=1e-10)
    assert [column.low for column in import_network(path).columns.each] == [0, -1, -2]


def test_other_onnx_files_are_refused(extra, tmp_path):
    onnx, first = extra("onnx"), ("MatMul", ["x", "W"], "1", {})
    for last, message in ((("Tanh", ["1"]), "Tanh"), (("Add", ["1", "x"]), "branches")):
        with pytest.raises(ValueError, match=message):
            import_network(onnx_chain(onnx, [first, (*last, "y", {})], {"W": np.eye(3)}))
    (tmp_path / "m.onnx").write_text("not a model")
    with pytest.raises(ValueError, match="not ONNX"):
        import_network(tmp_path / "m.onnx")


def test_our_own_onnx_comes_back_with_its_columns(example, extra, tmp_path):
    extra("onnx")
    network, rows = example
    back = import_network(export(network, tmp_path / "m.onnx", precision="float64").path)
    assert (back.columns, back.output_names) == (network.columns, network.output_names)
    assert_allclose(back.predict(rows), network.predict(rows), atol=1e-12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("change", ["prune", "weight_norm", "spectral_norm", "parametrized"])
def test_c32_weights_that_torch_recomputes_are_read_as_it_uses_them(change, extra):
    torch, prune = extra("torch"), extra("torch.nn.utils.prune")
    torch.manual_seed(0)
    nn, utils, rows = torch.nn, torch.nn.utils, torch.tensor(X).float()
    model = nn.Sequential(nn.Linear(3, 6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 1))
    {
        "prune": lambda layer: prune.l1_unstructured(layer, "weight", 0.5),
        "weight_norm": utils.weight_norm,
        "spectral_norm": utils.spectral_norm,
        "parametrized": utils.parametrizations.spectral_norm,
    }[change](model[0])
    model(rows).sum().backward()
    torch.optim.Adam(model.parameters(), 0.1).step()  # which leaves `.weight` stale
    before = {name: value.clone() for name, value in model.state_dict().items()}
    network = import_network(model)
    assert model.training and all(map(torch.equal, before.values(), model.state_dict().values()))
    assert_allclose(network.predict(X), model.eval()(rows).detach()[:, 0], atol=1e-4)


def test_c32_a_torch_hook_is_refused_if_it_changes_the_function(extra):
    torch = extra("torch")

    def hooked(hook):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(3, 6), torch.nn.ReLU(), torch.nn.Linear(6, 1))
        model[2].register_forward_hook(lambda module, given, out: hook(out))
        return model

    assert import_network(hooked(lambda out: None)).widths == (6,)
    for hook in (lambda y: y * 1.0001, lambda y: y.clamp(-500, 500), torch.sum, lambda y: (y, y)):
        with pytest.raises(ValueError, match="not just its ReLU layers"):
            import_network(hooked(hook))


def test_c32_a_subclass_is_refused_if_it_changes_the_function():
    class Renamed(MLPRegressor):
        pass

    class Positive(MLPRegressor):
        def predict(self, X):
            return np.maximum(super().predict(X), 0)

    class Winsorised(scalers.StandardScaler):
        def transform(self, X):
            return super().transform(X).clip(-5, 5)

    far, y = X + 1e6, Y[:, 0]
    same = make_pipeline(scalers.StandardScaler(copy=False), Renamed(max_iter=3)).fit(+far, y)
    assert_allclose(import_network(same, far).predict(far), same.predict(+far), atol=1e-6)
    for model in (Positive(**mlp().get_params()), make_pipeline(Winsorised(), mlp())):
        with pytest.raises(ValueError, match="on a probe row it gives"):
            import_network(model.fit(far, y))


@pytest.mark.parametrize(
    ("shape", "is_a_table"),
    [
        (["rows", 3], True),
        ([1, 3], True),
        ([5, 1, 3], True),
        ([3], True),
        (["rows", 2, 3], False),
        (["rows", "steps", 3], False),
    ],
)
def test_c32_an_onnx_product_over_a_third_axis_is_refused(shape, is_a_table, extra):
    onnx = extra("onnx")
    steps = [("MatMul", ["x", "W"], "1", {}), ("Relu", ["1"], "y", {})]
    model = onnx_chain(onnx, steps, {"W": -np.eye(3)})
    declared = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.DOUBLE, shape)
    model.graph.input[0].CopyFrom(declared)
    if is_a_table:
        assert_allclose(import_network(model).predict(X), np.maximum(-X, 0))
    else:
        with pytest.raises(ValueError, match="not just its ReLU layers"):
            import_network(model)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("opset", "folded"), [(11, True), (17, True), (17, False)])
def test_torchs_onnx_with_batch_norm_and_equal_initialisers(opset, folded, extra, tmp_path):
    torch, onnx, path = extra("torch"), extra("onnx"), tmp_path / "m.onnx"
    torch.manual_seed(0)
    nn, rows = torch.nn, torch.tensor(X).float()
    model = nn.Sequential(
        *(nn.utils.weight_norm(nn.Linear(3, 6)), nn.BatchNorm1d(6), nn.ReLU()),
        *(nn.Linear(6, 6, bias=False), nn.BatchNorm1d(6), nn.ReLU(), nn.Linear(6, 2)),
    )
    model(rows)
    options = {"opset_version": opset, "do_constant_folding": folded, "dynamo": False}
    torch.onnx.export(model.eval(), (rows[:1],), path, **options)
    assert {"Identity", "BatchNormalization"} <= {n.op_type for n in onnx.load(path).graph.node}
    assert_allclose(import_network(path).predict(X), model(rows).detach(), atol=1e-5)


def test_a_gap_is_refused_until_rows_give_it_a_filling():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model, gappy = mlp().fit(frame, Y[:, 0]), frame.mask(frame > 6)
    with pytest.raises(ValueError, match="gap"):
        import_network(model).predict(gappy)
    filled = model.predict(gappy.fillna(gappy.median()))
    assert_allclose(import_network(model, gappy).predict(gappy), filled)
