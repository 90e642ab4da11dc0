"""The reader's former home, until its last callers import from relufit.tables."""

from relufit.cli.csv_output import write_csv
from relufit.tables import find_column, read_for_model, read_table

__all__ = ["find_column", "read_for_model", "read_table", "write_csv"]
