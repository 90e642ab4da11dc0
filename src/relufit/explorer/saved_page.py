"""The page as one file that needs no server: its code, and every answer that it can ask for."""

import base64
import gzip
import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

from relufit.explorer import curve_fits, questions, target_curves
from relufit.explorer.curve_fits import Item
from relufit.explorer.gradient_descent import METHODS, Run
from relufit.explorer.page import page_html, script_json, static_files
from relufit.explorer.user_table import UserTable

Stored = tuple[str, Mapping[str, Any], list[Item]]  # a question's name, the question, the answer

WIDTHS = (4, 8, 20)
RATES = (0.03, 0.3, 1.0)
SEEDS = 3
MAX_X_COLUMNS = 4
POLICY = "default-src 'unsafe-inline' data:"  # nothing from outside the file


def saved_page(
    sheet: UserTable | None = None,
    other_columns: bool = True,
    progress: Callable[[float], None] = lambda share: None,
) -> str:
    """With `other_columns`, the sheet's y is also stored against a few more choices of x."""
    sheets = {} if sheet is None else {"file": sheet}
    spellings: list[dict[str, Any]] = [{"curve": name} for name in target_curves.CURVES]
    tables = {}
    if sheet is not None:
        tables["file"] = table = _stored_columns(sheet, MAX_X_COLUMNS if other_columns else 1)
        spellings += [{"table": "file", "x": x, "y": table["y"]} for x in table["xChoices"]]
    stored: list[Stored] = [(name, {}, list(f())) for name, f in questions.ON_NO_TARGET.items()]
    for done, spelled in enumerate(spellings, 1):
        stored += _answers(spelled, sheets)
        progress(done / len(spellings))
    packed = gzip.compress(json.dumps(stored, separators=(",", ":")).encode(), 6, mtime=0)
    store = base64.b64encode(packed).decode()
    return page_html(_head(), tables=tables, widths=WIDTHS, rates=RATES, seeds=SEEDS, store=store)


def _stored_columns(sheet: UserTable, most: int) -> dict[str, Any]:
    """The file is made to be posted, so it does not even name the columns that it leaves out."""
    table = sheet.describe()
    target_curves.from_table(sheet, sheet.x, sheet.y)  # refuses a pair that makes no curve
    choices = [table["x"]]
    for place, name in enumerate(sheet.columns):
        if len(choices) < most and name not in (sheet.x, sheet.y) and _makes_curve(sheet, name):
            choices.append(place)
    names = {place: table["columns"][place] for place in (*choices, table["y"])}
    return table | {"account": "", "columns": names, "xChoices": choices, "yChoices": [table["y"]]}


def _makes_curve(sheet: UserTable, x_name: str) -> bool:
    try:
        target_curves.from_table(sheet, x_name, sheet.y)
    except ValueError:
        return False
    return True


def _answers(spelled: Mapping[str, Any], sheets: Mapping[str, UserTable]) -> Iterator[Stored]:
    def stored(name: str, **more: Any) -> Stored:
        question = {"target": spelled, **more}
        return name, question, list(questions.answer(name, question, sheets))

    yield stored("target")
    yield stored("solved-sweep")
    yield from (stored("even", width=width) for width in range(1, target_curves.MAX_WIDTH + 1))
    target = questions.read_target(spelled, sheets)
    runs = [Run(*each) for each in product(WIDTHS, range(1, SEEDS + 1), RATES)]
    for method in METHODS:
        yield stored("trained-sweep", method=method)
        frames: dict[Run, list[Item]] = {run: [] for run in runs}
        for run, frame in curve_fits.training_frames(target, runs, method):
            frames[run].append(frame)
        for run in runs:
            yield "training", {"target": spelled, "method": method, **run._asdict()}, frames[run]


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
