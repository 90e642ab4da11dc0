"""Design studies: design, suggest, sensitivity and pareto."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from benchmarks.speed import inputs
from benchmarks.speed.inputs import SMALL, Shape, fitted
from benchmarks.speed.timing import Row, command_row, seconds
from relufit import Network, design, pareto, sensitivity, suggest
from relufit.kriging import QUICK, fit_teacher

LIBRARIES = "pandas, scipy.stats"


def studying() -> Iterator[Row]:
    for shape in Shape(40, 8), Shape(400, 10):
        box, (X, y) = [(0, 1)] * shape.columns, shape.table()
        ours = seconds(design, box, shape.rows)
        hypercube = stats.qmc.LatinHypercube(shape.columns, optimization="random-cd", rng=0)
        yield Row(f"Design {shape}", ours, "`LatinHypercube`", seconds(hypercube.random, len(X)))
        ranges = " ".join(f"--range x{j}=0..1" for j in range(shape.columns))
        yield command_row(f"design {shape.rows} {ranges}", str(shape), LIBRARIES, ours)

        ours = seconds(suggest, X, y, count=4)
        theirs = seconds(fit_teacher, X, y, search=QUICK)
        yield Row(f"Suggest 4 after {shape}", ours, "one kriging fit", theirs)
        arguments = f"suggest {inputs.training_file(shape)} -t y -n 4"
        yield command_row(arguments, f"4 after {shape}", LIBRARIES, ours)

    model = fitted(SMALL)[0]
    ours, points = seconds(sensitivity, model), len(sensitivity(model).values) * (SMALL.columns + 2)
    floor = seconds(model.predict, SMALL.new_rows(points))
    yield Row(f"Sensitivity, default model of {SMALL}", ours, "`predict` on its points", floor)
    yield command_row(f"sensitivity {inputs.model_file(model)}", "that model", LIBRARIES, ours)

    rng, box = np.random.default_rng(0), [(0, 1)] * 8
    shapes = (8, 256), (256, 256), (256, 2)
    network = Network.from_layers([(rng.normal(size=s), rng.normal(size=s[1])) for s in shapes])
    ours = seconds(pareto, network, {0: "min", 1: "min"}, box)
    floor = seconds(network.predict, rng.random((50_000, 8)))
    yield Row("Pareto front, 2 x 256, 8 inputs", ours, "`predict` on its points", floor)
