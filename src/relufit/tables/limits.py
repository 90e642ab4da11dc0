"""How large a table may be. docs/files.md states these, and `ReadOptions.max_bytes`."""

MAX_WORKBOOK_BYTES = 2**30
MAX_WORKBOOK_CELLS = 100_000_000
MAX_PARQUET_CELLS = 1_000_000_000
MAX_COLUMNS = 20_000


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"It holds more than {limit / 2**20:,.0f} MiB unpacked, which is the limit. "
            "Split it, or keep fewer rows or columns."
        )


def check_cells(cells: int, limit: int) -> None:
    if cells > limit:
        raise ValueError(
            f"It spans {cells:,} cells, and the limit is {limit:,}. "
            "Keep fewer rows or columns, or save it as CSV."
        )


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(
            f"It has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If each column is one observation, transpose it."
        )
