"""From a path, standard input or bytes to a table's cells, going by content and not by suffix."""

import gzip
import io
import os
import re
import sys
import zlib
from typing import IO

from charset_normalizer import from_bytes

from relufit.columns.choices import ReadOptions, TableError
from relufit.tables.delimited import read_text
from relufit.tables.parquet import read_parquet
from relufit.tables.raw import RawTable, check_bytes

Source = str | os.PathLike[str] | bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_OTHER_FORMS = {
    "a bzip2, xz or zstd archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
    "HTML or XML": rb"(?i)\s*<(!doctype|\?xml|html|table)",
    "a PDF, an image or a binary array": rb"%PDF-|\x89PNG|\xff\xd8\xff|\x93NUMPY|\x89HDF|ARROW1",
}
_HELD_BYTES = 2**28


def label_of(source: Source) -> str:
    if isinstance(source, bytes):
        return "the table"
    return "standard input" if os.fspath(source) == "-" else os.fspath(source)


def open_table(source: Source, options: ReadOptions) -> RawTable:
    data = _bytes_of(source, options.max_bytes)
    if data.startswith(b"\x1f\x8b"):
        data = _unpacked(data, options.max_bytes)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from relufit.tables.workbook import read_workbook  # only workbooks need its import

        return read_workbook(data, options)
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_parquet(data, options)
    for form, start in _OTHER_FORMS.items():
        if re.match(start, data[:200]):
            raise TableError(f"It is {form}. Save the table as CSV, xlsx or Parquet.")
    if options.encoding or not data.isascii():
        data = _decoded(data, options.encoding).lstrip("\ufeff").encode()
    # Fixed-width exports pad with NUL, and old ones end with Ctrl-Z.
    return read_text(
        (data.replace(b"\0", b"") if b"\0" in data else data).removesuffix(b"\x1a"), options
    )


def _bytes_of(source: Source, limit: int) -> bytes:
    if isinstance(source, bytes):
        check_bytes(len(source), limit)
        return source
    if os.fspath(source) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise TableError("Nothing is piped in. Name a file, or pipe a table to this command.")
        return _read(sys.stdin.buffer, limit, limit) or b""
    with open(source, "rb") as file:
        check_bytes(size := os.fstat(file.fileno()).st_size, limit)
        return file.read() if size else _read(file, limit, limit) or b""


def _read(file: IO[bytes] | gzip.GzipFile, limit: int, held: int) -> bytes | None:
    """Past `held` bytes the rest is only counted, so that the limit is met before memory ends."""
    blocks, size = [], 0
    while block := file.read(2**22):
        check_bytes(size := size + len(block), limit)
        blocks += [block] * (size <= held)
    return b"".join(blocks) if size <= held else None


def _unpacked(data: bytes, limit: int) -> bytes:
    try:
        return _read(
            gzip.GzipFile(fileobj=io.BytesIO(data)), limit, _HELD_BYTES
        ) or gzip.decompress(data)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"It is a damaged gzip file ({error}).") from None


def _decoded(data: bytes, encoding: str | None) -> str:
    if encoding is not None:
        try:
            return data.decode(encoding)
        except (LookupError, ValueError) as error:
            raise TableError(f"It cannot be read with --encoding {encoding} ({error}).") from None
    # A table is no prose, so the library gets no sample to judge: the first that decodes is taken.
    text = from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    if text is None:
        raise TableError(
            "It is not UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding."
        )
    return str(text)
