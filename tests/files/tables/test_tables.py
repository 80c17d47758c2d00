import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.errors import InputError
from regionmetric.files.tables import delimited as tables
from regionmetric.files.tables.delimited import read_table, tsv_bytes


def table(tmp_path, text, *required, **options):
    (path := tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, *required, **options)


@pytest.mark.parametrize(
    "text",
    [
        "name,x\n007,1.5\nNA,-2000\n",
        "name\tx\n007\t1.5\nNA\t-2e3",
        "name;x\r\n007;1,5\r\nNA;-2.000,0\r\n",
        "\ufeffname,x\r007,1.5\rNA,\u22122000\r",
        "sep=;\nname;x\n007;1,5\nNA;-2 000\n",
        'name,x\n007,"1,5"\nNA,-2000\n',
        '"name" , "x"\n"007" , "1.5"\n"NA" , "-2,000.00" \n',
        "Counts, by name; draft\n\n,\n Name , X ,,\n\n 007 ,\u00a01.5,,\n,,,\nNA,-2000\n\n",
        ",name,x\n0,007,1.5\n1,NA,-2000\n",
        "name,x\n007,1.5\nname,x\nNA,-2000\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    read = table(tmp_path, text, "name", "x")
    assert read.text("name") == ["007", "NA"]
    assert read.numbers(["x"]).tolist() == [[1.5], [-2000]]


def test_rows_are_numbered_as_in_a_spreadsheet(tmp_path):
    read = table(tmp_path, 'Title\n\na,b\n"two\nlines",1\n\nz,oops\ny,NaN\nx,\nw,1_0\n', "a")
    assert read.row_numbers == [4, 6, 7, 8, 9]
    with pytest.raises(InputError, match=r"t\.csv.*row 6, column 'b': 'oops'; row 7.*row 8.*row 9"):
        read.numbers(["b"])


def test_without_a_header(tmp_path):
    read = table(tmp_path, "1,2\n3,4\n", header=False)
    assert (read.columns, read.numbers(read.columns).tolist()) == (("1", "2"), [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("name,y\na,1\n", "needs a column 'x'. Row 1 has 'name', 'y'"),
        ("x,X\n1,2\n", "twice"),
        ("name,x\na,1,5\n", "row 2 has more cells"),
        ('name,x\n"a,1\nb,2\n', "quote"),
        ("name\tx\na\t1,234\n", "row 2, column 'x'.*decimals or thousands"),
        ("name;x\na;1,5\nb;2,5\nc;1.5\n", "decimal comma: row 4"),
        ("name,x\né,1\n".encode("cp1252"), "UTF-8"),
        ("name,x\na,1\n".encode("utf-16"), "UTF-8"),
        ("name,x\na,1\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        table(tmp_path, text, "x").numbers(["x"])


def test_a_table_over_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "t.csv").open("wb") as file:
        file.truncate(tables.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is"):
        read_table(path)


def test_written_text_is_never_a_formula_and_stays_distinct():
    texts = ["007", "7", "NA", "-1", "-", "=1+1", "'=1+1", "+a", "-2+3", "@SUM(A1)", " =1", 'a\t"b"']
    rows = list(
        csv.reader(io.StringIO(tsv_bytes(["=h"], [[text] for text in texts]).decode()), delimiter="\t")
    )
    assert [row[0] for row in rows] == [
        *["'=h", "007", "7", "NA", "-1", "-"],
        *["'=1+1", "''=1+1", "'+a", "'-2+3", "'@SUM(A1)", "' =1", 'a\t"b"'],
    ]


def test_written_numbers():
    row = [np.float32(0.1), -1e-7, np.int64(3), None, np.nan, -np.inf]
    assert tsv_bytes("abcdef", [row]) == b"a\tb\tc\td\te\tf\n0.1\t-1e-07\t3\t\t\t\n"


@given(st.lists(st.text("'\"=+-@,;\t\n 07aé", max_size=6).map(str.strip), max_size=6))
def test_written_text_comes_back(tmp_path, texts):
    (path := tmp_path / "t.tsv").write_bytes(tsv_bytes(["id", "n"], [[text, 1] for text in texts]))
    assert read_table(path, "id", "n").text("id") == texts


def test_a_cell_that_is_merged_over_rows_holds_for_each(tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "group"], ["a", "P1"], ["b"], ["c"], ["d"], ["e", "P2"], ["f"]):
        book.active.append(row)
    book.active.merge_cells("B2:B4")
    book.active.merge_cells("B6:B9")
    book.save(tmp_path / "sheet.xlsx")
    assert read_table(tmp_path / "sheet.xlsx").text("group") == ["P1", "P1", "P1", "", "P2", "P2"]
