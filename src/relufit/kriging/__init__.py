"""Kriging for small samples, on plain arrays: the teacher of fits and of design studies."""

from relufit.kriging.process import Process
from relufit.kriging.teacher import QUICK, THOROUGH, Search, Teacher, fit_teacher

__all__ = ["QUICK", "THOROUGH", "Process", "Search", "Teacher", "fit_teacher"]
