"""What a fitted curve and a lookup table have in common."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.network.polyline import Polyline


@dataclass(frozen=True, eq=False)
class HasPolyline:
    """A result that predicts and saves as its polyline does."""

    polyline: Polyline

    @property
    def pieces(self) -> int:
        return self.polyline.pieces

    def __call__(self, x: Any) -> Any:
        return self.polyline(x)

    def predict(self, X: Any) -> np.ndarray:
        return self.polyline.predict(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the polyline alone, which `relufit.load` opens."""
        self.polyline.save(path)
