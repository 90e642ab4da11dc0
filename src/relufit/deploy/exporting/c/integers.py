"""A C header with no floating point and no division, and the integers on which it is measured."""

import math
from functools import partial
from itertools import product

import numpy as np

from relufit.columns.columns import UNSEEN
from relufit.deploy.domain import Domain
from relufit.deploy.exporting.c import fixed_point, integer_network, integer_table
from relufit.deploy.exporting.c.fixed_point import FixedPoint
from relufit.deploy.exporting.c.header import Header
from relufit.deploy.exporting.dense_layers import run_dense
from relufit.deploy.exporting.draft import Draft, Probes, Source, too_big
from relufit.deploy.exporting.probes import sample_cells

IntegerModel = integer_network.IntegerNetwork | integer_table.IntegerTable
MAX_WEIGHTS = 250_000
CALIBRATED = 8192  # points, to which the integer weights are fitted
MOST_POINTS, FEWEST_POINTS, WORK = 2**22, 2**12, 2e9  # the work is in multiplications
SAMPLED = 2**17
TESTS = 4
SELF_TEST = """
/* 1 if this build gives the stored answers. */
static inline int ${p}_self_test(void)
{
    ${p}_input x[${P}_INPUTS];
    ${p}_output y[${P}_OUTPUTS];
    int t, i;
    for (t = 0; t < ${P}_TESTS; t++) {
        for (i = 0; i < ${P}_INPUTS; i++) x[i] = RELUFIT_INT(${p}_test_x[t * ${P}_INPUTS + i]);
        ${p}_predict(x, y);
        for (i = 0; i < ${P}_OUTPUTS; i++)
            if (y[i] != RELUFIT_INT(${p}_test_y[t * ${P}_OUTPUTS + i])) return 0;
    }
    return 1;
}
"""


def draft(source: Source, kind: type) -> Draft:
    model = quantised(source, kind)
    header = header_of(model)
    return Draft(
        partial(run, model),
        partial(header.write, source.name),
        model,
        footprint=header.footprint,
        probes=make_probes(source, model.inputs),
        scales=(model.inputs.scales, model.outputs.scales),
    )


