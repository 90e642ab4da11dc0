"""The few operations that NumPy and PyTorch do not share. The solvers use `xp` for the rest."""

import re

from relufit.training.backends.numpy_backend import Array, Backend, Interpolation

__all__ = ["Array", "Backend", "Interpolation", "backend_for"]


def backend_for(device: str, threads: int = 1) -> Backend:
    if device == "cpu":
        return Backend(threads)
    if not (isinstance(device, str) and re.fullmatch(r"torch|cuda(:\d+)?", device)):
        raise ValueError(f'device must be "cpu", "cuda", "cuda:N" or "torch"; got {device!r}.')
    try:
        from relufit.training.backends.torch_backend import TorchBackend
    except ImportError as error:
        raise ValueError(
            f"device={device!r} needs PyTorch: install relufit with its torch extra."
        ) from error
    return TorchBackend(device)
