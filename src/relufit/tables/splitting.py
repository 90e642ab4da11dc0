"""The ways to split a line of text into cells. The one that finds the best table is taken."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from relufit.columns.choices import ReadOptions, TableError
from relufit.tables.aligned import Span, cut, find_spans
from relufit.tables.layout import NO_ROWS, Layout, find_layout
from relufit.tables.rows import Row, filled_length

ONE_COLUMN = "\x1f"  # a separator that no line holds
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_VECTOR = re.compile(r"(?m)^[-\d.e+\s]*\((?:\(|[-\d.e+]+ [-\d.e+]+ )[-\d.e+() \t]+$")


@dataclass(frozen=True)
class Splitter:
    """At a separator; at spaces, and at `brackets` too; or into the `spans` of aligned columns."""

    separator: str
    brackets: bool = False
    spans: tuple[Span, ...] = ()
    if_uneven: tuple[Span, ...] = field(default=(), compare=False)  # for a line of other length

    def __call__(self, line: str) -> list[str]:
        if self.spans:
            return cut(line, self.spans)
        whole = line
        if self.separator == " ":
            line = (re.sub("[()]", " ", line) if self.brackets else line).expandtabs(1).strip()
        if '"' in line:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        else:
            cells = line.split(None if self.separator == " " else self.separator)
        if self.if_uneven and len(cells) != len(self.if_uneven):
            return cut(whole, self.if_uneven)
        return [cell.strip() for cell in cells]


def find_table(lines: Sequence[str], options: ReadOptions) -> tuple[Splitter, Layout]:
    text = "\n".join(lines)
    splits = [Splitter(mark) for mark in "\t;|," if mark in text] + [
        Splitter(" "),
        Splitter(ONE_COLUMN),
    ]
    if options.separator is not None:
        splits = [Splitter(mark := _NAMED.get(options.separator.lower(), options.separator))]
        if len(mark.encode()) != 1 or mark in '"\r\n':
            raise TableError(f"--separator takes one character, tab or space; got {mark!r}.")
    if Splitter(" ") in splits and "(" in text and _VECTOR.search(text):
        splits = [Splitter(" ", brackets=True)]
    found = []
    for split in splits:
        rows, spaced = [*map(split, lines)], split.separator in (" ", ONE_COLUMN)
        if (layout := find_layout(rows, options.header_row, spaced)) is None:
            continue
        found.append((merit := _merit(rows, layout), split, layout))
        is_named = merit[0] == 2 and len(layout.pattern.values) > 1
        if is_named and not spaced and len(layout.run) >= len(lines) - 9 > 9:
            break  # named columns down all the lines leave no doubt
        if split == Splitter(" ") and (spans := find_spans(lines, layout)):
            splits.insert(splits.index(split) + 1, Splitter(" ", spans=spans))
            if len(spans) == len(layout.pattern.kinds):
                found[-1] = merit, Splitter(" ", if_uneven=spans), layout
    if not found:
        raise TableError(NO_ROWS if text.strip() else "It is empty.")
    heaviest = max(layout.weight for _, _, layout in found)
    return max((f for f in found if 4 * f[2].weight >= heaviest), key=lambda f: f[0])[1:]


def _merit(rows: Sequence[Row], layout: Layout) -> tuple[int, int, bool]:
    """Whether its columns have names, and how many characters it explains as values."""
    pattern, names = layout.pattern, layout.names
    is_several = len(pattern.kinds) > 1 and any(names[1:])
    is_named = any(names) and not (
        pattern.spaced and is_several and re.search(r"\S[,;|]\S", " ".join(names))
    )
    is_exact = filled_length(pattern.kinds) <= len(names)
    data = filter(pattern.fits, rows[layout.start :])
    explained = sum(len(row[j]) + 1 for row in data for j in pattern.values if row[j])
    return (is_named and is_several) * (1 + is_exact), explained, is_named
