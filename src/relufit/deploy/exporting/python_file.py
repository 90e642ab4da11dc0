"""One Python file that needs only NumPy."""

import base64
import inspect
import io
import json
import re
import textwrap
from dataclasses import asdict
from functools import partial

import numpy as np

from relufit._util.atomic import replacing
from relufit.columns import cells, numerals
from relufit.deploy.exporting import numpy_runtime
from relufit.deploy.exporting.draft import Draft, Path, Source
from relufit.deploy.exporting.packed_arrays import Arrays, pack

MAX_NUMBERS = 20_000_000
TEMPLATE = '''\
# A ReLU network that needs only NumPy. predict(X) takes a table in the order of COLUMNS, with its
# text and gaps; forward(x) takes the coded inputs that are listed here.
#
{description}

import base64
import io
{runtime}

def predict(X):
    """Shape (rows,) for one output, else (rows, outputs)."""
    outputs = forward(encode(COLUMNS, {named}, X))
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def forward(x):
    """(rows, outputs) from (rows, inputs)."""
    return run(ARRAYS, x)


COLUMNS = [
{columns}
]
_PACKED = """
{packed}"""
ARRAYS = dict(np.load(io.BytesIO(base64.b64decode(_PACKED)), allow_pickle=False))
'''
FOR_CLASSES = '''CLASSES = {classes!r}


def predict_proba(X):
    """(rows, classes), in the order of CLASSES. predict gives the log-odds."""
    odds = np.column_stack([predict(X)])
    odds = np.hstack([0 * odds, odds]) if len(CLASSES) == 2 else odds
    odds = np.exp(odds - odds.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
'''


def draft(source: Source, kind: type) -> Draft:
    arrays = pack(source.network, kind, "a Python file", MAX_NUMBERS)
    return Draft(partial(numpy_runtime.run, arrays), partial(_write, source, arrays))


def _runtime(has_text: bool) -> str:
    """The runtime's text. For text columns it brings relufit's own rules for spelling a level."""
    runtime, numbers = (
        inspect.getsource(module).split("\n\n", 1)[1] for module in (numpy_runtime, numerals)
    )
    rules = cells.folded, cells.level_key, cells.levels_by_key, cells.level_spelled
    spelling = [
        f"import unicodedata\nfrom collections.abc import Collection\n{numbers}",
        f"GAPS = frozenset({sorted(cells.GAPS)!a})\n",
        *(inspect.getsource(rule) for rule in rules),
    ]
    runtime = re.sub(r"from relufit\..*\n\n", "", runtime)
    return "\n\n".join([runtime, *spelling]) if has_text else runtime


def _write(source: Source, arrays: Arrays, path: Path, description: list[str]) -> None:
    columns, packed = source.network.columns, io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    plain = json.loads(json.dumps(asdict(columns)))["each"]  # with no NumPy types in its repr
    if source.polyline is not None:
        plain[0]["fill"] = None  # a gap gives NaN, as it does in the polyline
    text = TEMPLATE.format(
        description=textwrap.indent("\n".join(description), "# "),
        runtime=_runtime(any(column.kind == "text" for column in columns.each)),
        named=bool(columns.named),
        columns="\n".join(f"    {column!r}," for column in plain),
        packed=base64.encodebytes(packed.getvalue()).decode(),
    )
    if classes := source.network.classes:
        text += FOR_CLASSES.format(classes=list(classes))
    with replacing(path) as file:
        file.write(text.encode())