def run(model: IntegerModel, inputs: np.ndarray) -> np.ndarray:
    """In the model's own units at both ends."""
    blocks = np.array_split(inputs, len(inputs) // 4096 + 1)
    return np.vstack([model(model.inputs.integers(rows)) for rows in blocks]) / model.outputs.scales


def quantised(source: Source, kind: type, count: int = CALIBRATED) -> IntegerModel:
    network, line, domain = source.network, source.polyline, _domain(source)
    if line is None and network.n_dense_weights > MAX_WEIGHTS:
        raise too_big("integers", f"{network.n_dense_weights:,} weights", f"{MAX_WEIGHTS:,}")
    fixed_point.check_scales(source.scales, [*network.input_names, *network.output_labels])
    inputs = _input_scales(source)
    if line is not None:
        ends = np.append(domain.low, domain.high)
        y = line(np.append(line.x.clip(*ends), ends))[:, None]
    else:
        points = _sample(source, inputs, count, seed=1)
        y = _exact(source, points / inputs.scales)
    ends = np.array([y.min(axis=0), y.max(axis=0)])
    if line is None:  # some corner that was not tried may lie a little further out
        ends += np.ptp(ends, axis=0) * [[-0.15], [0.15]]
    step = math.inf
    if (table := source.table) is not None:
        step = (table.tolerance or table.error) * np.min(table.target.unit(y)) / 8
    outputs = fixed_point.for_outputs(network.output_labels, ends, source.scales, step)
    if line is not None:
        return integer_table.quantise(line, source.is_even, inputs, outputs, kind)
    refit = not network.monotone
    return integer_network.quantise(network.layers(), inputs, outputs, kind, points, refit)


def header_of(model: IntegerModel) -> Header:
    inputs, outputs = model.inputs, model.outputs
    tests = np.random.default_rng(0).integers(inputs.low, inputs.high + 1, (TESTS, len(inputs.low)))
    tests[:2] = inputs.low, inputs.high
    vectors: dict[str, np.ndarray] = {
        "test_x": tests.astype(inputs.kind),
        "test_y": model(tests).astype(outputs.kind),
    }
    definitions = ["#include <stdint.h>", "", f"#define ${{P}}_TESTS {TESTS}"]
    for role, letter, ends in (("input", "X", inputs), ("output", "Y", outputs)):
        definitions.append(f"#define ${{P}}_{role.upper()}S {len(ends.scales)}")
        for j, scale in enumerate(ends.scales):
            definitions.append(f"#define ${{P}}_{letter}{j}_SCALE {scale:.17g}")
        definitions.append(f"typedef {np.dtype(ends.kind)}_t ${{p}}_{role};")
    usage = ["Call ${p}_predict(const ${p}_input *x, ${p}_output *y)."]
    usage += ["Or y = ${p}_lookup(x)."] * isinstance(model, integer_table.IntegerTable)
    usage += ["An input beyond its range counts as the nearer end."]
    arrays, code = model.arrays | vectors, model.code + SELF_TEST
    return Header(usage, definitions, arrays, code, model.code_bytes, model.stack_bytes, {})


def make_probes(source: Source, inputs: FixedPoint) -> Probes:
    """Every integer input if they are few enough, or else a sample."""
    columns = source.network.columns
    work = 1 if source.polyline else source.network.n_dense_weights
    most = int(np.clip(WORK / work, FEWEST_POINTS, MOST_POINTS))
    starts = columns.input_starts[:-1]
    counts = [
        column.has_gaps + (len(column.levels) + 1 if column.kind == "text" else int(span) + 1)
        for column, span in zip(columns.each, (inputs.high - inputs.low)[starts], strict=True)
    ]
    if math.prod(counts) <= most:
        axes = [
            UNSEEN + np.arange(count) if column.kind == "text" else (low + np.arange(count)) / scale
            for column, count, low, scale in zip(
                columns.each, counts, inputs.low[starts], inputs.scales[starts], strict=True
            )
        ]
        for column, axis in zip(columns.each, axes, strict=True):
            axis[len(axis) - column.has_gaps :] = np.nan
        cells = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
        points, account = inputs.integers(columns.inputs(cells)), "all {:,} integer inputs"
    else:
        points = _sample(source, inputs, most if source.polyline else min(most, SAMPLED), seed=0)
        account = "{:,} integer inputs, at random and at the corners of their ranges"
    given = points / inputs.scales
    y = _exact(source, given)
    return Probes(given, y, y.std(axis=0), abs(y).max(axis=0), account.format(len(y)))


def _domain(source: Source) -> Domain:
    if source.domain is None:
        raise ValueError(
            "Integers need each input's range, which this model does not know. "
            "Give export a box, or rows X."
        )
    return source.domain


def _input_scales(source: Source) -> FixedPoint:
    """Indicators are 0 or 1. A number's range also holds the value that stands for a gap."""
    columns, domain = source.network.columns, _domain(source)
    ends = np.tile([[0.0], [1.0]], source.network.n_inputs)
    whole = np.ones(ends.shape[1], bool)
    for j, (column, at) in enumerate(zip(columns.each, columns.input_starts, strict=False)):
        if column.kind != "text":
            held = [] if j in domain.choices else [domain.low[j], domain.high[j]]
            whole[at] = domain.whole[j] and j not in domain.steps and j not in domain.choices
            held += [column.fill] * column.has_gaps
            ends[:, at] = min(held), max(held)
    return fixed_point.for_inputs(columns.input_names, ends, whole, source.scales)


def _sample(source: Source, inputs: FixedPoint, count: int, seed: int) -> np.ndarray:
    """Random integer inputs, some of them corners of the box and some near the medians."""
    domain, rng, width = _domain(source), np.random.default_rng(seed), len(_domain(source).low)
    if 2**width <= count // 8:
        upper = np.array(list(product([False, True], repeat=width)))
    else:
        upper = rng.random((count // 8, width)) < 0.5
    corners = domain.cells(np.where(upper, domain.high, domain.low))
    cells = np.vstack([corners, sample_cells(source, count - len(corners), rng)])
    # A far outlier stretches a range, and leaves the usual values a sliver of it near the median.
    columns, last = source.network.columns, cells[-(count // 8) :]
    medians = np.array([column.fill for column in columns.each])
    drawn_in = medians + (last - medians) * 10 ** rng.uniform(-6, 0, last.shape)
    np.copyto(last, drawn_in, where=[column.kind != "text" for column in columns.each])
    return inputs.integers(columns.inputs(cells))


def _exact(source: Source, inputs: np.ndarray) -> np.ndarray:
    if source.polyline is not None:
        return source.polyline(inputs)
    layers, blocks = source.network.layers(), np.array_split(inputs, len(inputs) // 4096 + 1)
    return np.vstack([run_dense(layers, rows) for rows in blocks])
