"""`export`: choose the format and the precision, measure the result, and write it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from relufit import __version__
from relufit._util.wording import counted, rounded_up
from relufit.deploy.exporting import onnx_file, python_file, spreadsheet, torch_keras
from relufit.deploy.exporting.c import drafting
from relufit.deploy.exporting.c.header import AVR_BYTES
from relufit.deploy.exporting.draft import (
    Draft,
    Footprint,
    Probes,
    Source,
    describe,
    read_precision,
    read_source,
)
from relufit.deploy.exporting.draft import Path as AnyPath
from relufit.deploy.exporting.probes import make_probes
from relufit.deploy.importing import open_model

SINGLE_ERROR = 1e-5  # of an output's standard deviation: the most that float32 may cost by default
TABLE_ERROR = 1e-3  # and of what a polyline with that many pieces can resolve
WARN_ERROR, WARN_INTEGER_ERROR = 1e-3, 0.05
ADVICE = {
    "float32": " Leave the precision at its default.",
    "int16": " Compress the model first, narrow the box, or use floating point.",
    "int8": " Use int16.",
}


@dataclass(frozen=True)
class Format:
    suffix: str
    draft: Callable[[Source, type], Draft]
    gains_from_float32: bool = True


FORMATS = {
    "onnx": Format(".onnx", onnx_file.draft),
    "c": Format(".h", drafting.draft),
    "python": Format(".py", python_file.draft, gains_from_float32=False),
    "torch": Format(".pt", torch_keras.torch_draft),
    "keras": Format(".keras", torch_keras.keras_draft),
    "csv": Format(".csv", spreadsheet.csv_draft, gains_from_float32=False),
    "formula": Format(".txt", spreadsheet.formula_draft, gains_from_float32=False),
}


@dataclass(frozen=True, eq=False)
class Export:
    """`error` is the largest distance from `predict` on the test points, in the outputs' units.

    `description` states that, the order of the inputs, and how text and gaps are coded.
    A C header adds at most `flash` and `ram` bytes to a program. For a result of `tabulate`, its
    `guarantee` is its worst error from the function, rounding included. In integers, `emulate`
    maps (rows, inputs) to (rows, outputs) bit for bit as the C does, and each integer is its value
    times its entry in `input_scales` or `output_scales`.
    """

    path: Path
    format: str
    precision: str
    error: float
    inputs: list[str]
    description: str
    flash: int | None = None
    ram: int | None = None
    guarantee: float | None = None
    emulate: Callable[[np.ndarray], np.ndarray] | None = None
    input_scales: np.ndarray | None = None
    output_scales: np.ndarray | None = None

    def __str__(self) -> str:
        return self.description


def export(
    model: Any,
    path: AnyPath,
    *,
    precision: Any = None,
    X: Any = None,
    box: Any = None,
    name: str | None = None,
    format: str | None = None,
    scales: Mapping[str, float] | None = None,
) -> Export:
    """Write a model as .onnx, .h (C), .py, .pt (torch) or .keras; a polyline as .csv or .txt too.

    precision: "float32" or "float64" (or C's "float" and "double"). By default float32, but only
        where it is measured to lose nothing that matters. For C also "int16" or "int8": integers
        throughout, with weights or table values of that size.
    X, box: rows, or a box as for `optimize`, on which to measure; by default the training ranges.
        They also give the bounds that are written beside an ONNX file.
    name: what the names in a C header start with; by default the file's stem.
    format: one of onnx, c, python, torch, keras, csv and formula, if not the suffix's.
    scales: for integers, by the name of an input or output, how many steps make one of its units.

    >>> from relufit import export, tabulate
    >>> table = tabulate("sqrt(x)", (100, 4000), tolerance=0.05)
    >>> done = export(table, "root.h", precision="int16", scales={"y": 100})
    >>> done.guarantee <= 0.05, done.emulate([[100], [2500]]).shape
    (True, (2, 1))
    """
    path = Path(path)
    format = format or _format_of(path)
    if format not in FORMATS:
        raise ValueError(f"The format must be one of {', '.join(FORMATS)}; got {format!r}.")
    draft, done = _prepare(model, path, format, precision, X, box, name or path.stem, scales)
    draft.write(path, done.description.split("\n"))
    return done


def to_torch(model: Any, *, precision: Any = None, X: Any = None, box: Any = None) -> Any:
    """A torch.nn.Sequential of Linear and ReLU. Its `description` is as for `export`.

    >>> import torch
    >>> from relufit import Polyline
    >>> module = to_torch(Polyline([0, 1, 2], [0, 3, 4]), precision="float32")
    >>> module(torch.tensor([[0.5], [1.5]])).tolist()  # (rows, inputs) to (rows, outputs)
    [[1.5], [3.5]]
    """
    return _live(model, "torch", precision, X, box)


def to_keras(model: Any, *, precision: Any = None, X: Any = None, box: Any = None) -> Any:
    """A Keras Sequential of Dense layers. Its `description` is as for `export`.

    >>> import numpy as np
    >>> from relufit import Polyline
    >>> model = to_keras(Polyline([0, 1, 2], [0, 3, 4]), precision="float32")
    >>> model.predict(np.array([[0.5], [1.5]]), verbose=0).tolist()  # to (rows, outputs)
    [[1.5], [3.5]]
    """
    return _live(model, "keras", precision, X, box)


def _live(model: Any, format: str, precision: Any, X: Any, box: Any) -> Any:
    draft, done = _prepare(model, Path(), format, precision, X, box, "model", None)
    draft.model.description = done.description
    return draft.model


def _format_of(path: Path) -> str:
    for name, format in FORMATS.items():
        if path.suffix.lower() == format.suffix:
            return name
    known = ", ".join(f"{format.suffix} ({name})" for name, format in FORMATS.items())
    raise ValueError(f"The suffix picks the format, and {path.name!r} has none of {known}.")


def _prepare(
    model: Any, path: Path, format: str, precision: Any, X: Any, box: Any, name: str, scales: Any
) -> tuple[Draft, Export]:
    model = open_model(model) if isinstance(model, str | Path) else model
    source, guarantee = read_source(model, X, box, name, scales), None
    kinds = _precisions(model, source, format, precision)
    integers = drafting.is_integer(kinds[0])
    if integers and format != "c":
        raise ValueError(f"Only a C header (.h) can be written in {np.dtype(kinds[0])}.")
    if scales and not integers:
        raise ValueError("Scales are for integers. Give the precision int16 or int8 too.")
    if format == "c" and source.table is not None:
        source, guarantee = drafting.within_tolerance(source, kinds[0])
    probes: Probes | None = None
    for kind in kinds:
        with np.errstate(all="ignore"):  # float32 may overflow, which counts as an infinite error
            draft = FORMATS[format].draft(source, kind)
            probes = draft.probes or probes or make_probes(source, X)
            errors = probes.errors(draft.run)
        if (errors <= _allowed_share(source) * probes.spreads).all():
            break
    assert probes is not None
    error, spelled = float(errors.max()), np.dtype(kind).name
    if not np.isfinite(error):
        raise ValueError(f"This model overflows in {spelled}. Use float64, or a smaller box.")
    notable = (WARN_INTEGER_ERROR if integers else WARN_ERROR) * probes.spreads
    if (errors > np.maximum(notable, (1e-4 if integers else 1e-6) * probes.sizes)).any():
        advice = ADVICE.get(spelled, "")
        warnings.warn(f"In {spelled} the export is off by up to {error:.2g}.{advice}", stacklevel=3)
    lines = [
        f"Exported by relufit {__version__} in {spelled}.",
        f"Largest distance from predict: {rounded_up(error)}, on {probes.account}.",
        *_from_the_original(source, guarantee),
        *([_memory(draft.footprint, kind)] if draft.footprint else []),
        *draft.notes,
        *describe(source.network, draft.scales),
    ]
    flash, ram, _ = draft.footprint or (None,) * 3
    in_integers = (draft.model, *draft.scales) if draft.scales else ()
    inputs, text = source.network.input_names, "\n".join(lines)
    return draft, Export(
        path, format, spelled, error, inputs, text, flash, ram, guarantee, *in_integers
    )


def _precisions(model: Any, source: Source, format: str, precision: Any) -> list[type]:
    """Those to try, in order."""
    facts = source.network.facts
    if precision is not None:
        return [read_precision(precision)]
    if format == "c" and facts.compression and facts.compression.precision:
        return [read_precision(facts.compression.precision)]
    if format == "c" and source.table is not None:
        return [drafting.table_precision(source)]
    # A stated worst error holds in float64, with no room to spare.
    has_guarantee = hasattr(model, "error") or facts.construction is not None
    if FORMATS[format].gains_from_float32 and source.domain and not has_guarantee:
        return [np.float32, np.float64]
    return [np.float64]


def _from_the_original(source: Source, guarantee: float | None) -> list[str]:
    """The distance from what the model itself stands in for."""
    if guarantee is not None:
        error, pieces = "relative error" if source.table.relative else "error", source.table.pieces
        figure = f"{rounded_up(guarantee)}, with {counted(pieces, 'piece')}"
        return [f"Worst {error} from the function, rounding included: {figure}."]
    if compression := source.network.facts.compression:
        worst = rounded_up(max(compression.worst))
        return [f"That adds to this model's distance from the full one, at worst {worst}."]
    return []


def _memory(footprint: Footprint, kind: type) -> str:
    flash, ram, constants = footprint
    on_avr = kind is not np.float64 and constants <= AVR_BYTES
    near, where = ("at most", ", on an AVR with -Os") if on_avr else ("about", "")
    return (
        f"Flash: {near} {flash:,} bytes ({constants:,} are constants). RAM: {near} {ram:,}{where}."
    )


def _allowed_share(source: Source) -> float:
    if source.polyline is None:
        return SINGLE_ERROR
    return min(SINGLE_ERROR, TABLE_ERROR / source.polyline.pieces**2)
