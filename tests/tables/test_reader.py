import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from relufit.columns.choices import ReadOptions
from relufit.tables import find_column, read_table


def read(content, columns=None, **options):
    return read_table(content.encode(), ReadOptions(**options), columns)


def values(table):
    frame = table.frame.astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


def column(*cells, separator=";", **options):
    lines = [f"k{separator}v", *(f"{k * k + 1}{separator}{cell}" for k, cell in enumerate(cells))]
    return values(read("\n".join(lines), **options))["v"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("value\n1\n2.5\n", {"value": [1, 2.5]}),
        ("flow rate\n1,5\n2,25\n", {"flow rate": [1.5, 2.25]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("x,y\n,\n3,\n", {"x": [3], "y": [None]}),
        ("a,b\nred,big\nblue,small\n", {"a": ["red", "blue"], "b": ["big", "small"]}),
        ("1,5\n3,4\n9,2\n", {"column 1": [1, 3, 9], "column 2": [5, 4, 2]}),
        ("1,5;2\n3,5;4\n", {"column 1": [1.5, 3.5], "column 2": [2, 4]}),
        ("1 2\n3 4\n", {"column 1": [1, 3], "column 2": [2, 4]}),
        ("x y\n1,5 2,5\n3,5 4,5\n", {"x": [1.5, 3.5], "y": [2.5, 4.5]}),
        ("# run 4\n# x y\n1e0 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("0,1,2\n.5,7,1\n4,4,9\n", {"0": [0.5, 4], "1": [7, 4], "2": [1, 9]}),
        ("who,2019,2020\n" + "Al,1,5\n" * 4, {"who": ["Al"] * 4, "2019": [1] * 4, "2020": [5] * 4}),
        ("7 days,28 days\n3,5\n", {"7 days": [3], "28 days": [5]}),
        ('"a" "b"\n"1" 2.5 "x y"\n', {"column 1": [1], "a": [2.5], "b": ["x y"]}),
        ("+---+---+\n| x | y |\n+---+---+\n| 1 | 2 |\n+---+---+\n(1 row)\n", {"x": [1], "y": [2]}),
        ("Author,Ann\n\nt,y\n1,2\n3,5\n", {"t": [1, 3], "y": [2, 5]}),
        ("Author,Ann\nPlace,Rome\nt,y\n1,2\n3,5\n", {"t": [1, 3], "y": [2, 5]}),
        ("Author,Ann\nt,y\n1,2\n3,5\n", {"t": [1, 3], "y": [2, 5]}),
        ("time,level\ns,m\n1,2\n3,5\n", {"time": [1, 3], "level": [2, 5]}),
        ("t,y\n(s),(m)\n1,2\n3,5\n", {"t": [1, 3], "y": [2, 5]}),
        ("tags,y\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "y": [1, 2]}),
        (
            'note,y\n"two\nlines, here",1\n6" pipe,2\n',
            {"note": ["two lines, here", '6" pipe'], "y": [1, 2]},
        ),
        ("colour,y\n#ff0000,1\n#00ff00,2\n", {"colour": ["#ff0000", "#00ff00"], "y": [1, 2]}),
        ("# of rooms,y\n1,2\n", {"# of rooms": [1], "y": [2]}),
        ("x,y,z\n1,2\n3,4,5\n", {"x": [1, 3], "y": [2, 4], "z": [None, 5]}),
        (
            "flow rate  pipe size\n      1.5         20\n     12.5          3\n",
            {"flow rate": [1.5, 12.5], "pipe size": [20, 3]},
        ),
        ("code\nP\nQ\n7\n8\nR\n", {"code": ["P", "Q", "7", "8", "R"]}),
        ("Time (s) Flow (l/s)\n0 1.5\n1 2.5\n", {"Time (s)": [0, 1], "Flow (l/s)": [1.5, 2.5]}),
        (
            "Year  Jan  Feb\n1900  -10  -12\n1901   11*****\n",
            {"Year": [1900, 1901], "Jan": [-10, 11], "Feb": [-12, None]},
        ),
        (
            "0,1\n" + "50,70\n" * 4,
            {"column 1": [0, 50, 50, 50, 50], "column 2": [1, 70, 70, 70, 70]},
        ),
        ("a   b   c\n1       3\n4   5   6\n", {"a": [1, 4], "b": [None, 5], "c": [3, 6]}),
        (
            "t                 y\n2024-01-01 10:00  1\n2024-01-01 11:00  4\n",
            {
                "t": [pd.Timestamp("2024-01-01 10:00"), pd.Timestamp("2024-01-01 11:00")],
                "y": [1, 4],
            },
        ),
    ],
)
def test_small_and_odd_layouts(text, expected):
    assert values(read(text)) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,34,567", "5"], [1234567, 5]),
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["$5", "7", "($1.50)"], [5, 7, -1.5]),
        (["12 %", "0", "-3,5%"], [12, 0, -3.5]),
        (["\uff11\uff12", "+3"], [12, 3]),
        (["TRUE", "false", "NA"], [1, 0, None]),
        (["1:30:00", "0:00:05"], [5400, 5]),
        (["12:15 AM", "1:00 pm"], [900, 46800]),
        (["1Story", "2Story", "1.5Fin", "SLvl"], ["1Story", "2Story", "1.5Fin", "SLvl"]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["None", "Brick", ""], ["None", "Brick", None]),
        (["None", "Brick", "NA"], ["None", "Brick", None]),
        (["NA", "EU", "AS"], ["NA", "EU", "AS"]),
        (["NA", "Gd", ""], ["NA", "Gd", None]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["Steel", "STEEL ", "Steel", "Aa", "aa"], ["Steel", "Steel", "Steel", "Aa", "aa"]),
        (["iron", "iron.", "\uff49\uff52\uff4f\uff4e"], ["iron"] * 3),
        (["May", "June"], ["May", "June"]),
        (["Total", "Shell", "BP", "Total"], ["Total", "Shell", "BP", "Total"]),
        (["Good", "Poor", "Good", "Average"], ["Good", "Poor", "Good", "Average"]),
        (["2024-03", "2024Q2", "Jul 2024"], [pd.Timestamp(2024, m, 1) for m in (3, 4, 7)]),
    ],
)
def test_cells(cells, expected):
    assert column(*cells) == expected


