"""`relufit explore`: the page on which a ReLU network becomes a polyline."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relufit.cli.options import TABLE_HELP, ReadOptions, reads_table
from relufit.cli.terminal import check_output, progress_bar, result_file, say

if TYPE_CHECKING:
    from relufit.explorer.user_table import UserTable


@reads_table
def command(
    data: Annotated[Path | None, typer.Argument(help=TABLE_HELP, show_default=False)] = None,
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
) -> None:
    """Watch a ReLU network become a polyline, in seven steps and on your own data.

    The page is served to this machine alone, until you press Ctrl-C.

    \b
    Examples:
      relufit explore
      relufit explore tank.csv --x time --y level
      relufit explore tank.csv --save lecture.html
    """
    check_output(save, data, writes=".html")
    if data is None and (x or y):
        raise ValueError("--x and --y choose columns of a table. Name its file too.")
    sheet = None if data is None else read_user_table(data, reading, x, y)
    if sheet is not None:
        say(sheet.account)
    if save is None:
        _serve(sheet, reading, port, browser)
        return

    from relufit.explorer.saved_page import saved_page

    with progress_bar("Fitting") as progress:
        html = saved_page(sheet, other_columns=x is None, progress=progress).encode()
    with result_file(save) as file:
        file.write(html)
    holds = "" if sheet is None else f" It holds data from {sheet.name}."
    say(f"Saved {save} ({len(html) / 1e6:.1f} MB).{holds}")


def read_user_table(
    source: Path | bytes,
    reading: ReadOptions,
    x: str | None = None,
    y: str | None = None,
    name: str | None = None,
) -> "UserTable":
    from relufit.explorer.user_table import UserTable
    from relufit.tables import read_table

    table = read_table(source, reading)
    for spelling in filter(None, (x, y)):
        table.numbers(spelling)  # refuses text
    x, y = (table.column(spelling) if spelling else None for spelling in (x, y))
    name = name or Path(table.source).name  # a saved page must not give away its folder
    account = replace(table, source=name).account
    return UserTable.from_frame(table.frame, name, account, table.row_indexes, x, y)


def _serve(
    sheet: "UserTable | None", reading: ReadOptions, port: int | None, browser: bool
) -> None:
    import threading
    import webbrowser

    from relufit.explorer import server

    # Options that name columns or a sheet belong to the named file, not to one dropped in later.
    for_uploads = replace(ReadOptions() if sheet else reading, max_bytes=server.MAX_UNPACKED)
    app = server.create_app(
        lambda content, name: read_user_table(content, for_uploads, name=name), sheet
    )
    with server.listen(port) as listener:
        address = f"http://{server.HOST}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        say("The explorer is running at this address. Press Ctrl-C to stop it.")
        if browser:  # in a thread, since some browsers hold the call until they close
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.create_server(app).run([listener])
