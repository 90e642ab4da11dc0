"""One table, saved in many ways. Each must read as the clean one does."""

import gzip
import io
import unicodedata
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from relufit.tables import read_table

NAMES = ["sold", "area", "rooms", "temp", "town", "price"]
ROWS = [
    [datetime(2023, 1, 31), 120.5, 3, -2.25, "Zürich", 1250000],
    [datetime(2023, 2, 3), 88.0, 2, 4.5, "St. Gallen", 640000],
    [datetime(2023, 3, 14), None, 5, 0.75, "Bern", 980],
    [datetime(2023, 4, 1), 1204.25, 4, -11.0, "Bern", 2100500],
    [datetime(2023, 11, 25), 64.5, 1, 19.5, None, 395000],
    [datetime(2024, 2, 29), 97.0, 3, 8.25, "Zürich", 1500],
]
CLEAN = pd.DataFrame(ROWS, columns=NAMES)
UNITS = ["", "m²", "-", "°C", "", "CHF"]
GERMAN = str.maketrans(",.", ".,")


def cells(number=str, date="%Y-%m-%d", gap=""):
    def spell(value):
        if isinstance(value, datetime):
            return value.strftime(date)
        return gap if value is None else value if isinstance(value, str) else number(value)

    return [NAMES] + [[spell(value) for value in row] for row in ROWS]


def text(rows=None, separator=",", end="\n"):
    def quote(cell):
        return f'"{cell}"' if separator.strip(" ") in cell and separator != " " else cell

    return "".join(separator.join(map(quote, row)) + end for row in rows or cells())


def inserted(place, *rows):
    return cells()[:place] + list(rows) + cells()[place:]


def aligned(justify, gap="", between="  "):
    rows = cells(gap=gap)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join(between.join(map(justify, row, widths)).rstrip() + "\n" for row in rows)


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def assert_clean(table):
    frame = table.frame.drop(columns=list(table.row_indexes))
    assert list(frame.columns) == NAMES
    assert [dtype.kind for dtype in frame.dtypes] == list("MfffOf")
    assert frame["sold"].tolist() == CLEAN["sold"].tolist()
    assert frame["town"].astype(object).fillna("").tolist() == CLEAN["town"].fillna("").tolist()
    for name in ("area", "rooms", "temp", "price"):
        np.testing.assert_array_equal(frame[name], CLEAN[name])


