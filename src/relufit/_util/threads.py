"""One BLAS thread: the matrices are small, and rounding must not depend on the cores."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> Any:
    """A context in which BLAS and OpenMP use one thread."""
    return _pools().limit(limits=1)
