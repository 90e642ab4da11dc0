"""From a path, standard input or bytes to a table's cells, going by content and not by suffix."""

import csv
import gzip
import io
import os
import re
import sys
import zlib
from typing import IO

from charset_normalizer import from_bytes

from relufit.columns.choices import ReadOptions
from relufit.tables import limits
from relufit.tables.cells import RawTable
from relufit.tables.delimited import read_text
from relufit.tables.parquet import read_parquet

Source = str | os.PathLike[str] | bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_OTHER_FORMS = {
    "a bzip2, xz or zstd archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
    "HTML or XML": rb"(?i)\s*<(!doctype|\?xml|html|table)",
    "a PDF, an image or a binary array": rb"%PDF-|\x89PNG|\xff\xd8\xff|\x93NUMPY|\x89HDF|ARROW1",
}


def label_of(source: Source) -> str:
    if isinstance(source, bytes):
        return "the table"
    return "standard input" if os.fspath(source) == "-" else os.fspath(source)


def open_table(source: Source, options: ReadOptions) -> RawTable:
    data = _unpacked(_bytes_of(source, options.max_bytes), options.max_bytes)
    try:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from relufit.tables.workbook import read_workbook  # only workbooks need its import

            return read_workbook(data, options)
        if data.startswith(b"PAR1") and b"\0" in data:
            return read_parquet(data)
        for form, start in _OTHER_FORMS.items():
            if re.match(start, data[:200]):
                raise ValueError(f"It is {form}. Save the table as CSV, xlsx or Parquet.")
        data = _as_utf8(data, options.encoding)
        return read_text(data, options)
    except csv.Error as error:
        raise ValueError(
            f"It cannot be split into cells ({error}). Look for a quote that is not closed."
        ) from None


def _bytes_of(source: Source, max_bytes: int) -> bytes:
    if isinstance(source, bytes):
        limits.check_bytes(len(source), max_bytes)
        return source
    if os.fspath(source) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("Nothing is piped in. Name a file, or pipe a table to this command.")
        return _read_at_most(sys.stdin.buffer, max_bytes)
    with open(source, "rb") as file:
        limits.check_bytes(os.fstat(file.fileno()).st_size, max_bytes)
        return _read_at_most(file, max_bytes)


def _read_at_most(file: IO[bytes] | gzip.GzipFile, max_bytes: int) -> bytes:
    data = io.BytesIO()
    while block := file.read(2**22):
        data.write(block)
        limits.check_bytes(data.tell(), max_bytes)
    return data.getvalue()


def _unpacked(data: bytes, max_bytes: int) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return _read_at_most(gzip.GzipFile(fileobj=io.BytesIO(data)), max_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"It is a damaged gzip file ({error}).") from None


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    encodings = _ENCODINGS if encoding is None else [encoding]
    # A table is no prose, so how text-like a reading looks must not count: valid UTF-8 is UTF-8.
    readings = from_bytes(data, cp_isolation=encodings, threshold=99, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise ValueError(f"It is not text in {tried}. Name its encoding with --encoding.")
    utf8 = data if text.encoding == "utf_8" and not text.bom else str(text).encode()
    # Fixed-width exports pad with NUL, and old ones end with Ctrl-Z.
    return utf8.replace(b"\0", b"").removesuffix(b"\x1a")
