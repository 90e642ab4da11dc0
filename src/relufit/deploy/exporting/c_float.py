"""One C99 header with no includes and no allocation."""

import re
from collections.abc import Iterator
from functools import partial
from string import Template

import numpy as np

from relufit._util.atomic import replacing
from relufit.deploy.exporting import numpy_runtime
from relufit.deploy.exporting.c_float_routines import ANY_PIECE, EVEN_PIECE, HOLD, LOOKUP, ROUTINES
from relufit.deploy.exporting.draft import Draft, Path, Source
from relufit.deploy.exporting.packed_arrays import Arrays, pack
from relufit.network.input_stage import PolylineInputs
from relufit.network.network import Network
from relufit.network.polyline import Polyline

MAX_NUMBERS = 4_000_000  # about 90 MB of source
MAX_STACK_BYTES = 2**15
SIGNATURE = "void ${p}_predict(const ${p}_real *x, ${p}_real *y)"


def draft(source: Source, kind: type) -> Draft:
    if (polyline := source.polyline) is not None:
        arrays: Arrays = {"knots": polyline.x.astype(kind), "values": polyline.y.astype(kind)}
        run, code = partial(_run_lookup, polyline, arrays), _lookup_code(polyline, arrays)
    else:
        arrays = pack(source.network, kind, "a C header", MAX_NUMBERS)
        run, code = partial(numpy_runtime.run, arrays), _network_code(source.network, arrays, kind)
    return Draft(run, partial(_write, source, kind, arrays, "\n".join(code)))


def _write(
    source: Source, kind: type, arrays: Arrays, code: str, path: Path, description: list[str]
) -> None:
    p = re.sub(r"[^A-Za-z0-9]+", "_", source.name).strip("_")
    p = p if p[:1].isalpha() else f"model_{p}".rstrip("_")
    for name, routine in reversed(ROUTINES.items()):
        if f"${{p}}_{name}(" in code:
            code = f"{routine}\n{code}"
    used = set(re.findall(r"\$\{p\}_(\w+)", code))
    arrays = {name: array for name, array in arrays.items() if name in used}
    largest = max(source.network.n_inputs, *(array.size for array in arrays.values()))
    largest = max(
        largest, *(int(a.max(initial=0)) for a in arrays.values() if a.dtype.kind == "i"), 0
    )
    usage = ["Call " + Template(SIGNATURE).substitute(p=p).removeprefix("void ") + "."]
    if source.polyline is not None:
        usage.append(
            f"Or y = {p}_lookup(x). Beyond its ends the table will {source.polyline.outside}."
        )
    lines = [
        "/*",
        *(f" * {_commented(line)}" for line in usage + description),
        " */",
        f"#ifndef RELUFIT_{p.upper()}_H",
        f"#define RELUFIT_{p.upper()}_H",
        "",
        f"#define {p.upper()}_INPUTS {source.network.n_inputs}",
        f"#define {p.upper()}_OUTPUTS {source.network.n_outputs}",
        f"typedef {'float' if kind is np.float32 else 'double'} {p}_real;",
        f"typedef unsigned {'short' if largest < 2**16 - 1 else 'long'} {p}_index;",
    ]
    if kind is np.float64:  # some small compilers make double a float, which would lose digits
        lines.append(f"typedef char {p}_needs_64_bit_double[sizeof(double) >= 8 ? 1 : -1];")
    lines += ["", *(_array(p, name, array) for name, array in arrays.items())]
    lines += ["", Template(code).substitute(p=p), "", "#endif", ""]
    with replacing(path) as file:
        file.write("\n".join(lines).encode())


def _commented(line: str) -> str:
    """Text that cannot end a comment, open another, or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", line)


def _array(p: str, name: str, array: np.ndarray) -> str:
    flat = array.ravel() if array.size else np.zeros(1, array.dtype)  # C has no empty arrays
    if array.dtype == np.float32:
        items = [f"{number!s}f" for number in flat]
    else:
        items = list(map(repr, flat.tolist()))
    each = 4 if array.dtype == np.float64 else 6 if array.dtype == np.float32 else 12
    rows = (", ".join(items[start : start + each]) for start in range(0, len(items), each))
    kind = "real" if array.dtype.kind == "f" else "index"
    return (
        f"static const {p}_{kind} {p}_{name}[{len(items)}] = {{\n    "
        + ",\n    ".join(rows)
        + "\n};"
    )


def _network_code(network: Network, arrays: Arrays, kind: type) -> Iterator[str]:
    layers = [layer for member in network.members for layer in member.layers]
    polylines = isinstance(network.stage, PolylineInputs)
    width = max(max(layer.weights.shape) if polylines else len(layer.bias) for layer in layers)
    yield f"static inline {SIGNATURE}\n{{"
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


def _lookup_code(polyline: Polyline, arrays: Arrays) -> Iterator[str]:
    n, knots = polyline.pieces, arrays["knots"]
    unevenness = abs(knots - np.linspace(knots[0], knots[-1], n + 1)).max()
    is_even = n > 2 and unevenness < np.diff(knots).min() / 4
    parts = {
        "find": EVEN_PIECE if is_even else ANY_PIECE,
        "ends": HOLD * (polyline.outside == "hold"),
    }
    yield Template(Template(LOOKUP).safe_substitute(parts)).safe_substitute(n=n)
    yield f"static inline {SIGNATURE}\n{{\n    y[0] = ${{p}}_lookup(x[0]);\n}}"


def _run_lookup(polyline: Polyline, arrays: Arrays, inputs: np.ndarray) -> np.ndarray:
    at, value = arrays["knots"], arrays["values"]
    x = inputs.astype(at.dtype)
    x = x.clip(at[0], at[-1]) if polyline.outside == "hold" else x
    k = np.searchsorted(at[1:-1], x, side="right")
    return value[k] + (x - at[k]) / (at[k + 1] - at[k]) * (value[k + 1] - value[k])
