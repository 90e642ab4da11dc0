"""A C header in float or double, which keeps a model's structure and allocates nothing."""

import math
import re
from collections.abc import Iterator
from functools import partial
from string import Template

import numpy as np

from relufit.deploy.exporting import numpy_runtime
from relufit.deploy.exporting.c.float_routines import ANY_LOOKUP, EVEN_LOOKUP, HOLD, ROUTINES
from relufit.deploy.exporting.c.header import Header
from relufit.deploy.exporting.draft import Draft, Source
from relufit.deploy.exporting.packed_arrays import Arrays, pack
from relufit.network.input_stage import PolylineInputs
from relufit.network.network import Network
from relufit.network.polyline import Polyline

MAX_NUMBERS = 4_000_000  # about 90 MB of source
MAX_STACK_BYTES = 2**15
SIGNATURE = "void ${p}_predict(const ${p}_real *x, ${p}_real *y)"
LOCAL = r"(?:_real|_index) \w+((?:\[\d+\])+)"  # the sizes of an array in a function
# Bytes of flash on an AVR: software floating point with the main function, and each call in that.
BASE_BYTES, CALL_BYTES = 740, 34
LOOKUP_BYTES = 640


def draft(source: Source, kind: type) -> Draft:
    header = header_of(source, kind)
    if source.polyline is not None:
        run = partial(_run_lookup, source, kind)
    else:
        run = partial(numpy_runtime.run, pack(source.network, kind, "a C header", MAX_NUMBERS))
    return Draft(run, partial(header.write, source.name), footprint=header.footprint)


def header_of(source: Source, kind: type) -> Header:
    network, usage = source.network, ["Call " + SIGNATURE.removeprefix("void ") + "."]
    if (line := source.polyline) is not None:
        arrays: Arrays = {"knots": line.x.astype(kind), "values": line.y.astype(kind)}
        code, size = _lookup_code(source, kind), BASE_BYTES + LOOKUP_BYTES
        usage.append(f"Or y = ${{p}}_lookup(x). Beyond its ends the table will {line.outside}.")
    else:
        arrays = pack(network, kind, "a C header", MAX_NUMBERS)
        code = "\n".join(_network_code(network, arrays, kind)) + "\n"
        size = BASE_BYTES + CALL_BYTES * code.count(");\n") + CALL_BYTES * len(network.members)
    locals_ = sum(math.prod(map(int, re.findall(r"\d+", s))) for s in re.findall(LOCAL, code))
    for name, (routine, routine_bytes) in reversed(ROUTINES.items()):
        if f"${{p}}_{name}(" in code:
            code, size = f"{routine}\n{code}", size + routine_bytes
    used = set(re.findall(r"\$\{p\}_(\w+)", code))
    arrays = {name: array for name, array in arrays.items() if name in used}
    indices = {name: array for name, array in arrays.items() if array.dtype.kind == "i"}
    largest = max(network.n_inputs, *(array.size for array in arrays.values()))
    is_short = max([largest, *(a.max(initial=0) for a in indices.values())]) < 2**16 - 1
    arrays |= {name: a.astype(np.uint16 if is_short else np.uint32) for name, a in indices.items()}
    definitions = [
        f"#define ${{P}}_INPUTS {network.n_inputs}",
        f"#define ${{P}}_OUTPUTS {network.n_outputs}",
        f"typedef {'float' if kind is np.float32 else 'double'} ${{p}}_real;",
        f"typedef unsigned {'short' if is_short else 'long'} ${{p}}_index;",
    ]
    if kind is np.float64:  # some small compilers make double a float, which would lose digits
        definitions.append("typedef char ${p}_needs_64_bit_double[sizeof(double) >= 8 ? 1 : -1];")
        code = code.replace("RELUFIT_REAL(", "(")
    types = {name: "${p}_index" if name in indices else "${p}_real" for name in arrays}
    stack = locals_ * np.dtype(kind).itemsize + (52 if line else 72)
    return Header(usage, definitions, arrays, code, size, stack, types)


