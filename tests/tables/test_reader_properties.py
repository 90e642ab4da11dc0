"""Whatever the bytes, the reader gives a table or a refusal; and it reads what was written."""

import csv
import gzip
import io
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relufit.columns.choices import ReadOptions
from relufit.tables import TableError, read_table

PIECES = [
    *[",", ";", "\t", "|", " ", "  ", "\n", "\n", "\r\n", '"', "#", "\0", "\ufeff", "---", "sep=;"],
    *["x", "y", "é", "Total", "NA", "None", "true", "inf", "-", ".", "%", "$", "(", ")", ":"],
    *["0", "1", "25", "1.5", "1,234", "1e999", "9" * 30, "2024-01-31", "01/02/03", "12:30", "²"],
]
OPTIONS = st.builds(
    ReadOptions,
    decimal=st.sampled_from([None, None, "point", "comma"]),
    dates=st.sampled_from([None, "dmy", "ymd"]),
    separator=st.sampled_from([None, None, None, ",", "space", ".", "ab"]),
    header_row=st.sampled_from([None, None, None, 0, 1, 3]),
)
CELLS = st.lists(st.sampled_from(PIECES), max_size=2).map("".join)


def read_or_refuse(data, options=None):
    try:
        table = read_table(data, options)
    except TableError:  # our own refusal, and not the error of a library that tripped
        return
    assert len(table.frame) > 0 and table.frame.columns.is_unique and "\n" not in table.account
    assert all(dtype.kind in "fMO" for dtype in table.frame.dtypes)
    assert not np.isinf(table.frame.select_dtypes("number").to_numpy(float)).any()


@settings(max_examples=250)
@given(st.lists(st.sampled_from(PIECES), max_size=30), OPTIONS)
def test_any_text(pieces, options):
    read_or_refuse("".join(pieces).encode(), options)


@settings(max_examples=150)
@given(
    st.lists(st.lists(CELLS, min_size=2, max_size=3), max_size=7), st.sampled_from(",;\t "), OPTIONS
)
def test_any_rows(rows, separator, options):
    read_or_refuse("\n".join(map(separator.join, [["a", "b", "c"], *rows])).encode(), options)


@given(
    st.sampled_from([b"", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b"\xd0\xcf\x11\xe0"]),
    st.binary(),
)
def test_any_bytes(start, rest):
    read_or_refuse(start + rest)


def test_damaged_containers():
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2.5], [3, "4"]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    rng = np.random.default_rng(0)
    for whole in (file.getvalue(), gzip.compress(b"x,y\n1,2.5\n3,4\n")):
        for place in rng.integers(len(whole), size=100):
            flipped = bytearray(whole)
            flipped[place] ^= 1 << rng.integers(8)
            read_or_refuse(bytes(flipped))
            read_or_refuse(whole[:place])


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.none() | st.floats(-1e9, 1e9).map(lambda x: round(x, 3)),
            st.sampled_from(["red", 'a "b"', "c, d", "e;f", "größer", "€uro"]),
            st.integers(-5000, 5000),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["{}", "{:,}", "{:,.3f}", "{:+.3f}"]),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_is_read_is_what_was_written(rows, separator, form, decimal_comma, encoding):
    def spell(x):
        marks = str.maketrans(",.", ".,") if decimal_comma else {}
        return "" if x is None else form.format(x).translate(marks)

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([("x", "name", "n"), *((spell(x), name, spell(n)) for x, name, n in rows)])
    data = text.getvalue().encode(encoding)
    tables = [read_table(data, ReadOptions(decimal="comma" if decimal_comma else "point"))]
    # A file whose only marks are like that in 1.234 is taken to have decimal points.
    if not decimal_comma or separator == ";":
        with suppress(ValueError):
            tables.append(read_table(data))
    x, names, n = zip(*rows, strict=True)
    for table in tables:
        np.testing.assert_array_equal(table.frame[["x", "n"]].T, np.array([x, n], float))
        assert table.frame["name"].tolist() == list(names)


HEADINGS = [
    "Bench trial of the north rig",
    "",
    "# exported on 2024-05-01, by Ann",
    "Operator: Ann Lee",
    "Sample rate: 50 Hz",
    "Serial{s}48211",
    "Site{s}Ridge",
    "Firmware{s}1.26{s}rev{s}4{s}b{s}7{s}c",
    "------------",
    "All 3 runs were made in May, at 20 degrees.",
]
NOTES = [
    "",
    "End of data",
    "Source: the lab, 2024",
    "# done",
    "Checked by Ann on 3 May.",
    "* = gap",
]
CELL_MAKERS = {
    "float": lambda rng: round(float(rng.normal(0, 50)), 2),
    "int": lambda rng: int(rng.integers(0, 900)),
    "date": lambda rng: f"2024-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}",
    "text": lambda rng: str(rng.choice(["Ann", "Bob", "Max", "SD", "steel", "Min", "Count"])),
}


def wrapped_table(seed):
    """A random table's names and rows, and its text among random headings and notes."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(["float", *rng.choice([*CELL_MAKERS], rng.integers(1, 6))])
    names = [f"{kind}_{j}" for j, kind in enumerate(kinds)]
    rows = [[CELL_MAKERS[kind](rng) for kind in kinds] for _ in range(rng.integers(3, 40))]
    separator = str(rng.choice([",", ";", "\t", "|", " ", "aligned"]))
    gap = str(rng.choice(["NA", "***", "nan"] + [""] * (separator != " ")))
    for row in rows:
        if rng.random() < 0.15 and kinds[j := rng.integers(len(kinds))] != "text":
            row[j] = None
    mark = "," if separator in ";\t" and rng.random() < 0.5 else "."

    def line(cells):
        texts = [gap if cell is None else str(cell).replace(".", mark) for cell in cells]
        return (
            "".join(f"{t:>12}" for t in texts) if separator == "aligned" else separator.join(texts)
        )

    def some(options):
        chosen = rng.choice(options, rng.integers(0, 5))
        return [each.format(s=" " if separator == "aligned" else separator) for each in chosen]

    body = [*map(line, rows)]
    for extra in rng.choice(["", "# paused", line(names)], rng.integers(0, 3)):
        body.insert(rng.integers(1, len(body)), extra)
    units = [line(["(m)"] * len(names))] * int(rng.integers(2))
    lines = [*some(HEADINGS), "", line(names), *units, *body, *some(NOTES)]
    return names, rows, str(rng.choice(["\n", "\r\n"])).join([*lines, ""])


def assert_same_rows(seed):
    names, rows, text = wrapped_table(seed)
    frame = read_table(text.encode()).frame
    assert list(frame) == names, text
    for name in frame.select_dtypes("datetime"):
        frame[name] = frame[name].dt.strftime("%Y-%m-%d")
    assert frame.astype(object).where(frame.notna(), None).to_numpy().tolist() == rows, text


@pytest.mark.parametrize("first", [0, 100, 200])
def test_no_row_is_lost_or_invented(first):
    for seed in range(first, first + 100):
        assert_same_rows(seed)
