"""The solvers' backend on PyTorch, for a GPU."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import array_api_compat.torch
import numpy as np
import torch

from relufit.training.backends.numpy_backend import Array, Backend, Interpolation

EAGER_RUNS = 2  # of a step before it is recorded, so that cuBLAS has set itself up
FIXED_POINT = 2.0**40
_CAPTURING = threading.Lock()  # a process may record only one graph at a time


class TorchBackend(Backend):
    xp = array_api_compat.torch

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = torch.device("cpu" if device == "torch" else device)
        if self.device.type == "cuda" and (self.device.index or 0) >= torch.cuda.device_count():
            raise ValueError(
                f"PyTorch sees {torch.cuda.device_count()} CUDA devices, so not {device!r}. "
                'Install a CUDA build of PyTorch, or use device="cpu".'
            )

    @contextmanager
    def full_precision(self) -> Iterator[None]:
        libraries: tuple[Any, ...] = torch.backends.cuda, torch.backends.mkldnn
        products = [library.matmul for library in libraries]
        before = [own.fp32_precision for own in products]
        try:
            for own in products:
                own.fp32_precision = "ieee"
            yield
        finally:
            for own, precision in zip(products, before, strict=True):
                own.fp32_precision = precision

    def array(self, values: np.ndarray) -> Array:
        return torch.from_numpy(np.require(values, requirements=["C", "W"])).to(self.device)

    def numpy(self, values: Array) -> np.ndarray:
        return values.cpu().numpy()

    def rows(self, values: Array, numbers: Array) -> Array:
        return values[numbers]

    def replayable(self, step: Callable[[], None]) -> Callable[[], None]:
        """As a CUDA graph: a step is a hundred tiny kernels, and launching them is its cost."""
        if self.device.type != "cuda":
            return step
        graph, runs = torch.cuda.CUDAGraph(), 0

        def replay() -> None:
            nonlocal runs
            runs += 1
            if runs <= EAGER_RUNS:
                return step()
            with torch.cuda.device(self.device):
                if runs == EAGER_RUNS + 1:
                    with _CAPTURING, torch.cuda.graph(graph, capture_error_mode="thread_local"):
                        step()
                graph.replay()

        return replay

    def interpolation(self, cells: int, slots: int, dtype: Any) -> Interpolation:
        return _IndexedInterpolation(slots)

    def eigenvectors(self, matrices: Array) -> Array:
        scaled = matrices / (matrices.abs().amax(dim=(1, 2), keepdim=True) + 1e-30)
        eye = torch.eye(matrices.shape[1], dtype=matrices.dtype, device=self.device)
        return torch.linalg.eigh(scaled + 1e-6 * eye)[1]

    def cholesky(self, matrix: Array, ridge: float) -> Array | None:
        shifted = matrix.clone()
        shifted.diagonal().add_(ridge)
        factor, failed = torch.linalg.cholesky_ex(shifted)
        return None if failed else factor

    def solve(self, factor: Array, right: Array) -> Array:
        return torch.cholesky_solve(right[:, None], factor)[:, 0]

    def invert_factor(self, factor: Array) -> Array:
        eye = torch.eye(len(factor), dtype=factor.dtype, device=self.device)
        return torch.linalg.solve_triangular(factor, eye, upper=False)


class _IndexedInterpolation:
    def __init__(self, slots: int) -> None:
        self.n_slots = slots

    def aim(self, positions: Array, offsets: Array) -> None:
        whole = positions.floor()
        self.shares = (positions - whole).reshape(-1, 1)
        self.slots = (whole.long() + offsets).reshape(-1)

    def gather(self, table: Array) -> Array:
        return torch.lerp(table[self.slots], table[self.slots + 1], self.shares)

    def scatter(self, gradient: Array) -> Array:
        # A GPU adds in no fixed order. Whole numbers do not mind, so the fit repeats exactly.
        scaled = gradient * FIXED_POINT
        upper = scaled * self.shares
        total = torch.zeros(
            (self.n_slots, gradient.shape[1]), dtype=torch.long, device=upper.device
        )
        total.index_add_(0, self.slots, (scaled - upper).long())
        total.index_add_(0, self.slots + 1, upper.long())
        return total.to(gradient.dtype) / FIXED_POINT
