"""The `relufit` command: gathers the subcommands and turns errors into one line."""

import atexit
import gc
import io
import os
import pkgutil
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from relufit import __version__
from relufit.cli import commands
from relufit.cli.terminal import say

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"relufit {__version__}")
        raise typer.Exit


@app.callback()
def relufit(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Fit one plain ReLU network to a table or a curve, and take it anywhere.

    \b
    Examples:
      relufit fit homes.csv --target price -o model.npz
      relufit predict model.npz new.csv
      relufit show model.npz homes.csv -o report.html
    """


for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").command)


def main() -> None:
    """Exit with 0 on success, 1 on bad input, 2 on a wrong command line, 130 on Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name need not fit the terminal's encoding
            stream.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"relufit: warning: {message}")
    # Ending as on Ctrl-C removes a half-written draft of an output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    atexit.register(gc.freeze)  # or Python spends a sixth of a short command collecting as it exits
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # here, so that a full disk is reported like any other error
    except Exception as error:
        if os.environ.get("RELUFIT_TRACEBACK"):
            raise
        if not isinstance(error, BrokenPipeError):
            say(f"relufit: {' '.join(describe(error).splitlines())}")
        if isinstance(error, OSError) and error.filename is None:
            sys.stdout = io.StringIO()  # or Python would try the failed write again as it exits
        sys.exit(1)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows, columns or jobs."
    return (
        f"{type(error).__name__}: {error}. This is a fault in relufit; "
        "set RELUFIT_TRACEBACK=1 to see where."
    )
