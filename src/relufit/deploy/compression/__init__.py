"""One small dense network that stands in for a large model."""

from relufit.deploy.compression.distillation import compress

__all__ = ["compress"]
