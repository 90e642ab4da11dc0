"""The options that settle how a table is read, shared by every command that takes one.

This module imports no pandas, so that `--help` starts quickly.
"""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from relufit.columns.choices import ReadOptions as ReadOptions

TABLE_HELP = "A table: CSV, TSV, aligned text, gzip, xlsx or Parquet; - for standard input."
TableArgument = Annotated[Path, typer.Argument(help=TABLE_HELP, show_default=False)]
ModelArgument = Annotated[Path, typer.Argument(help="A model file (.npz).", show_default=False)]


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


def _option(name: str, kind: Any, help: str, **settings: Any) -> inspect.Parameter:
    option = typer.Option(
        help=help, rich_help_panel="Reading the table", show_default=False, **settings
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


_OPTIONS = (
    _option("text", list[str], "Read this column as text. Repeatable.", metavar="COLUMN"),
    _option("ignore", list[str], "Leave this column out. Repeatable.", metavar="COLUMN"),
    _option("missing", list[str], "Another spelling of a gap. Repeatable.", metavar="CELL"),
    _option("decimal", DecimalMark, "The decimal mark."),
    _option("dates", DateOrder, "The order of day, month and year."),
    _option("separator", str, "Between cells: a character, tab or space.", metavar="CHAR"),
    _option("header_row", int, "The line with the column names; 0 for none.", min=0, metavar="N"),
    _option("sheet", str, "The sheet of a workbook.", metavar="NAME"),
    _option("encoding", str, "If not UTF-8, UTF-16 or Windows-1252.", metavar="NAME"),
)


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. It gets them as its keyword `reading: ReadOptions`."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in _OPTIONS}
        reading = ReadOptions(**{name: value for name, value in given.items() if value is not None})
        command(**arguments, reading=reading)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [parameter for parameter in own if parameter.name != "reading"] + list(_OPTIONS)
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
