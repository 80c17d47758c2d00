"""The forms in which people keep tags."""

import json

import openpyxl
import pytest
from PIL import Image

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.bags.layouts import layout_of
from regionmetric.files.bags.read import read_bags
from regionmetric.files.pictures.listing import list_pictures
from regionmetric.files.tables.sheets import read_sheet
from regionmetric.files.tables.tagged_images import read_coco, read_folder
from regionmetric.settings.load import read_assignment
from regionmetric.settings.photos import PhotoSettings

TAGS = {"a": ("cow",), "b": ("cow", "sky"), "c": ("sky", "tree"), "d": ("tree",), "e": ("cow", "tree")}


def photo(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (4, 4)).save(path)


def tags(rows):
    return {row.id: row.labels for row in rows}


def sheet(folder, lines):
    for name in TAGS:
        photo(folder / f"{name}.png")
    (folder / "sheet.tsv").write_text("\n".join(lines))
    return folder / "sheet.tsv"


@pytest.mark.parametrize(("joint", "name"), [(" ", "spaces"), (", ", "commas"), (";", "semicolons")])
def test_other_separators(tmp_path, joint, name):
    path = sheet(tmp_path, ["image\tlabels", *(f"{key}.png\t{joint.join(own)}" for key, own in TAGS.items())])
    with pytest.warns(InputWarning, match=f"joined by {name}"):
        assert tags(read_sheet(path, "tag")) == TAGS


def test_names_of_two_words_stay_whole(tmp_path):
    path = sheet(tmp_path, ["image\tlabels", "a.png\tred light", "b.png\ttraffic light"])
    with pytest.warns(InputWarning, match="not by spaces"):
        assert tags(read_sheet(path, "tag")) == {"a": ("red light",), "b": ("traffic light",)}


def test_ticked_columns_in_a_workbook_with_remarks_and_a_total(tmp_path):
    sheet(tmp_path, [])
    book, names = openpyxl.Workbook(), ("cow", "sky", "tree")
    book.active.append(["Image", *names, "note"])
    for key, own in TAGS.items():
        book.active.append([f"{key}.png", *(int(name in own) for name in names), "blurred"])
    book.active.append(["Total", 3, 2, 3])
    book.save(path := tmp_path / "sheet.xlsx")
    with pytest.warns(InputWarning) as said:
        assert (layout_of(path), tags(read_sheet(path, "tag"))) == ("sheet", TAGS)
    assert ["'Total'" in str(said[0].message), "'note'" in str(said[1].message)] == [True, True]
    path.write_text("image,labels")
    with pytest.raises(InputError, match=r"sheet\.xlsx: not a readable"):
        read_sheet(path, "tag")


def test_a_bag_table_with_remarks_and_a_total(tmp_path):
    (tmp_path / "bags.csv").write_text("bag,labels,f,note\na,x,1,fine\nb,y,2,\nTotal,,3,\n")
    with pytest.warns(InputWarning, match="'note'|'Total'"):
        found = read_bags(tmp_path / "bags.csv")
    assert (found.columns, found.instances.tolist()) == (["f"], [[1], [2]])


def test_coco_and_voc(tmp_path):
    (tmp_path / "annotations").mkdir()
    for key, own in TAGS.items():
        photo(tmp_path / "val" / f"{key}.jpg")
        objects = "".join(
            f"<object><name>{name}</name><part><name>leg</name></part></object>" for name in own
        )
        (tmp_path / "annotations" / f"{key}.xml").write_text(f"<annotation>{objects}</annotation>")
    assert tags(read_folder(tmp_path, list_pictures(tmp_path, PhotoSettings()))) == TAGS
    coco = {
        "images": [{"id": key, "file_name": f"{key}.jpg"} for key in TAGS],
        "categories": [{"id": len(name) + ord(name[0]), "name": name} for name in ("cow", "sky", "tree")],
        "annotations": [
            {"image_id": k, "category_id": len(x) + ord(x[0])} for k, own in TAGS.items() for x in own
        ],
    }
    (path := tmp_path / "annotations" / "instances_val.json").write_text(json.dumps(coco))
    assert tags(read_coco(path)) == TAGS
    (tmp_path / "val" / "c.jpg").unlink()
    with pytest.raises(InputError, match=r"c\.jpg"):
        read_coco(path)


def test_a_folder_for_each_class_and_split(tmp_path):
    for name in ("train/cow/a", "train/sky/b", "test/cow/c"):
        photo(tmp_path / f"{name}.png")
    rows = read_folder(tmp_path, list_pictures(tmp_path, PhotoSettings()))
    assert [(*row.labels, row.fold) for row in rows] == [("cow", "train"), ("sky", "train"), ("cow", "test")]


@pytest.mark.parametrize("text", ["HER2 #3", "a: b", "[old]", "*", "it's", "{x}", "- 1"])
def test_set_keeps_text_as_typed(text):
    assert read_assignment(f"tag.holdout={text}") == {"tag.holdout": text}