@pytest.mark.parametrize(
    ("cells", "message", "options", "settled"),
    [
        (["1.234", "950"], "'1.234' on line 2.*--decimal", {"decimal": "comma"}, [1234, 950]),
        (["7", "1,500"], "'1,500' on line 3.*--decimal", {"decimal": "point"}, [7, 1500]),
        (
            ["1", "2", "oops"],
            "'oops' on line 4.*--missing oops",
            {"missing": ["oops"]},
            [1, 2, None],
        ),
        (["oops", "1", "2"], "'oops' on line 2", {"missing": ["OOPS"]}, [None, 1, 2]),
        (["1", "02", "4+"], "'4\\+' on line 4.*--text v", {"text": ["V"]}, ["1", "02", "4+"]),
        (["1", "-inf"], "infinite value on line 3", {"missing": ["-inf"]}, [1, None]),
        (["1.5", "2,5"], "mixes decimal marks", {"text": ["v"]}, ["1.5", "2,5"]),
        (["$1", "€2"], "mixes units", {"text": ["v"]}, ["$1", "€2"]),
        (["5%", "0.05"], "mixes units", {"text": ["v"]}, ["5%", "0.05"]),
        (
            ["01/02/2024"],
            "--dates dmy if that is 01 February",
            {"dates": "mdy"},
            [pd.Timestamp(2024, 1, 2)],
        ),
        (["24-03-15"], "--dates ymd", {"dates": "ymd"}, [pd.Timestamp(2024, 3, 15)]),
        (
            ["2024-02-28", "2024-02-30"],
            "'2024-02-30' on line 3",
            {"missing": ["2024-02-30"]},
            [pd.Timestamp(2024, 2, 28), None],
        ),
    ],
)
def test_doubt_names_the_cell_and_the_option_settles_it(cells, message, options, settled):
    with pytest.raises(ValueError, match=message):
        column(*cells)
    assert column(*cells, **options) == settled


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"x,y\n", "no rows"),
        (b"x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        (b"x,y,z\n1,2,3\n4,5", "cut off"),
        (b"a b c\n1 2 3\n44 5\n6 77 8\n", "Line 3 has 2 cells"),
        (b'n,y\na,1\n"b,2\nc,3\nd,4\n', "quote .* line 3"),
        (b'n,y\na,1\n"b,2\nc,3\nd",4\ne,5\n', "quote .* line 3"),
        (b"kind,y\na,oops\nb,2\na,3\n", "'oops' on line 2"),
        (b"kind,x,y\na,bad,err\nb,2,3\na,3,4\n", "'bad' on line 2"),
        (b"1,2\n2,oops\n3,4\n4,5\n5,6\n", "'oops' on line 2"),
        (b"x,y\n1,2\n3,4\n\np,q\n5,6\n7,8\n", "two tables: a second header is on line 5"),
        (b"d,y\n31/01/2024,1\n25/01/2024,1\n01/30/2024,2\n", "'01/30/2024' on line 4"),
        (b'[{"x": 1}]', "JSON"),
        (b"x,y\n\x81\x8d,1\n", "--encoding"),
        (gzip.compress(b"x,y\n1,2\n" * 99)[:-9], "damaged gzip"),
        (b"PK\x03\x04 and no more", "workbook"),
    ],
)
def test_broken_files(data, message):
    with pytest.raises(ValueError, match=message):
        read_table(data)


