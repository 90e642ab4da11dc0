"""Optional packages, with a message that says how to get one that is missing."""

from importlib import import_module
from typing import Any


def require(package: str) -> Any:
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        if error.name == package:
            advice = f'Install it with: pip install "relufit[{package}]"'
        else:
            advice = f"It needs {error.name}, which is not installed."
            advice += " Or choose another backend with KERAS_BACKEND." * (package == "keras")
        raise ImportError(f"This needs the package {package}. {advice}") from None
