import pytest

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.tables.sheets import read_sheet

CLEAN = """image,label,group,fold
im/007.png,benign,p1,0
im/7.png,benign,p1,0
im/NA.png,malignant,p2,1
im/é.png,,,
"""
WANTED = [
    ("007", "007.png", ("benign",), "p1", "0"),
    ("7", "7.png", ("benign",), "p1", "0"),
    ("NA", "NA.png", ("malignant",), "p2", "1"),
    ("é", "é.png", (), None, None),
]


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "im").mkdir()
    for name in ("007.png", "7.png", "NA.png", "é.png", "c.csv"):
        (tmp_path / "im" / name).touch()

    def read(text, job="diagnose", **options):
        (tmp_path / "sheet.csv").write_bytes(text.encode())
        return read_sheet(tmp_path / "sheet.csv", job, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace("é", "e\u0301"),
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "Biopsies,,,\n,,,\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("benign,p1,0", " Benign ,P1,0.0", 1).replace("image,label", "Image, LABEL "),
        CLEAN.replace("im/7.png", ".\\IM\\7.PNG"),
        "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
    ],
)
def test_sheets_as_people_save_them(sheet, text):
    rows = sheet(text)
    assert [(row.id, row.image.name, row.labels, row.group, row.fold) for row in rows] == WANTED
    assert all(row.image.is_file() for row in rows)


def test_all_faults_come_together_with_their_rows(sheet):
    with pytest.raises(InputError) as caught:
        sheet(CLEAN + "im/gone.png,benign,p3,1\nim/7.png,benign,p2,0\n,benign,p4,1\n")
    for fault in (
        "sheet.csv has 4 faults",
        "row 6: the image file 'im/gone.png' is missing",
        "rows 3, 7: the id '7' is repeated",
        "'p2' is in fold 1 (row 4) and fold 0 (row 7)",
        "row 8: no image",
    ):
        assert fault in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "image,label,group\nim/7.png,a,p\nim/NA.png,b,p\nim/007.png,b,q\n",
            r"groups \(2\) than folds \(3\)",
        ),
        ("image,label,fold\nim/7.png,a,0\nim/NA.png,b,1\nim/007.png,b,\n", "row 4: a label but no fold"),
        ("image,label,fold\nim/7.png,a,0\nim/NA.png,b,0\n", "at least 2 folds"),
        ("image,label\nim/7.png,\n", "no row has a label"),
        ("image,label,fold\nim/7.png,a,0\nim/NA.png,b,all\n", "row 3: .*pooled folds 'all'"),
        ("image,label\n", "no rows"),
        ("image,diagnosis\nim/7.png,a\n", "needs a column 'label'"),
    ],
)
def test_sheets_that_cannot_be_cross_validated(sheet, text, message):
    with pytest.raises(InputError, match=message):
        sheet(text, folds=3)


def test_tags_cells_and_sheets_for_predicting(sheet):
    rows = sheet("image,labels\nim/7.png,sky| Sea |sky|\nim/NA.png,sea|<script>|=1+1\n", "tag")
    assert [row.labels for row in rows] == [("sea", "sky"), ("<script>", "=1+1", "sea")]
    (row,) = sheet("cells\nim/c.csv\n", need_labels=False)
    assert (row.id, row.image, row.cells.name, row.labels) == ("c", None, "c.csv", ())


def test_doubtful_sheets_warn(sheet):
    with pytest.warns(InputWarning, match="'N/A' is read as no label"):
        rows = sheet("image,label\nim/7.png,N/A\nim/NA.png,a\n")
    assert [row.labels for row in rows] == [(), ("a",)]


def with_columns(header, *cells):
    names = ("007", "7", "NA", "é")
    return f"image,label,{header}\n" + "".join(
        f"im/{n}.png,a,{c}\n" for n, c in zip(names, cells, strict=True)
    )


@pytest.mark.parametrize("job", ["diagnose", "tag"])
@pytest.mark.parametrize(
    "column", ["patient", "Patient ID", "case_no", "SubjectID", "id_donor", "bcr_patient_barcode", "slide"]
)
def test_a_column_of_patients_is_the_group(sheet, column, job):
    with pytest.warns(InputWarning, match=f"'{column}' is used as the group"):
        rows = sheet(with_columns(column, "p1", "P1", "", "NA"), job)
    assert [row.group for row in rows] == ["p1", "p1", None, None]


@pytest.mark.filterwarnings("ignore:.*used as the group")
@pytest.mark.parametrize(
    ("header", "cells", "groups"),
    [
        ("patient,group", ["p,a", "p,b", ",b", "q,"], ["a", "a", "a", "patient q"]),
        ("patient,case", ["1,2", "2,1", "2,3", "3,3"], ["1", "2", "2", "2"]),
        ("slide,patient", ["1,p", "2,p", "1,q", "2,q"], ["p", "p", "q", "q"]),
        ("group,patient", [",p", ",p", ",q", ","], ["p", "p", "q", None]),
        ("case,patient_age", ["case,50", "control,50", "case,61", "case,61"], [None] * 4),
    ],
)
def test_several_columns_of_groups(sheet, header, cells, groups):
    assert [row.group for row in sheet(with_columns(header, *cells))] == groups


@pytest.mark.filterwarnings("ignore:.*used as the group")
def test_given_folds_may_not_split_a_patient(sheet):
    with pytest.raises(InputError, match=r"taken from 'patient':\s+the group 'p' is in fold 0 .* and fold 1"):
        sheet(with_columns("patient,fold", "p,0", "p,1", "q,0", "r,1"))


def test_a_ticked_column_is_a_tag_whatever_its_name(sheet):
    rows = sheet("image,mouse,cat\nim/7.png,1,0\nim/NA.png,0,1\n", "tag")
    assert [(row.labels, row.group) for row in rows] == [(("mouse",), None), (("cat",), None)]
