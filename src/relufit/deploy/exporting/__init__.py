"""Writing a model out, so that it runs without relufit."""

from relufit.deploy.exporting.entry import Export, export, to_keras, to_torch

__all__ = ["Export", "export", "to_keras", "to_torch"]
