"""Tables on which a guess would lose a row or change a value."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from relufit import Network, TableError, load, read_table
from relufit.columns.columns import Column, Columns
from relufit.columns.kinds import read_columns
from relufit.tables import ReadOptions, read_for_model


def read(*lines, **settings):
    return read_table("\n".join(lines).encode() + b"\n", **settings)


def column(*cells, **settings):
    lines = (f"{7 - k % 3};{cell}" for k, cell in enumerate(cells))
    return read("k;v", *lines, **settings).frame["v"].tolist()


def workbook(rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
        for cell, form in zip(book.active[book.active.max_row], formats, strict=False):
            cell.number_format = form
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "rows",
    [
        "Ann,31,2 Bob,45,1 Max,28,4",
        "Ann,31,2 Bob,45,1 Max,45,2",
        "NY,19.6,54 SC,5.4,32 SD,0.9,77",
        "Colgate,3,1 Colgate_Total,5,2",
        "Colgate,3,1 Colgate_Total,3,1",
        "Aim,9,9 Crest,1,2 Colgate,3,1 Colgate_Total,4,3 Oral,2,2",
        "Bypass,1,4 Subtotal_gastrectomy,2,4 Sleeve,1,4 Bypass,2,3 Subtotal_gastrectomy,3,7",
        "Shell,4,7 BP,3,9 Eni,5,6 Esso,4,8 Total,6,7",
        "Good,3,1 Poor,1,3 Average,2,2",
        "a,1,2 b,1,2 c,2,4 d,4,8 e,8,16 f,16,32",
        "1,1,1 2,1,1 3,2,2 4,4,4 5,8,8 6,16,16",
        "a,1,5 b,2,6 c,3,7 d,4,8 e,10,26",
        "Acme_Inc.,, Bob,3,4 Cy,1,5 Zed_Ltd.,,",
        "1,2,3 4,5,6 7,8,8 failed,failed,failed",
        "Ann,failed,failed Bob,1,2 Cy,3,5 Di,,",
    ],
)
def test_no_row_is_dropped_on_a_guess_C47(rows):
    lines = [row.replace("_", " ") for row in rows.split()]
    table = read("who,x,y", *lines, missing=["failed"])
    assert table.frame.index.tolist() == list(range(2, len(lines) + 2))


def test_a_lone_doubling_column_is_kept_C47():
    assert len(read("n", *["1", "1", "2", "4", "8", "16"]).frame) == 6


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a,1,5 b,2,7 Total,3,12", "ab"),
        ("a,1,5 Max,2,7 c,4,8 Total,7,20", "aMaxc"),
        ("a,1,5 a_Total,2,7 c,4,8 Total,7,20", "aa Totalc"),
        ("Total,6,20 a,1,5 b,2,7 c,3,8", "abc"),
        ("a,1.24,5 b,2.33,7 c,3.14,9 Total,6.72,7", "abc"),
        ("a,1,5 b,2,7 c,4,8 Mean,2.33,6.67", "abc"),
        ("a,1,5 b,2,7 c,4,8 Min,1,5 Max,4,8 SD,1.53,1.53 Count,3,3", "abc"),
        ("a,1,5 b,2,7 Subtotal,3,12 c,4,8 Subtotal,4,8 Grand_total,7,20", "abc"),
        ("a,1,5 a,2,7 a_Total,3,12 b,4,8 b_Total,4,8 Grand_Total,7,20", "aab"),
        ("a,1,5 b,2,7 c,4,8 d,4,1 ,11,21", "abcd"),
    ],
)
def test_a_total_has_its_label_and_its_arithmetic(rows, kept):
    table = read("who,x,y", *(row.replace("_", " ") for row in rows.split()))
    assert "".join(table.frame["who"]) == kept and "totals row" in table.account


@pytest.mark.parametrize("last", ["11,21", "Total,90"])
def test_half_the_evidence_for_a_total_is_a_doubt(last):
    first = "1 2 4 4" if last[0] == "1" else "a b c d"
    lines = ["x,y", *(f"{x},{y}" for x, y in zip(first.split(), "5781", strict=True)), last]
    with pytest.raises(TableError, match=r"Line 6 .* the sums") as refusal:
        read(*lines)
    options = [ReadOptions().choosing(choice) for choice in refusal.value.choices]
    assert [len(read(*lines, options=each).frame) for each in options] == [4, 5]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01.2020", "02.2020", "11.2020"], ["2020-01", "2020-02", "2020-11"]),
        (["2020.1", "2020.2", "2020.10"], ["2020-01", "2020-02", "2020-10"]),
        (["Dec-99", "Jan-00"], ["1999-12", "2000-01"]),
        (["1/31/2024 10:00 EST", "1/31/2024 10:00 PST"], ["2024-01-31 15:00", "2024-01-31 18:00"]),
        (
            ["2024-01-31 10:00 EST", "2024-07-31 10:00 EDT"],
            ["2024-01-31 15:00", "2024-07-31 14:00"],
        ),
        (
            ["2024-01-31T10:00+01:00", "2024-07-31T10:00+02:00"],
            ["2024-01-31 9:00", "2024-07-31 8:00"],
        ),
    ],
)
def test_dates_are_not_read_as_other_things_C48(cells, expected):
    assert column(*cells) == [*map(pd.Timestamp, expected)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["Mar-01", "Mar-02", "Mar-03"], "'Mar-01' on line 2.*--dates my if that is 01 March 2001"),
        (["1-Mar", "2-Mar", "3-Mar"], "'1-Mar' on line 2, which is no whole date"),
        (["10.2020", "11.2020"], "--dates my if it is a month"),
        (["10:00 EST", "10:00 PST"], "mixes units: '10:00 EST' on line 2 and '10:00 PST'"),
        (["2024-01-31 10:00 BST", "2024-01-31 10:00 IST"], "mixes zones"),
        (["2024-01-31", "2024-02-01", "1250"], "'1250' on line 4"),
    ],
)
def test_what_may_be_a_date_is_refused_by_name_C48(cells, message):
    with pytest.raises(TableError, match=message) as refusal:
        column(*cells)
    for choice in refusal.value.choices:
        assert column(*cells, options=ReadOptions().choosing(choice))


def model_of(data):
    """The sum of a table's columns, which it knows as a fit on that table would."""
    described = read_columns(read_table(data).frame, slice(None))
    known = (Column(c.name, low=x.min(), high=x.max(), unit=c.unit) for c, x in described)
    columns = Columns(tuple(known), named=True)
    return Network.from_layers([(np.ones((len(described), 1)), [0])], columns)