def _network_code(network: Network, arrays: Arrays, kind: type) -> Iterator[str]:
    layers = [layer for member in network.members for layer in member.layers]
    polylines = isinstance(network.stage, PolylineInputs)
    width = max(max(layer.weights.shape) if polylines else len(layer.bias) for layer in layers)
    yield f"RELUFIT_ROUTINE {SIGNATURE}\n{{"
    if 2 * width * np.dtype(kind).itemsize > MAX_STACK_BYTES:
        yield "    /* Too large for a stack, so only one call may run at a time. */"
        yield f"    static ${{p}}_real h[2][{width}];"
    else:
        yield f"    ${{p}}_real h[2][{width}];"
    yield f"    ${{p}}_real total[{network.n_outputs}] = {{0}};\n    ${{p}}_index i;"
    if polylines:
        n = len(network.columns.each)
        yield f"    ${{p}}_index slots[{n}];\n    ${{p}}_real shares[{n}];"
        yield f"    for (i = 0; i < {n}; i++) slots[i] = ${{p}}_locate(i, x, shares + i);"
    outputs = f"    for (i = 0; i < {network.n_outputs}; i++)"
    for m, member in enumerate(network.members):
        held = "x"
        if polylines:
            n, each, held = len(member.lookup.columns), member.lookup.values.shape[1], "h[1]"
            table = f"${{p}}_m{m}_columns, {n}, ${{p}}_m{m}_values, {each}"
            yield f"    ${{p}}_channels({table}, slots, shares, {held});"
        for k, layer in enumerate(member.layers):
            name, (n_in, n_out), out = f"m{m}_l{k}_", layer.weights.shape, f"h[{k % 2}]"
            at = "${p}_" + name
            if name + "sources" in arrays:
                given = f"{at}weights, {at}sources, {at}starts, {at}bias"
                yield f"    ${{p}}_sparse({given}, {n_out}, {held}, {out});"
            else:
                read = held if n_in else "x"  # so that no compiler sees an unset array being passed
                yield f"    ${{p}}_dense({at}weights, {at}bias, {n_in}, {n_out}, {read}, {out});"
            if name + "heights" in arrays:
                pieces = arrays[name + "heights"].shape[1] - 1
                yield f"    ${{p}}_bend({at}heights, {pieces}, {n_out}, {out});"
            elif k < len(member.layers) - 1 and n_out:
                yield f"    ${{p}}_relu({n_out}, {out});"
            held = out
        yield f"{outputs} total[i] += {held}[i];"
    yield f"{outputs} y[i] = total[i];\n}}"


def _lookup_code(source: Source, kind: type) -> str:
    line = source.line
    low, high, density = (f"{kind(each)!s}{'f' * (kind is np.float32)}" for each in _span(line))
    lookup = EVEN_LOOKUP if source.is_even else ANY_LOOKUP
    code = Template(lookup.replace("$hold", HOLD * (line.outside == "hold")))
    return (
        code.safe_substitute(n=line.pieces, low=low, high=high, density=density)
        + f"\nstatic inline {SIGNATURE}\n{{\n    y[0] = ${{p}}_lookup(x[0]);\n}}\n"
    )


def _span(line: Polyline) -> np.ndarray:
    """The ends, and the pieces per unit of x."""
    return np.array([line.x[0], line.x[-1], line.pieces / (line.x[-1] - line.x[0])])


def _run_lookup(source: Source, kind: type, inputs: np.ndarray) -> np.ndarray:
    line = source.line
    at, value, x = (np.asarray(each, np.dtype(kind)) for each in (line.x, line.y, inputs))
    x = x.clip(at[0], at[-1]) if line.outside == "hold" else x
    if source.is_even:
        place = (x - at[0]) * kind(_span(line)[2])
        k = np.nan_to_num(place).clip(0, line.pieces - 1).astype(int)
        share = place - k.astype(kind)
    else:
        k = np.searchsorted(at[1:-1], x, side="right")
        share = (x - at[k]) / (at[k + 1] - at[k])
    return value[k] + share * (value[k + 1] - value[k])


def single_rounding(source: Source) -> float:
    """A bound on what float32 adds to a table's error, the rounding of x included.

    Each operation is off by 2^-24 of its result. At most 10 of those move x, and at most 10 move y.
    """
    line = source.line
    x, y = (np.maximum(abs(each[:-1]), abs(each[1:])) for each in (line.x, line.y))
    if not 1e-30 < min(x.min(), y.max()) <= max(x.max(), y.max()) < 1e30:
        return math.inf
    slopes = np.pad(abs(line.slopes), 1)
    slopes = np.max([slopes[:-2], slopes[1:-1], slopes[2:]], axis=0)  # x may cross a knot
    errors = 10 * 2.0**-24 * (slopes * (x.max() if source.is_even else x) + y)
    least = np.minimum(abs(line.y[:-1]), abs(line.y[1:])) / (1 + source.table.error)
    return float(np.max(errors / (least if source.table.relative else 1)))
