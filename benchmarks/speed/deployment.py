"""What follows a fit: compress, export, optimize and the report."""

import io
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure
from scipy.optimize import differential_evolution
from sklearn.neural_network import MLPRegressor

from benchmarks.speed import inputs
from benchmarks.speed.inputs import LARGE, SMALL, Shape, compressed, fitted
from benchmarks.speed.timing import Row, command_row, seconds
from relufit import export, optimize
from relufit.report import write_report


def compressing() -> Iterator[Row]:
    for shape, depth, width in ((SMALL, 2, 16), (LARGE, 3, 64)):
        model, X = fitted(shape)[0], shape.table()[0]
        ours, case = compressed(shape, depth, width)[1], f"{shape} to {depth} x {width}"
        peer = MLPRegressor(hidden_layer_sizes=(width,) * depth, random_state=0)
        theirs = seconds(peer.fit, model.network_.inputs(X), model.predict(X))
        yield Row(f"Compress {case}", ours, "`MLPRegressor` on the predictions", theirs)
        files = f"{inputs.model_file(model)} {inputs.training_file(shape)}"
        arguments = f"compress {files} --depth {depth} --width {width} -o small.npz"
        yield command_row(arguments, case, "pandas, scipy.linalg", ours)


def exporting() -> Iterator[Row]:
    models = {"a 3 x 64 model": compressed(SMALL, 3, 64), "a default model": fitted(LARGE)}
    for name, (model, _) in models.items():
        saving = seconds(inputs.model_file, model)
        for suffix in (".onnx", ".py", ".h"):
            ours = seconds(export, model, "model" + suffix)
            yield Row(f"Export {name} to `{suffix}`", ours, "`save`", saving)
        yield command_row("export model.npz model.h", f"{name} to `.h`", "scipy.sparse", ours)
    small = models["a 3 x 64 model"][0]
    ours = seconds(export, small, "model.h", precision="int16")
    yield Row("Export a 3 x 64 model in int16", ours, "in float", seconds(export, small, "model.h"))


def optimizing() -> Iterator[Row]:
    for depth, width in ((2, 16), (2, 32)):
        small, case = compressed(SMALL, depth, width)[0], f"{depth} x {width}, 8 inputs"
        search = {"vectorized": True, "updating": "deferred", "rng": 0}
        theirs = seconds(
            differential_evolution, lambda x, f=small.predict: f(x.T), [(0, 1)] * 8, **search
        )
        ours = seconds(optimize, small)
        yield Row(f"Optimize {case}", ours, "`differential_evolution`, with no proof", theirs)
        yield command_row(
            f"optimize {inputs.model_file(small)}", case, "highspy, scipy.sparse", ours
        )


def reporting() -> Iterator[Row]:
    def one_plot() -> None:
        figure = Figure(layout="constrained")
        figure.subplots().plot([0, 1])
        figure.savefig(io.BytesIO(), format="svg")

    for shape in (SMALL, Shape(20_000, 30)):
        model = fitted(shape)[0]
        ours = seconds(write_report, model, "report.html", *shape.table())
        plots = Path("report.html").read_text("utf-8").count("<img")
        floor = plots * seconds(one_plot)
        yield Row(f"Report on {shape}", ours, f"{plots} Matplotlib plots of one line", floor)
        arguments = f"show {inputs.model_file(model)} {inputs.training_file(shape)} -o report.html"
        yield command_row(arguments, f"report on {shape}", "pandas, matplotlib.figure", ours)
