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


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    if output is None:
        return
    if output.is_dir():
        raise ValueError(f"{output} is a folder. Name a file to write.")
    if not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}: there is no folder {output.parent}.")
    if output.is_file() and any(i and i.exists() and i.samefile(output) for i in inputs):
        raise ValueError(f"{output} is also an input, and would be lost. Name another output.")
    is_stream = output.exists() and not output.is_file()
    if not os.access(output if is_stream else output.resolve().parent, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(output))


@contextmanager
def result_file(output: Path | None) -> Iterator[BinaryIO]:
    """Where a result goes: safely into `output`, or to standard output for None or -."""
    if output is None or str(output) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(output) as file:
            yield file
