"""A text's lines, one per row, without a Python object for each."""

import csv
import re

import numpy as np

from relufit.tables.rows import CONTINUED, NUMBER, look_of

_OPENS = re.compile(rb'(?:^|[,;\t|]) *"(?:[^"]|"")*+$')
_EACH_LINE_QUOTED = re.compile(rb'(?:"(?=.*[,;\t])(?:[^"\n]|"")*+"(?:\n+|\Z)){2,}+')
_OTHER_BYTES = bytes(set(range(256)) - set(b'"\n'))


class Lines:
    """Lines of UTF-8, counted from 1. `unclosed` are those that leave a quote open."""

    def __init__(self, data: bytes) -> None:
        for end in (b"\r\n", b"\r\n", b"\r"):  # twice, for line ends that were converted again
            data = data.replace(end, b"\n") if b"\r" in data else data
        # A spreadsheet that opened the file with the wrong separator saves each line as one cell.
        if _EACH_LINE_QUOTED.fullmatch(data):
            data = re.sub(rb'(?m)^"(.*)"$', rb"\1", data).replace(b'""', b'"')
        self.data, self.unclosed = _one_line_per_row(data)
        self.bytes = np.frombuffer(self.data, np.uint8)
        self.ends = np.append(np.flatnonzero(self.bytes == ord("\n")), len(self.data))
        self.starts = np.append(0, self.ends[:-1] + 1)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, n: int) -> str:
        return self.data[self.starts[n - 1] : self.ends[n - 1]].decode()

    def joined(self, numbers: np.ndarray) -> bytes:
        """These lines, each after a line break."""
        stretches = np.split(numbers - 1, np.flatnonzero(np.diff(numbers) > 1) + 1)
        parts = (memoryview(self.data)[self.starts[s[0]] : self.ends[s[-1]]] for s in stretches)
        return b"\n".join([b"", *parts])

    def odd(self, heading: range) -> list[int]:
        """Those that may be no rows: short, marked, like a `heading` line, or with no digit."""
        sizes = self.ends - self.starts
        first, last = (self.bytes.take(at, mode="clip") for at in (self.starts, self.ends - 1))
        is_odd = 2 * sizes < sizes[heading.stop - 1]
        is_odd[1:] |= sizes[:-1] == 0  # after a blank, a second table may start
        for mark in b"#/%":
            is_odd |= first == mark
        if b"#" in self.data:
            indented = [found.end() for found in re.finditer(rb'\n[ \t"]+#\s', self.data)]
            is_odd[np.searchsorted(self.starts, indented) - 1] = True
        for n in heading[:9]:
            is_odd |= (sizes == sizes[n - 1]) & (first == first[n - 1]) & (last == last[n - 1])
        # Letters do for digits if the first row has none. A few probes find one in most lines.
        sign = rb"\d" if re.search(r"\d", self[heading.stop]) else rb"\w"
        is_sign = np.array([bool(re.match(sign, bytes([byte]))) for byte in range(256)])
        left = np.flatnonzero(~is_sign[last])
        for eighths in range(8):
            probes = self.bytes.take(self.starts[left] + sizes[left] * eighths // 8, mode="clip")
            left = left[~is_sign[probes]]
        is_odd[[i for i in left.tolist() if not re.search(sign, self[i + 1].encode())]] = True
        return (np.flatnonzero(is_odd) + 1).tolist()


def _one_line_per_row(data: bytes) -> tuple[bytes, list[int]]:
    """Gather each quoted cell that spans lines. Also the lines of quotes that are never closed."""
    if b'"' not in data or b'"' not in data.translate(None, _OTHER_BYTES).replace(b'""', b""):
        return data, []
    lines, unclosed = data.split(b"\n"), []
    odd = [i for i, line in enumerate(lines) if line.count(b'"') % 2]
    for i, last in zip(odd, [*odd[1:], 0], strict=True):
        if not _OPENS.search(lines[i]) or lines[i].startswith(b"#"):
            continue
        joined = b" ".join(lines[i : last + 1])
        is_closed = last and len(joined) <= csv.field_size_limit() and not _OPENS.search(joined)
        if is_closed and not _are_like_rows(lines[i], lines[i + 1]):
            lines[i : last + 1] = [joined] + [CONTINUED.encode()] * (last - i)
        else:
            unclosed.append(i + 1)
    return b"\n".join(lines), unclosed


def _are_like_rows(*lines: bytes) -> bool:
    """A stray quote would swallow whole rows, which look like the line that it is on."""
    rows = (re.split("[,;\t|]", line.decode().replace('"', "")) for line in lines)
    first, second = ([look_of(cell.strip()) for cell in row] for row in rows)
    return first == second and len(first) > 1 and NUMBER in first
