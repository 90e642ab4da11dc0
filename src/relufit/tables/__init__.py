"""The one reader of users' tables. docs/files.md lists the forms that it reads.

This package imports pandas, so a command imports it only when it runs.
"""

from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.tables.for_model import ModelTable, read_for_model
from relufit.tables.names import find_column, match_columns
from relufit.tables.reader import read_table
from relufit.tables.table import Table

__all__ = [
    "Choice",
    "ModelTable",
    "ReadOptions",
    "Table",
    "TableError",
    "find_column",
    "match_columns",
    "read_for_model",
    "read_table",
]