@pytest.mark.parametrize("late", ["1,234", "oops", "1.5.2", "True"])
def test_a_surprise_far_down_is_never_silent(late):
    lines = ["x\ty", *(f"{k}\t{k % 7}" for k in range(3000)), f"5\t{late}", "6\t1"]
    with pytest.raises(ValueError, match=f"'{late}' on line 3002"):
        read("\n".join(lines))


def test_mixed_units_do_not_become_levels():
    with pytest.raises(ValueError, match="mixes units: '1 kg' on line 2 and '900 g'"):
        column(*(f"{k} kg" for k in range(1, 30)), "900 g")


def test_numbers_keep_every_digit():
    numbers = np.random.default_rng(0).normal(size=200) * np.logspace(-30, 30, 200)
    assert column(*map(repr, numbers.tolist())) == numbers.tolist()
    assert column(*(f"${x!r}" for x in numbers.tolist())) == numbers.tolist()


def test_a_sentinel_is_pointed_out_but_kept():
    assert "--missing=-999" in read("x,y\n1,-999\n2,4\n").account
    assert column("-999.0", "4", missing=["-999"]) == [None, 4]


def test_only_the_wanted_columns_need_to_be_sound():
    table = read("X,junk,junk,y\n1,1,1,2\n2,2,2,3\n3,oops,3,5\nTotal,,,10\n", ["y", "x"])
    assert values(table) == {"y": [2, 3, 5], "X": [1, 2, 3]}


def test_options_for_the_layout():
    assert values(read("a:b\n1:2\n", separator=":")) == {"a": [1], "b": [2]}
    assert values(read("run 1\n5,9\n1,2\n", header_row=2)) == {"5": [1], "9": [2]}
    assert values(read("a,b\nc,d\n", header_row=0))["column 1"] == ["a", "c"]
    assert values(read("a,b,c\n1,2,3\n", ignore=["A,c"])) == {"b": [2]}
    russian = read_table("щит,y\nпик,1\n".encode("cp1251"), ReadOptions(encoding="cp1251"))
    assert values(russian)["щит"] == ["пик"]


def test_workbook_numbers_and_sheets():
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1.234, 950], [2, 1.5e-7]):
        book.active.append(row)
    for row in (["z"], [7]):
        (book["More"] if "More" in book else book.create_sheet("More")).append(row)
    book.save(file := io.BytesIO())
    for decimal in (None, "comma"):
        table = read_table(file.getvalue(), ReadOptions(decimal=decimal))
        assert values(table) == {"x": [1.234, 2], "y": [950, 1.5e-7]}
    assert values(read_table(file.getvalue(), ReadOptions(sheet="more"))) == {"z": [7]}
    with pytest.raises(ValueError, match="no sheet 'Data', only 'Sheet', 'More'"):
        read_table(file.getvalue(), ReadOptions(sheet="Data"))


