"""Running tasks through joblib, in workers that do not outlive their parent."""

import multiprocessing
import os
import threading
import time
from collections.abc import Iterable
from typing import Any

from joblib import Parallel
from joblib.parallel import get_active_backend


def run_tasks(tasks: Iterable[Any], n_jobs: int | None, ordered: bool = True) -> Iterable[Any]:
    """The results of joblib's delayed tasks, each as soon as the backend can give it."""
    stream = "generator" if ordered else "generator_unordered"
    return Parallel(
        n_jobs,
        batch_size=1,
        pre_dispatch="all",
        return_as=stream if get_active_backend()[0].supports_return_generator else "list",
        initializer=_end_with_parent,
        initargs=(os.getpid(),),
    )(tasks)


def _end_with_parent(caller: int) -> None:
    """A killed parent cannot tell its workers to stop, but they get another parent.

    That may have happened before a worker has started, so it is told whose child it should be,
    unless a fork server or Windows' launcher stands between them.
    """
    direct = os.name == "posix" and multiprocessing.get_start_method(True) != "forkserver"

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, args=(caller if direct else os.getppid(),), daemon=True).start()
