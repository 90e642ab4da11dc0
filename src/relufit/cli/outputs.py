"""The kind of a file, so that an output never replaces a file of another kind."""

import re
import zipfile
from pathlib import Path

_SUFFIXES = {
    "a model file": ".npz",
    "an archive": ".pt .pth .keras .zip",
    "a workbook": ".xlsx .xlsm .ods",
    "a picture": ".png .jpg .jpeg .pdf .svg",
    "a binary file": ".onnx .parquet .xls .gz",
    "a web page": ".html .htm",
    "C code": ".h .c .hpp .cpp .ino",
    "Python code": ".py .ipynb",
    "a document": ".md .rst .tex .json .toml .yaml .yml",
}
_BY_SUFFIX = {suffix: kind for kind, all_ in _SUFFIXES.items() for suffix in all_.split()}
_MEMBERS = {"a model file": {"header.npy"}, "a workbook": {"xl/workbook.xml", "content.xml"}}


def kind_of_suffix(suffix: str) -> str:
    return _BY_SUFFIX.get(suffix.lower(), "a table or other text")


def kind_of_file(path: Path) -> str:
    """What an existing file holds. Its suffix counts only where its content leaves that open."""
    with open(path, "rb") as file:
        start = file.read(1024)
    if start.startswith(b"PK\x03\x04"):
        try:
            with zipfile.ZipFile(path) as archive:
                members = set(archive.namelist())
        except zipfile.BadZipFile:  # a file that was cut off may be written again
            return kind_of_suffix(path.suffix)
        return next((kind for kind, marks in _MEMBERS.items() if marks & members), "an archive")
    if start.startswith((b"\x89PNG", b"\xff\xd8\xff", b"%PDF")) or b"<svg" in start[:400]:
        return "a picture"
    if re.match(rb"(?i)\s*<(!doctype html|html)", start):
        return "a web page"
    if re.search(rb"[\x00-\x08]", start) and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "a binary file"
    named = kind_of_suffix(path.suffix)
    is_text = named in ("a web page", "C code", "Python code", "a document")
    return named if is_text else kind_of_suffix(".txt")
