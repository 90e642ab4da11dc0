"""Reasoning about a network: its optimum and its range over a box, and its gradient."""

from relufit.deploy.optimization.gradients import gradient
from relufit.deploy.optimization.optimum import Optimum, optimize
from relufit.deploy.optimization.output_ranges import output_range

__all__ = ["Optimum", "gradient", "optimize", "output_range"]
