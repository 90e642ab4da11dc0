"""The container of a model file: an .npz of numeric arrays and one JSON header, with no pickle."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from tokenize import TokenError
from typing import Any

import numpy as np

from relufit._util.atomic import replacing

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ARRAYS = 200_000

# What zipfile, NumPy and json raise on damaged bytes, and our own readers on a wrong structure.
DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


class ModelFileError(ValueError):
    """A file that is no relufit model, or is damaged, too large or from a newer release."""


def damaged(path: str | os.PathLike[str], cause: Exception) -> ModelFileError:
    return ModelFileError(f"{path} is not a relufit model file, or is damaged ({cause}).")


def write_archive(
    path: str | os.PathLike[str],
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    text = json.dumps({"format": "relufit", "version": FORMAT_VERSION, "kind": kind, **header})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    # The allowance per array is its .npy header. What we write must open again.
    _check_size(path, sum(array.nbytes + 128 for array in members.values()), len(members))
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **members)


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                entries = archive.infolist()
                _check_size(path, sum(entry.file_size for entry in entries), len(entries))
                arrays = {
                    entry.filename.removesuffix(".npy"): _read_array(archive, entry)
                    for entry in entries
                }
            if "header" not in arrays:
                raise ValueError("it has no header")
            header = json.loads(arrays.pop("header").tobytes())
            if header["format"] != "relufit":
                raise ValueError("its header names another format")
            newer = header["version"] > FORMAT_VERSION
        except ModelFileError:
            raise
        except DAMAGE as error:
            raise damaged(path, error) from error
    if newer:
        raise ModelFileError(
            f"{path} has format version {header['version']}, and this relufit reads up to "
            f"{FORMAT_VERSION}. Upgrade relufit to open it."
        )
    return header, arrays


def _check_size(path: str | os.PathLike[str], size: int, count: int) -> None:
    if size > MAX_UNPACKED_BYTES or count > MAX_ARRAYS:
        raise ModelFileError(
            f"{path} unpacks to {size / 2**30:.1f} GiB in {count:,} arrays; a model file may hold "
            f"{MAX_UNPACKED_BYTES // 2**30} GiB in {MAX_ARRAYS:,}."
        )


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} has an unknown compression")
    with archive.open(entry) as member:
        # NumPy allocates whatever shape a header claims, so hold the claim against the size first.
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        claimed = member.tell() + math.prod(shape) * dtype.itemsize
        if dtype.kind not in "fiu" or claimed != entry.file_size:
            raise ValueError(f"{entry.filename} is not the numeric array that it claims to be")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
