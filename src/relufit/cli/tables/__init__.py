"""The one reader of users' tables, and the CSV writer. docs/files.md lists the forms it reads.

This package imports pandas, so a command imports it only when it runs:

    from relufit.cli.options import ReadOptions, TableArgument, reads_table
    from relufit.cli.terminal import check_output, progress_bar, result_file, say

    @reads_table
    def command(data: TableArgument, x: str, y: str, *, reading: ReadOptions) -> None:
        from relufit.cli.tables import read_table

        table = read_table(data, reading, columns=[x, y])    # a path, "-" or bytes
        say(table.account)
        levels = table.numbers(y)

For a saved model, `read_for_model(data, network, reading).inputs` is ready for `predict`.
"""

from relufit.cli.tables.lining_up import ModelTable, read_for_model
from relufit.cli.tables.names import find_column
from relufit.cli.tables.reader import read_table
from relufit.cli.tables.table import Table
from relufit.cli.tables.writer import write_csv

__all__ = ["ModelTable", "Table", "find_column", "read_for_model", "read_table", "write_csv"]