def predicted(model, data):
    return model.predict(read_for_model(data, model).inputs).tolist()


def test_a_model_remembers_units_C49(tmp_path):
    model_of(b"share,mass\n5%,50 kg\n20%,110 kg\n60%,70 kg\n").save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    for same in (
        b"share,mass\n20%,110 KG\n",
        b"share,mass\n20,110\n",
        b"share,mass\n(%),(kg)\n20,110\n",
        workbook([["share", "mass"], [0.2, 110]], ["0.0%"]),
    ):
        assert predicted(model, same) == [130]
    assert model.predict(pd.DataFrame({"share": ["20%"], "mass": ["110 kg"]})).tolist() == [130]
    for other in (b"share,mass\n20%,110 lb\n", b"share,mass\n%,lb\n20,110\n"):
        with pytest.raises(TableError, match="'mass' is in 'lb', but the model was fitted in 'kg'"):
            predicted(model, other)
        with pytest.raises(TableError, match="'mass' is in 'lb'"):
            model.predict(read_table(other).frame)
    with pytest.raises(TableError, match=r"Write 20% or 0\.2%"):
        predicted(model, workbook([["share", "mass"], [0.2, 110]]))


def test_percentages_for_a_model_of_fractions_C49():
    model = model_of(b"share\n0.05\n0.6\n")
    assert predicted(model, b"share\n20%\n") == [0.2]
    with pytest.raises(TableError, match=r"Write 0\.005 or 0\.5"):
        predicted(model, b"share\n0.5%\n")


AREAS = np.random.default_rng(0).uniform(500, 3000, 300)


