"""What the profiler and the explorer's step 8 compute. benchmarks/explorer.py times the drawing."""

import json
from collections.abc import Iterator

from benchmarks.speed import inputs
from benchmarks.speed.timing import Row, import_seconds, python, seconds
from relufit.explorer.profiler import Profiler

FIRST_FIT = """
from relufit.explorer import many_inputs, server
answer = many_inputs.sweep("hierarchical", 50)
next(answer), next(answer)
"""


def answering() -> Iterator[Row]:
    for shape in (inputs.SMALL, inputs.LARGE):
        yield _profile(shape)
    started = import_seconds("relufit.explorer.server")
    first = seconds(python, FIRST_FIT) - started
    yield Row("Step 8's first result on a new server", first, "starting the server", started)


def _profile(shape: inputs.Shape) -> Row:
    network = inputs.fitted(shape)[0].network_
    profiler = Profiler(network, "model")
    question = {"point": [each["start"] for each in profiler.describe()["inputs"]]}
    count = sum(len(curve["x"]) for curve in next(profiler.profile(question))["curves"])
    ours = seconds(lambda: json.dumps(next(profiler.profile(question))))
    floor = seconds(network.predict_interval, shape.new_rows(count))
    return Row(f"A profile as JSON, model of {shape}", ours, "`predict_interval` there", floor)
