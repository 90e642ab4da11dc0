"""Formulas as people type them, read into a tree. No text is ever executed."""

from relufit.formula.parsing import Formula, parse_formula

__all__ = ["Formula", "parse_formula"]