@pytest.mark.parametrize(
    ("cells", "kind", "levels"),
    [
        ([f"{area:.0f}" for area in AREAS], "number", ()),
        ([f"{area:,.2f}" for area in AREAS], "number", ()),
        (["01234", "90210", "01234"], "text", ("01234", "90210")),
        ([f"2024-{month:02}-01" for month in range(1, 13)], "date", ()),
        (["Steel", "STEEL", "Steel", "iron", "n/a"], "text", ("Steel", "iron")),
        (["1", "2", "3", "4+"] * 10, "text", ("1", "2", "3", "4+")),
        (["true", "false", "NA"], "number", ()),
    ],
)
def test_frames_and_files_agree_on_a_column_C50(cells, kind, levels):
    frame = pd.DataFrame({"k": np.arange(len(cells)) % 3, "v": cells})
    tables = frame, read_table(frame.to_csv(index=False).encode()).frame, frame[["v", "k"]]
    tables += (read_table(tables[2].to_csv(index=False).encode()).frame,)
    read = [next(c for c in read_columns(t, slice(None)) if c[0].name == "v") for t in tables]
    for described, values in read:
        assert (described.kind, described.levels) == (kind, levels)
        np.testing.assert_array_equal(values, read[0][1])


def test_a_level_is_found_in_another_spelling_C50():
    columns = Columns((Column("zip", "text", ("01234", "Steel")),), named=True)
    model = Network.from_layers([([[1], [2]], [0])], columns)
    assert model.predict(pd.DataFrame({"zip": [1234, "STEEL", 5]})).tolist() == [1, 2, 0]
    assert predicted(model, b"zip,y\n1234,1\nSTEEL,1\n5,2\n") == [1, 2, 0]


def test_parquet_keeps_its_types_and_names_C51(extra):
    extra("duckdb")
    spans = [datetime.timedelta(seconds=90), None]
    table = {f"in {unit}": pl.Series(spans, dtype=pl.Duration(unit)) for unit in ("ms", "us", "ns")}
    pl.DataFrame({"list": [[1], [2]], "t": [1, 2], "T": [3, 4], **table}).write_parquet(
        file := io.BytesIO()
    )
    frame = read_table(file.getvalue()).frame
    assert list(frame) == ["list", "t", "T", *table]
    np.testing.assert_array_equal(frame.iloc[:, 1:], [[1, 3, 90, 90, 90], [2, 4, *[np.nan] * 3]])


@pytest.mark.parametrize("form", ["h:mm", "[h]:mm"])
def test_hours_past_a_day_stay_durations_C51(form):
    days = [0.25, 1.25, 2, 70.5]
    frame = read_table(workbook([["t", "y"], *([day, 1] for day in days)], [form])).frame
    assert frame["t"].tolist() == [86400 * day for day in days]


def test_a_named_encoding_may_have_a_mark_C51():
    for encoding in ("utf-8-sig", "utf-8", "utf-16"):
        data = "é,y\n1,2\n".encode("utf-16" if "16" in encoding else "utf-8-sig")
        assert list(read_table(data, encoding=encoding).frame) == ["é", "y"]


def test_an_arrow_table_C51(extra):
    table = extra("pyarrow").table({"x": [1.5, 2], "kind": ["a", "b"]})
    described = [column for column, _ in read_columns(table, slice(None))]
    assert [(c.name, c.levels) for c in described] == [("x", ()), ("kind", ("a", "b"))]


def test_a_repeated_name_is_a_doubt_only_where_it_is_picked():
    data = b"x,x,y\n1,2,3\n4,6,5\n"
    assert list(read_table(data).frame) == ["x", "x (2)", "y"]
    assert list(read_table(data, columns=["y", "x (2)"]).frame) == ["y", "x (2)"]
    with pytest.raises(TableError, match=r"Two columns are named 'x'.*--ignore 'x \(2\)'"):
        read_table(data, columns=["x", "y"])


def test_an_unreadable_column_can_wait_until_it_is_used():
    table = read("x;n;y", "1;1,500;2", "2;7;5", strict=False)
    assert list(table.frame) == ["x", "y"] and "could not read 'n'" in table.account
    with pytest.raises(TableError) as refusal:
        table.numbers("N")
    assert [choice.flag for choice in refusal.value.choices] == [
        "--decimal point",
        "--decimal comma",
    ]


def test_other_sheets_are_choices():
    book = openpyxl.load_workbook(io.BytesIO(workbook([["x", "y"], [1, 2]])))
    for row in (["z"], [7]):
        (book["More"] if "More" in book else book.create_sheet("More")).append(row)
    book.save(file := io.BytesIO())
    with pytest.raises(TableError, match="no column 'z'") as refusal:
        read_table(file.getvalue(), columns=["z"])
    assert refusal.value.choices == read_table(file.getvalue()).choices
    options = ReadOptions().choosing(refusal.value.choices[0])
    assert read_table(file.getvalue(), options).frame["z"].tolist() == [7]
