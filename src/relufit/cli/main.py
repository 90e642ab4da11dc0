"""The `relufit` command: gathers the subcommands and turns errors into one line."""

import pkgutil
import sys
from importlib import import_module

import typer

from relufit.cli import commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def relufit() -> None:
    """Fit one plain ReLU network to a table or a curve, and take it anywhere."""


for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").command)


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        print(f"relufit: {error}", file=sys.stderr)
        sys.exit(1)
