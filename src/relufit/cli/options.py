"""The options that settle how a table is read, shared by every command that takes one.

This module imports no pandas, so that `--help` starts quickly.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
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
    MY = "my"


Command = Callable[..., None]


def shared_option(
    panel: str, name: str, kind: Any, help: str, *flags: str, **settings: Any
) -> inspect.Parameter:
    option = typer.Option(*flags, help=help, rich_help_panel=panel, show_default=False, **settings)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


_option = functools.partial(shared_option, "Reading the table")
_OPTIONS = (
    _option("text", list[str], "Read this column as text. Repeatable.", metavar="COLUMN"),
    _option("ignore", list[str], "Leave this column out. Repeatable.", metavar="COLUMN"),
    _option("missing", list[str], "Another spelling of a gap. Repeatable.", metavar="CELL"),
    _option("skip_row", list[int], "This line is no data. Repeatable.", metavar="N"),
    _option("keep_row", list[int], "This line is no total. Repeatable.", metavar="N"),
    _option("decimal", DecimalMark, "The decimal mark."),
    _option("dates", DateOrder, "The order of day, month and year; my for Mar-01."),
    _option("separator", str, "Between cells: a character, tab or space.", metavar="CHAR"),
    _option("header_row", int, "The line with the column names; 0 for none.", min=0, metavar="N"),
    _option("sheet", str, "The sheet of a workbook.", metavar="NAME"),
    _option("encoding", str, "If not UTF-8, UTF-16 or Windows-1252.", metavar="NAME"),
)


def reads_table(command: Command) -> Command:
    """Give a command the reading options. It gets them as its keyword `reading: ReadOptions`."""
    return with_shared_options(command, _OPTIONS, "reading", ReadOptions)


def with_shared_options(
    command: Command, options: Sequence[inspect.Parameter], keyword: str, gather: Callable[..., Any]
) -> Command:
    """The command with more options. Those that are given reach it as one gathered argument."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        values = {option.name: arguments.pop(option.name) for option in options}
        given = {name: value for name, value in values.items() if value is not None}
        command(**arguments, **{keyword: gather(**given)})

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [parameter for parameter in own if parameter.name != keyword] + list(options)
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