SUMS = ["1574.25", "18", "19.75", "", "4387980"]
FORMS = {
    "clean": text(),
    "tabs": text(separator="\t"),
    "semicolons": text(separator=";"),
    "pipes": text(separator="|"),
    "windows line ends": text(end="\r\n"),
    "old mac line ends": text(end="\r"),
    "doubled line ends": text(end="\r\r\n"),
    "no last line end": text().rstrip(),
    "stray spaces": text([[f" {cell}  " for cell in row] for row in cells()]),
    "all quoted": text([[f'"{cell}"' for cell in row] for row in cells()]),
    "separator at line ends": text(end=",\n"),
    "separator after data alone": text(cells()[:1]) + text(cells()[1:], end=",\n"),
    "excel's separator line": "sep=;\n" + text(separator=";"),
    "each line as one cell": "".join(f'"{line}"\n' for line in text().splitlines()),
    "code fence": f"```csv\n{text()}```\n",
    "markdown": "".join(f"| {' | '.join(row)} |\n" for row in inserted(1, ["---:"] * 6)),
    "left-aligned": aligned(str.ljust),
    "right-aligned": aligned(str.rjust, between=" ", gap="NaN"),
    "aligned under a title": "Homes sold in 2023, by town\n\n" + aligned(str.rjust),
    "aligned and ruled": aligned(str.ljust).replace("\n", "\n" + "-" * 50 + "\n", 1),
    "printed by pandas": CLEAN.fillna(np.nan).to_string(),
    "single spaces": text(cells(gap="NA"), " ").replace("St. Gallen", '"St. Gallen"'),
    "gzip": gzip.compress(text().encode()),
    "byte order mark": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "windows-1252": text().encode("cp1252"),
    "accents apart": unicodedata.normalize("NFD", text()),
    "title": "Homes sold\n\n" + text(),
    "padded title": "Homes sold,,,,,\n,,,,,\n" + text(),
    "title with commas": "Homes, flats, and rooms\n" + text(separator=";"),
    "export details": "Author,Ann\nRows,6\nSaved,2024-05-01\n" + text(),
    "many details": "".join(f"Setting {k}: {k}\n" for k in range(150)) + text(),
    "comments": "# from the registry, in May\n" + text(inserted(3, ["# checked"])),
    "header as a comment": "# " + text(),
    "group names": text(inserted(0, ["", "size", "", "place", "", ""])),
    "full group names": text(inserted(0, ["when", "size", "size", "place", "place", "cost"])),
    "units": text(inserted(1, UNITS)),
    "units in brackets": text(inserted(1, ["[date]", "[m2]", "[1]", "[C]", "[-]", "[CHF]"])),
    "units as dashes": text(inserted(1, ["-"] * 6)),
    "title and units": "Homes\n" + text(inserted(1, UNITS), ";"),
    "blank rows": text(inserted(3, [""], [""] * 6, ["  "])) + "\n,,,,,\n\n",
    "header again": text(inserted(4, NAMES)),
    "totals": text(inserted(7, ["Total", *SUMS])),
    "totals under the text": text(inserted(7, ["", *SUMS[:3], "TOTAL:", SUMS[4]])),
    "totals without a label": text(inserted(7, ["", *SUMS])),
    "totals and means": text(inserted(7, [""], ["Sum", *SUMS], ["Mean", "", "3", "", "", "7"])),
    "subtotal": text(inserted(5, ["", "", "9", "", "Bern total", "2101480"])),
    "closing notes": text() + "\nSource: land registry, 2024\nPrices as sold\n",
    "saved row index": CLEAN.to_csv(),
    "row index saved twice": pd.read_csv(io.StringIO(CLEAN.to_csv())).to_csv(),
    "decimal commas": text(cells(lambda x: str(x).translate(GERMAN)), ";"),
    "quoted decimal commas": text(cells(lambda x: str(x).translate(GERMAN))),
    "thousands commas": text(cells("{:,}".format)),
    "thousands points": text(cells(lambda x: f"{x:,}".translate(GERMAN)), ";"),
    "thousands spaces": text(
        cells(lambda x: f"{x:_}".replace("_", "\u202f").replace(".", ",")), ";"
    ),
    "thousands apostrophes": text(cells(lambda x: f"{x:_}".replace("_", "'"))),
    "dollars": text(cells(lambda x: f"{'-' * (x < 0)}${abs(x):,.2f}")),
    "euros": text(cells(lambda x: f"{x:,.2f} €".translate(GERMAN)), ";").encode("cp1252"),
    "percent signs": text(cells("{}%".format)),
    "a unit in each cell": text(cells("{} kg".format)),
    "exponents": text(cells("{:.8E}".format)),
    "fortran exponents": text(cells(lambda x: f"{x:.8E}".replace("E", "D"))),
    "typographic minus": text(cells(lambda x: str(x).replace("-", "\u2212"))),
    "brackets for minus": text(cells(lambda x: f"({-x})" if x < 0 else str(x))),
    "minus last": text(cells(lambda x: f"{-x}-" if x < 0 else str(x))),
    "workbook": workbook([NAMES, *ROWS]),
    "workbook of text": workbook(cells(lambda x: f"{x:,}".translate(GERMAN), "%d.%m.%Y")),
    "workbook with all trimmings": workbook(
        [["Read me"], ["Version", 2]],
        [[None, *row] for row in [["Homes"], [], NAMES, UNITS, *ROWS, [], ["Total", 1574.25]]],
    ),
}
FORMS |= {
    f"gaps as {gap}": text(cells(gap=gap))
    for gap in (
        "NA",
        "n/a",
        "NaN",
        "NULL",
        "None",
        "-",
        "?",
        ".",
        ":",
        "***",
        "#N/A",
        "#DIV/0!",
        "\\N",
        "—",
    )
}
FORMS |= {
    f"dates as {date}": text(cells(date=date))
    for date in (
        *("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%Y/%m/%d"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%d%b%Y"),
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT02:00:00+02:00", "%m/%d/%Y %I:%M %p"),
    )
}


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_table(form):
    data = FORMS[form]
    assert_clean(read_table(data if isinstance(data, bytes) else data.encode()))


def test_parquet(extra, tmp_path):
    duckdb = extra("duckdb")
    path = tmp_path / "homes[1].parquet"
    duckdb.from_df(CLEAN).write_parquet(str(path))
    assert_clean(read_table(path))
    with pytest.raises(ValueError, match="cannot be opened as Parquet"):
        read_table(path.read_bytes()[:-20])


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    table = read_table("-")
    assert_clean(table)
    assert table.source == "standard input"


def test_content_and_not_the_suffix_decides(tmp_path):
    (tmp_path / "homes.csv").write_bytes(FORMS["workbook"])
    assert_clean(read_table(tmp_path / "homes.csv"))


def test_account_says_all_that_was_skipped():
    rows = [["Homes"], NAMES, UNITS, *cells()[1:4], [""], *cells()[4:], ["Total", *SUMS]]
    table = read_table(text(rows).encode())
    assert table.account == (
        "Read the table: 6 rows, 6 columns (4 numeric, 1 date, 1 text), 2 gaps; skipped 1 line "
        "above the table; skipped a row of units; skipped 1 blank row; "
        "skipped 1 totals row (line 11)."
    )
    assert table.frame.index.tolist() == [4, 5, 6, 8, 9, 10]
