"""Opening a model file. docs/model-file.md describes the format."""

import os
from typing import Any

from relufit.network.archive import DAMAGE, damaged, read_archive
from relufit.network.network import Network
from relufit.network.polyline import Polyline


def load(path: str | os.PathLike[str]) -> Any:
    """The Network or Polyline in a model file. Nothing in the file is ever executed.

    >>> Polyline([0, 1, 2], [0, 3, 4]).save("curve.npz")
    >>> load("curve.npz").predict([0.5, 1.5])
    array([1.5, 3.5])
    """
    header, arrays = read_archive(path)
    try:
        return (Polyline if header["kind"] == "polyline" else Network).from_archive(header, arrays)
    except DAMAGE as error:
        raise damaged(path, error) from error
