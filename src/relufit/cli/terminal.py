"""What commands share when they talk to the user: messages, a progress bar, where results go."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from relufit._util.atomic import replacing
from relufit.cli.outputs import kind_of_file, kind_of_suffix

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text without the control characters by which a cell or a name could steer a terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(message: str) -> None:
    """A message for the user, on standard error."""
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share done, from 0 to 1. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


def check_output(output: Path | None, *inputs: Path | None, writes: str | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy something.

    That is an input, or a file of another kind. A command that writes one format whatever the
    output's name gives that format's suffix as `writes`.
    """
    if output is None:
        return
    if output.is_dir():
        raise ValueError(f"{output} is a folder. Name a file to write.")
    if not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}: there is no folder {output.parent}.")
    if output.is_file() and output.stat().st_size:
        if any(_is_same(source, output) for source in inputs if source):
            raise ValueError(f"{output} is also an input, and would be lost. Name another output.")
        old, new = kind_of_file(output), kind_of_suffix(writes or output.suffix)
        if old != new:
            raise ValueError(
                f"{output} is {old}, and would be replaced by {new}. Name another output, or "
                "delete that file first."
            )
    is_stream = output.exists() and not output.is_file()
    if not os.access(output if is_stream else output.resolve().parent, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(output))


def _is_same(source: Path, output: Path) -> bool:
    try:
        read = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
    except (OSError, AttributeError):  # no such file, or no standard input
        return False
    return os.path.samestat(read, output.stat())


@contextmanager
def result_file(output: Path | None) -> Iterator[BinaryIO]:
    """Where a result goes: safely into `output`, or to standard output for None or -."""
    if output is None or str(output) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(output) as file:
            yield file
