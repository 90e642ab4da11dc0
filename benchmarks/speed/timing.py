"""CPU time of a call or of a command, and one line of the table."""

import math
import os
import resource
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

BATCH_SECONDS = 0.02
ENOUGH_SECONDS = 1.0
RUNS = 3
HEADER = "| Task | relufit | Beside | That | Ratio |\n|---|--:|---|--:|--:|"


@dataclass(frozen=True)
class Row:
    """`ours` and `theirs` are both in `unit`."""

    task: str
    ours: float
    beside: str
    theirs: float
    unit: str = "s"

    def __str__(self) -> str:
        ours, theirs = (_shown(amount, self.unit) for amount in (self.ours, self.theirs))
        ratio = _rounded(self.ours / self.theirs)
        return f"| {self.task} | {ours} | {self.beside} | {theirs} | {ratio} |"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}".rstrip(".")


def _shown(amount: float, unit: str) -> str:
    if unit == "s" and amount < 1:
        amount, unit = (1e3 * amount, "ms") if amount >= 1e-3 else (1e6 * amount, "µs")
    return f"{_rounded(amount)} {unit}"


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """One run's result and its CPU seconds, child processes included."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    return work(), now() - start


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """The least of a few runs. Slow work runs once, and quick work in batches."""
    call = partial(work, *arguments, **options)
    times = [timed(call)[1]]
    while len(times) < RUNS and sum(times) < ENOUGH_SECONDS:
        count = math.ceil(BATCH_SECONDS / max(min(times), 1e-6))
        times.append(timed(partial(_repeat, call, count))[1] / count)
    return min(times)


def _repeat(call: Callable[[], Any], count: int) -> None:
    for _ in range(count):
        call()


def peak_megabytes(work: Callable[..., Any], *arguments: Any) -> float:
    tracemalloc.start()
    work(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def python(code: str, *arguments: str) -> None:
    """A new process. It keeps its bytecode, as an installation does, but in the current folder."""
    settings = dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    settings.pop("PYTHONDONTWRITEBYTECODE", None)
    settings.setdefault("PYTHONPYCACHEPREFIX", os.path.abspath("bytecode"))
    command = [sys.executable, "-c", code, *arguments]
    subprocess.run(
        command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )


@cache
def import_seconds(libraries: str) -> float:
    python(f"import {libraries}")
    return seconds(python, f"import {libraries}")


def command_row(arguments: str, case: str, libraries: str, call_seconds: float = 0) -> Row:
    """A command beside its floor: importing its libraries, and the same work from Python."""
    floor = import_seconds(f"typer, {libraries}") + call_seconds
    ours = seconds(python, "from relufit.cli.main import main; main()", *arguments.split())
    beside = f"`import typer, {libraries}`" + " + the call" * (call_seconds > 0)
    return Row(f"`relufit {arguments.split()[0]}`{', ' * bool(case)}{case}", ours, beside, floor)


def compile_commands() -> None:
    """Fill the bytecode cache, so that no command is charged for it."""
    python(
        "import relufit, relufit.cli.main, relufit.tables, relufit.report\n"
        "import matplotlib.figure, matplotlib.backends.backend_svg\n"
        "[getattr(relufit, name) for name in relufit.__all__]"
    )
