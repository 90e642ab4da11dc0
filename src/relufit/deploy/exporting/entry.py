"""`export`: choose the format and the precision, measure the result, and write it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from relufit import __version__
from relufit.columns.columns import knows_ranges
from relufit.deploy.domain import read_domain
from relufit.deploy.exporting import c_float, onnx_file, python_file, spreadsheet, torch_keras
from relufit.deploy.exporting.draft import Draft, Source, describe
from relufit.deploy.exporting.draft import Path as AnyPath
from relufit.deploy.exporting.probes import Probes, make_probes
from relufit.deploy.importing import import_network, open_model
from relufit.network.polyline import Polyline

SINGLE_ERROR = 1e-5  # of an output's standard deviation: the most that float32 may cost by default
TABLE_ERROR = 1e-3  # and of what a polyline with that many pieces can resolve
WARN_ERROR = 1e-3
PRECISIONS = {
    "float32": np.float32,
    "float": np.float32,
    "float64": np.float64,
    "double": np.float64,
}


@dataclass(frozen=True)
class Format:
    suffix: str
    draft: Callable[[Source, type], Draft]
    gains_from_float32: bool = True


FORMATS = {
    "onnx": Format(".onnx", onnx_file.draft),
    "c": Format(".h", c_float.draft),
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
    """

    path: Path
    format: str
    precision: str
    error: float
    inputs: list[str]
    description: str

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
) -> Export:
    """Write a model as .onnx, .h (C), .py, .pt (torch) or .keras; a polyline as .csv or .txt too.

    precision: "float32" or "float64" (or C's "float" and "double"). By default float32, but only
        where it is measured to lose nothing that matters.
    X, box: rows, or a box as for `optimize`, on which to measure; by default the training ranges.
        They also give the bounds that are written beside an ONNX file.
    name: what the names in a C header start with; by default the file's stem.
    format: one of onnx, c, python, torch, keras, csv and formula, if not the suffix's.
    """
    path = Path(path)
    format = format or _format_of(path)
    if format not in FORMATS:
        raise ValueError(f"The format must be one of {', '.join(FORMATS)}; got {format!r}.")
    source, draft, kind, error, lines = _prepare(
        model, format, precision, X, box, name or path.stem
    )
    draft.write(path, lines)
    return Export(path, format, kind, error, source.network.input_names, "\n".join(lines))


def to_torch(model: Any, *, precision: Any = None, X: Any = None, box: Any = None) -> Any:
    """A torch.nn.Sequential of Linear and ReLU. Its `description` is as for `export`."""
    return _live(model, "torch", precision, X, box)


def to_keras(model: Any, *, precision: Any = None, X: Any = None, box: Any = None) -> Any:
    """A Keras Sequential of Dense layers. Its `description` is as for `export`."""
    return _live(model, "keras", precision, X, box)


def _live(model: Any, format: str, precision: Any, X: Any, box: Any) -> Any:
    _, draft, _, _, lines = _prepare(model, format, precision, X, box, "model")
    draft.model.description = "\n".join(lines)
    return draft.model


def _format_of(path: Path) -> str:
    for name, format in FORMATS.items():
        if path.suffix.lower() == format.suffix:
            return name
    known = ", ".join(f"{format.suffix} ({name})" for name, format in FORMATS.items())
    raise ValueError(f"The suffix picks the format, and {path.name!r} has none of {known}.")


def _prepare(
    model: Any, format: str, precision: Any, X: Any, box: Any, name: str
) -> tuple[Source, Draft, str, float, list[str]]:
    model = open_model(model) if isinstance(model, str | Path) else model
    source = _read_source(model, X, box, name)
    if precision is not None:
        kinds = [_read_precision(precision)]
    elif FORMATS[format].gains_from_float32 and source.domain and not _has_guarantee(model, source):
        kinds = [np.float32, np.float64]
    else:
        kinds = [np.float64]
    probes: Probes | None = None
    for kind in kinds:
        with np.errstate(all="ignore"):  # float32 may overflow, which counts as an infinite error
            draft = FORMATS[format].draft(source, kind)
            probes = probes or make_probes(source, X)
            errors = probes.errors(draft.run)
        if (errors <= _allowed_share(source) * probes.spreads).all():
            break
    assert probes is not None
    error, spelled = float(errors.max()), np.dtype(kind).name
    if not np.isfinite(error):
        raise ValueError(f"This model overflows in {spelled}. Use float64, or a smaller box.")
    if (errors > np.maximum(WARN_ERROR * probes.spreads, 1e-6 * probes.sizes)).any():
        advice = " Leave the precision at its default." * (kind is np.float32)
        warnings.warn(f"In {spelled} the export is off by up to {error:.2g}.{advice}", stacklevel=3)
    lines = [
        f"Exported by relufit {__version__} in {spelled}.",
        f"Largest distance from predict: {error:.2g}, on {probes.account}.",
        *draft.notes,
        *describe(source.network),
    ]
    return source, draft, spelled, error, lines


def _read_source(model: Any, X: Any, box: Any, name: str) -> Source:
    network = import_network(model, X)
    holders = (model, getattr(model, "polyline", None), getattr(model, "polyline_", None))
    polyline = next((each for each in holders if isinstance(each, Polyline)), None)
    known = box is not None or knows_ranges(network.columns)
    return Source(network, polyline, read_domain(network.columns, box) if known else None, name)


def _read_precision(precision: Any) -> Any:
    spelled = np.dtype(precision).name if isinstance(precision, type) else str(precision)
    if spelled not in PRECISIONS:
        raise ValueError(f"The precision must be float32 or float64; got {precision!r}.")
    return PRECISIONS[spelled]


def _has_guarantee(model: Any, source: Source) -> bool:
    """A table's worst error and a construction's bound hold in float64, with no room to spare."""
    return hasattr(model, "error") or source.network.facts.construction is not None


def _allowed_share(source: Source) -> float:
    if source.polyline is None:
        return SINGLE_ERROR
    return min(SINGLE_ERROR, TABLE_ERROR / source.polyline.pieces**2)
