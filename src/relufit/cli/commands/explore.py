"""`relufit explore`: the page on which a ReLU network becomes a polyline, and the profiler."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relufit.cli.box_options import BoxOptions, model_box, takes_box
from relufit.cli.options import TABLE_HELP, ReadOptions, reads_table
from relufit.cli.terminal import check_output, progress_bar, result_file, say

if TYPE_CHECKING:
    from starlette.applications import Starlette

    from relufit.explorer.user_table import UserTable

MODEL_SUFFIXES = (".npz", ".onnx")
FILE_HELP = f"A model (.npz or .onnx) to profile. Or: {TABLE_HELP}"


@takes_box
@reads_table
def command(
    file: Annotated[Path | None, typer.Argument(help=FILE_HELP, show_default=False)] = None,
    x: Annotated[
        str | None, typer.Option("--x", metavar="COLUMN", help="Default: the first column.")
    ] = None,
    y: Annotated[
        str | None, typer.Option("--y", metavar="COLUMN", help="Default: the last of numbers.")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write one HTML file that needs no server, and stop."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Default: 8642, or any that is free."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    *,
    reading: ReadOptions,
    box: BoxOptions,
) -> None:
    """Move a model's inputs with sliders, or watch a ReLU network become a polyline.

    A model opens the profiler. Without one you get the explorer, a lesson in eight steps that
    can use your own table. The page is served to this machine alone, until you press Ctrl-C.

    \b
    Examples:
      relufit explore model.npz
      relufit explore
      relufit explore tank.csv --x time --y level
      relufit explore tank.csv --save lecture.html
    """
    is_model = file is not None and file.suffix.lower() in MODEL_SUFFIXES
    if is_model and (x or y or save or reading != ReadOptions()):
        raise ValueError(f"{file} is a model. --x, --y, --save and reading options need a table.")
    if not is_model and box != BoxOptions():
        raise ValueError("The options of the box set a model's sliders. Name a model file too.")
    if file is None and (x or y):
        raise ValueError("--x and --y choose columns of a table. Name its file too.")
    check_output(save, file, writes=".html")

    from relufit.explorer import server
    from relufit.explorer.user_table import UserTable

    if file and is_model:
        from relufit.deploy.importing import import_network
        from relufit.explorer.profiler import Profiler

        network = import_network(file)
        profiler = Profiler(network, file.name, model_box(box, network), box.constraints)
        _serve("profiler", server.profiler_app(profiler), port, browser)
        return
    table = None if file is None else UserTable.read(file, reading, x, y)
    if table is not None:
        say(table.account)
    if save is not None:
        _save(table, save, other_columns=x is None)
        return
    # Options that name columns or a sheet belong to the named file, not to one dropped in later.
    _serve("explorer", server.explorer_app(table, None if table else reading), port, browser)


def _save(table: "UserTable | None", path: Path, other_columns: bool) -> None:
    from relufit.explorer.saved_page import saved_page

    with progress_bar("Fitting") as progress:
        html = saved_page(table, other_columns, progress).encode()
    with result_file(path) as file:
        file.write(html)
    holds = "" if table is None else f" It holds data from {table.name}."
    say(f"Saved {path} ({len(html) / 1e6:.1f} MB).{holds}")


def _serve(name: str, app: "Starlette", port: int | None, browser: bool) -> None:
    import threading
    import webbrowser

    from relufit.explorer import server

    with server.listen(port) as listener:
        address = f"http://{server.HOST}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        say(f"The {name} is running at this address. Press Ctrl-C to stop it.")
        if browser:  # in a thread, since some browsers hold the call until they close
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.create_server(app).run([listener])
