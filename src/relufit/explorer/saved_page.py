"""The page as one file that needs no server: its code, and every answer that it can ask for."""

import base64
import gzip
import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import product, starmap
from typing import Any

from relufit.explorer import curve_fits, many_inputs, questions, target_curves
from relufit.explorer.curve_fits import Item
from relufit.explorer.gradient_descent import METHODS, Run
from relufit.explorer.page import explorer_html, script_json, static_files
from relufit.explorer.user_table import UserTable

Stored = tuple[str, Mapping[str, Any], list[Item]]  # a question's name, the question, the answer

WIDTHS = (4, 8, 20)
RATES = (0.03, 0.3, 1.0)
SEEDS = 3
ROWS = (100, 400, 1600)
IDLE = (0, 20)
MAX_X_COLUMNS = 4
POLICY = "default-src 'unsafe-inline' data:"  # nothing from outside the file


def saved_page(
    table: UserTable | None = None,
    other_columns: bool = True,
    progress: Callable[[float], None] = lambda share: None,
) -> str:
    """With `other_columns`, the table's y is also stored against a few more choices of x."""
    tables = {} if table is None else {"file": table}
    spellings: list[dict[str, Any]] = [{"curve": name} for name in target_curves.CURVES]
    described = {}
    if table is not None:
        described["file"] = kept = _stored_columns(table, MAX_X_COLUMNS if other_columns else 1)
        spellings += [{"table": "file", "x": x, "y": kept["y"]} for x in kept["xChoices"]]
    stored: list[Stored] = [(name, {}, list(f())) for name, f in questions.ON_NO_TARGET.items()]
    cases = list(product(many_inputs.NAMES, IDLE))
    parts = [_answers(spelled, tables) for spelled in spellings] + [*starmap(_sweep, cases)]
    for done, part in enumerate(parts, 1):
        stored += part
        progress(done / len(parts))
    packed = gzip.compress(json.dumps(stored, separators=(",", ":")).encode(), 6, mtime=0)
    store = base64.b64encode(packed).decode()
    held = {"widths": WIDTHS, "rates": RATES, "seeds": SEEDS, "rows": ROWS, "idle": IDLE}
    return explorer_html(_head(), tables=described, store=store, **held)


def _stored_columns(table: UserTable, most: int) -> dict[str, Any]:
    """The file is made to be posted, so it does not even name the columns that it leaves out."""
    full: dict[str, Any] = table.describe() | {"account": "", "choices": []}
    target_curves.from_table(table, table.x, table.y)  # refuses a pair that makes no curve
    choices = [full["x"]]
    for place, name in enumerate(table.columns):
        if len(choices) < most and name not in (table.x, table.y) and _makes_curve(table, name):
            choices.append(place)
    names = {place: full["columns"][place] for place in (*choices, full["y"])}
    return full | {"columns": names, "xChoices": choices, "yChoices": [full["y"]]}


def _makes_curve(table: UserTable, x_name: str) -> bool:
    try:
        target_curves.from_table(table, x_name, table.y)
    except ValueError:
        return False
    return True


def _answers(spelled: Mapping[str, Any], tables: Mapping[str, UserTable]) -> Iterator[Stored]:
    def stored(name: str, **more: Any) -> Stored:
        question = {"target": spelled, **more}
        return name, question, list(questions.answer(name, question, tables))

    yield stored("target")
    yield stored("solved-sweep")
    yield from (stored("even", width=width) for width in range(1, target_curves.MAX_WIDTH + 1))
    target = questions.read_target(spelled, tables)
    runs = [Run(*each) for each in product(WIDTHS, range(1, SEEDS + 1), RATES)]
    for method in METHODS:
        yield stored("trained-sweep", method=method)
        frames: dict[Run, list[Item]] = {run: [] for run in runs}
        for run, frame in curve_fits.training_frames(target, runs, method):
            frames[run].append(frame)
        for run in runs:
            yield "training", {"target": spelled, "method": method, **run._asdict()}, frames[run]


def _sweep(model: str, idle: int) -> Iterator[Stored]:
    yield "many-inputs", {"model": model, "idle": idle}, list(many_inputs.sweep(model, idle, ROWS))


def _head() -> str:
    """The same modules as on the live page, found through an import map of data addresses."""
    files = static_files()
    style = files.pop("style.css")
    imports = {f"relufit/{path}": _module_address(path, code) for path, code in files.items()}
    return (
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f"<style>{style}</style>\n"
        f'<script type="importmap">{script_json({"imports": imports})}</script>\n'
        '<script type="module">import "relufit/main.js";</script>'
    )


def _module_address(path: str, code: str) -> str:
    def mapped(found: re.Match[str]) -> str:  # a data address has no folder to be relative to
        name = posixpath.normpath(f"relufit/{path}/../{found[1]}")
        return f'from "{name}"'

    code = re.sub(r'from "(\.[^"]+)"', mapped, code)
    return "data:text/javascript;base64," + base64.b64encode(code.encode()).decode()
