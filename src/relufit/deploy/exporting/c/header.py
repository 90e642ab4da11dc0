"""The text of a C99 header: its names, its constants, which stay in flash, and its footprint."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from string import Template

import numpy as np

from relufit._util.atomic import replacing
from relufit.deploy.exporting.draft import Footprint, Path

AVR_BYTES = 60_000  # of constants: an AVR's ordinary reads of flash reach only the first 64 kB
IN_FLASH = """\
/* An AVR copies its constants to RAM, unless they are marked, and read as flash.
   Its few registers make a routine shorter and quicker when it is not inlined. */
#if defined(__AVR__) && !defined(RELUFIT_FLASH)
#include <avr/pgmspace.h>
#define RELUFIT_FLASH PROGMEM
#define RELUFIT_ROUTINE static __attribute__((noinline, noclone, unused))
#define RELUFIT_REAL(at) pgm_read_float(&(at))
#define RELUFIT_INT(at) ((__typeof__(at))(sizeof(at) == 1 ? (__typeof__(at))pgm_read_byte(&(at)) \\
    : sizeof(at) == 2 ? (__typeof__(at))pgm_read_word(&(at)) \\
    : (__typeof__(at))pgm_read_dword(&(at))))
#elif !defined(RELUFIT_FLASH)
#define RELUFIT_FLASH
#define RELUFIT_ROUTINE static inline
#define RELUFIT_REAL(at) (at)
#define RELUFIT_INT(at) (at)
#endif
"""
TOO_BIG = '#ifdef __AVR__\n#error "This model is too large for an AVR."\n#endif\n'


@dataclass(frozen=True, eq=False)
class Header:
    """In each text, ${p} is the prefix of the names and ${P} the same in capitals.

    `arrays` are the constants, with their C types in `types` where that is not NumPy's name for
    them. `code_bytes` and `stack_bytes` bound what avr-gcc -Os makes of `code`.
    """

    usage: list[str]
    definitions: list[str]
    arrays: Mapping[str, np.ndarray]
    code: str
    code_bytes: int
    stack_bytes: int
    types: Mapping[str, str]

    @property
    def footprint(self) -> Footprint:
        """Test vectors are linked only into a program that calls the self-test."""
        used = (array for name, array in self.arrays.items() if not name.startswith("test_"))
        constants = sum(max(array.nbytes, array.itemsize) for array in used)
        return Footprint(constants + self.code_bytes, self.stack_bytes, constants)

    def write(self, name: str, path: Path, description: list[str]) -> None:
        p = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        p = p if p[:1].isalpha() else f"model_{p}".rstrip("_")

        def named(text: str) -> str:
            return Template(text).substitute(p=p, P=p.upper())

        comment = [*map(named, self.usage), *description]
        lines = [
            "/*",
            *(f" * {_commented(line)}" for line in comment),
            " */",
            named("#ifndef RELUFIT_${P}_H\n#define RELUFIT_${P}_H\n"),
            *map(named, self.definitions),
            "",
            TOO_BIG * (self.footprint.constants > AVR_BYTES) + IN_FLASH,
            *(
                _array(named(self.types.get(key, f"{array.dtype}_t")), f"{p}_{key}", array)
                for key, array in self.arrays.items()
            ),
            "",
            named(self.code),
            "#endif\n",
        ]
        with replacing(path) as file:
            file.write("\n".join(lines).encode())


def literal(number: int) -> str:
    """C reads -32768 as the negation of 32768, which a 16-bit int cannot hold."""
    return f"({number + 1} - 1)" if number in (-(2**15), -(2**31)) else str(number)


def _commented(line: str) -> str:
    """Text that cannot end a comment, open another, or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", line)


def _array(kind: str, name: str, array: np.ndarray) -> str:
    flat = array.ravel() if array.size else np.zeros(1, array.dtype)  # C has no empty arrays
    if array.dtype == np.float32:
        items, each = [f"{number!s}f" for number in flat], 6
    elif array.dtype == np.float64:
        items, each = list(map(repr, flat.tolist())), 4
    else:
        items, each = list(map(literal, flat.tolist())), 8 if array.itemsize > 2 else 12
    rows = (", ".join(items[start : start + each]) for start in range(0, len(items), each))
    body = ",\n    ".join(rows)
    place = "" if array.dtype == np.float64 else " RELUFIT_FLASH"  # an AVR has no read for these
    return f"static const {kind} {name}[{len(items)}]{place} = {{\n    {body}\n}};"