def test_a_merged_cell_belongs_to_each_of_its_rows():
    book = openpyxl.Workbook()
    for row in (["site", "y"], ["north", 1], [None, 2], [None, 4]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(file := io.BytesIO())
    assert values(read_table(file.getvalue()))["site"] == ["north", "north", None]


def test_limits(tmp_path):
    with pytest.raises(ValueError, match="20,001 columns, and the limit is 20,000"):
        read("1," * 20_000 + "1\n")
    with open(tmp_path / "huge.csv", "wb") as sparse:
        sparse.truncate(4 * 2**30 + 1)
    with pytest.raises(ValueError, match="more than 4,096 MiB"):
        read_table(tmp_path / "huge.csv")
    small = ReadOptions(max_bytes=2**20)
    with pytest.raises(ValueError, match="more than 1 MiB"):
        read_table(gzip.compress(b"1\n" * 2**20), small)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**21)
    with pytest.raises(ValueError, match="more than 1 MiB"):
        read_table(packed.getvalue(), small)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "x", 1
    book.save(far := io.BytesIO())
    with pytest.raises(ValueError, match="cells, and the limit is"):
        read_table(far.getvalue())


def test_find_column():
    names = ["Sale Price", "x", "X", "column 4"]
    found = [find_column(name, names) for name in ("sale_price", " SALE PRICE", "X", "4")]
    assert found == ["Sale Price", "Sale Price", "X", "column 4"]
    with pytest.raises(ValueError, match="Did you mean 'Sale Price'"):
        find_column("sale prize", names)


def test_real_tables_match_pandas(shared_data):
    for name in ("ames.csv", "auto-mpg.csv", "bike.csv"):
        path = shared_data / "tables" / name
        expected = pd.read_csv(path, keep_default_na=False, na_values=[""])
        frame = read_table(path).frame
        assert frame.shape == expected.shape
        for (_, ours), (_, theirs) in zip(frame.items(), expected.items(), strict=True):
            if theirs.dtype.kind in "fi":
                np.testing.assert_allclose(ours, theirs, rtol=1e-15)
            else:
                assert (
                    ours.astype(object).fillna("").tolist()
                    == theirs.str.strip().fillna("").tolist()
                )


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_an_unnamed_frame_saved_with_its_index_keeps_its_header(width, separator):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, width)).round(2))
    table = read(frame.to_csv(sep=separator))
    assert len(table.row_indexes) == 1
    assert table.frame.iloc[:, 1:].to_dict("list") == frame.rename(columns=str).to_dict("list")


@pytest.mark.parametrize("form", ["{},{},{}", "{};{};{}", "{:>8}{:>8}{:>12}"])
def test_odd_lines_far_down_a_long_file(form):
    header = form.format("k", "y1", "kind")
    lines = [header, *(form.format(k, k % 7 - 0.5, "steel") for k in range(12_000))]
    lines[9001:9003] = form.format(9000, 1, "cast iron"), form.format(9001, "", "steel")
    for odd in ("", header, "  # paused for 10 minutes at 12:00, by Ann", "-" * 28, "Restarted"):
        lines.insert(7000, odd)
    frame = read("\n".join([*lines, "", "End of run 4"])).frame
    assert frame["k"].tolist() == list(range(12_000))
    assert frame["y1"].isna().sum() == 1 and frame["kind"].iloc[9000] == "cast iron"


def test_a_spare_cell_is_seen_where_pandas_starts_a_block():
    with pytest.raises(ValueError, match="Line 262145 has 3 cells"):
        read("x,y\n" + "1,2\n" * (2**18 - 1) + "1,2,3\n1,2\n")


def test_a_leading_zero_far_down_is_kept():
    table = read("zip,y\n" + "90210,1\n10001,2\n" * 400 + "01234,3\n")
    assert table.frame["zip"].iloc[-1] == "01234"


def test_a_gzip_past_the_limit_is_not_held_in_memory(monkeypatch):
    monkeypatch.setattr("relufit.tables.sources._HELD_BYTES", 2**10)
    packed = gzip.compress(b"x\n" + b"1\n" * 2**19, 1)
    assert len(read_table(packed).frame) == 2**19
    tracemalloc.start()
    with pytest.raises(ValueError, match="more than 100 MiB"):
        read_table(packed * 101, max_bytes=100 * 2**20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 2**20
