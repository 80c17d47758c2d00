"""Files with several images give an item for each."""

import numpy as np
import pytest
import tifffile

from regionmetric.errors import InputError
from regionmetric.files import digests
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.marks.owners import Owner, find_marks, place, write_owners
from regionmetric.files.pictures.listing import list_pictures, pair
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.raster import is_attachment
from regionmetric.files.tables.sheets import read_sheet
from regionmetric.paint.folder import SeedFolder
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.load import check
from regionmetric.settings.photos import PhotoSettings
from tests.workflow_runs import in_process, table

SETTINGS = check({}, "test")


def write_plate(path, names):
    """Image n is 20 + n pixels high, and has the value n + 1."""
    path.parent.mkdir(exist_ok=True)
    with tifffile.TiffWriter(path, ome=True) as file:
        for number, name in enumerate(names):
            file.write(np.full((20 + number, 30), number + 1, "u1"), metadata={"Name": name})
    return path


def values(pictures, settings=None):
    return {name: open_picture(files, settings).read().max() for name, files in pictures.items()}


def test_ids_are_distinct_and_fit_for_files(tmp_path):
    path = write_plate(tmp_path / "p.ome.tif", ["B2", "../a: b", "tile", "Tile", "?"])
    expected = {"p_B2": 1, "p_a_b": 2, "p_tile_s2": 3, "p_Tile_s3": 4, "p_s4": 5}
    assert values(list_pictures(tmp_path, PhotoSettings())) == expected
    picked = PhotoSettings(series=1)
    assert values(list_pictures(tmp_path, picked), picked) == {"p.ome": 2}
    assert [open_picture(f"{path}#{name}").read().max() for name in ("b2", "a: b", "3")] == [1, 2, 4]
    with pytest.raises(InputError, match="no image 'C3'; it has B2"):
        open_picture(f"{path}#C3")
    tifffile.imwrite(tmp_path / "p_B2.tif", np.full((9, 9), 7, "u1"))
    listed = values(list_pictures(tmp_path, PhotoSettings()))
    assert (listed["p_B2"], listed["p.ome.tif_B2"], len(listed)) == (7, 1, 6)


def test_a_picked_image_does_not_get_the_strokes_of_another(tmp_path):
    path = write_plate(tmp_path / "in/p.ome.tif", ["A", "B"])
    (seeds := tmp_path / "seeds").mkdir()
    (seeds / "p_B_mask.png").touch()
    assert pair(list_pictures(path, PhotoSettings(series=0)), seeds) == {}
    assert pair(list_pictures(path, PhotoSettings(series=1)), seeds) == {"p.ome": seeds / "p_B_mask.png"}


def test_painted_strokes_stay_with_the_image_that_was_picked(tmp_path):
    path = write_plate(tmp_path / "in/p.ome.tif", ["A", "B"])
    (seeds := tmp_path / "seeds").mkdir()
    (strokes := seeds / "p.ome.png").touch()
    first, second = (list_pictures(path, PhotoSettings(series=number)) for number in (0, 1))
    write_owners(seeds, {"p.ome": Owner(place(first["p.ome"], seeds))})
    assert find_marks(first, seeds)["p.ome"].path == strokes
    assert find_marks(second, seeds)["p.ome"].path is None


def test_a_scene_whose_name_ends_in_label_is_no_attachment():
    assert not any(map(is_attachment, ["EdU label", "liver overview", "double-label"]))
    assert all(map(is_attachment, ["label image", "Macro", "x.svs - macro image", "x.vsi label"]))


def test_a_table_of_cells_gives_a_scene_only_its_own_rows(tmp_path):
    path = write_plate(tmp_path / "p.ome.tif", ["A", "B", "C"])
    cells = tmp_path / "cells.csv"
    cells.write_text("Image,x,y\np.ome.tif - B,3,4\nq.ome.tif - A,5,6\n")
    with pytest.raises(InputError, match="several images"):
        read_cells(cells, None, path.name, open_picture(f"{path}#A"))
    cells.write_text("Image,x,y\np.ome.tif - B,3,4\np.ome.tif - C,5,6\n")
    assert read_cells(cells, None, path.name, open_picture(f"{path}#C")).xy.tolist() == [[5, 6]]


def test_a_sheet_names_one_image_or_all(tmp_path):
    for name in "pq":
        write_plate(tmp_path / f"{name}.ome.tif", ["A", "B"])
    pictures = Pictures(Graph(), SETTINGS)

    def rows(text):
        (sheet := tmp_path / "sheet.csv").write_text(f"image,label\n{text}")
        return pictures.by_scene(sheet, read_sheet(sheet, "diagnose"))

    items = rows("p.ome.tif,x\nq.ome.tif#1,y\nq.ome.tif#a,x\n")
    assert [(row.id, *row.labels, row.group) for row in items] == [
        ("p_A", "x", "p.ome"),
        ("p_B", "x", "p.ome"),
        ("q_A", "x", None),
        ("q_B", "y", None),
    ]
    files = [pictures.files(row.image, row.scene) for row in items]
    assert [pictures.outline(scene).shape[0] for scene in files] == [20, 21, 20, 21]
    assert pictures.fingerprint(files[0]) == pictures.fingerprint(files[2]) != pictures.fingerprint(files[1])
    assert (
        len({digests.fingerprint_of_files(scene, digests.file_digest, SETTINGS) for scene in files[:2]}) == 2
    )
    with pytest.raises(InputError, match=r"(?s)row 2: .*no image 'C'.*q_A"):
        rows("p.ome.tif#C,x\nq.ome.tif,y\nq.ome.tif#A,x\n")


def test_each_image_is_measured_with_its_own_objects(tmp_path):
    write_plate(tmp_path / "in/p.ome.tif", ["A", "B"])
    (tmp_path / "objects").mkdir()
    for number, name in enumerate("AB"):
        ids = np.zeros((20 + number, 30), "u2")
        ids[5:10, 5 : 10 + number] = 1
        tifffile.imwrite(tmp_path / f"objects/p_{name}_masks.tif", ids)
    folders = {"input": tmp_path / "in", "objects": tmp_path / "objects", "out": tmp_path / "out"}
    assert not in_process({"job": "measure"} | folders).errors
    rows = table(tmp_path / "out/objects.tsv")
    assert [(float(row["area"]), float(row["mean_grey"])) for row in rows] == [(25, 1), (30, 2)]


def test_painted_strokes_stay_with_their_image(tmp_path):
    write_plate(tmp_path / "in/p.ome.tif", ["A", "B"])
    folder = SeedFolder(tmp_path / "in", tmp_path / "seeds", SETTINGS)
    folder.save("p_B", folder.picture("p_B"), np.ones((21, 30), "u1"), None, None)
    marks = find_marks(folder.photos, tmp_path / "seeds")
    assert {name: filed.path for name, filed in marks.items()} == {
        "p_A": None,
        "p_B": tmp_path / "seeds/p_B.png",
    }


def test_a_well_has_only_its_own_files_and_fails_alone(tmp_path):
    zarr = pytest.importorskip("zarr")
    root = zarr.open_group(tmp_path / "p.zarr", mode="w")
    for number, well in enumerate(["A/2/0", "A/10/0", "B/1/0"], 1):
        group = root.create_group(well)
        group.attrs["ome"] = {"multiscales": [{"axes": ["y", "x"], "datasets": [{"path": "0"}]}]}
        if number != 2:
            group.create_array("0", data=np.full((8, 8), number, "u1"))
    wells = list_pictures(tmp_path, PhotoSettings())
    with pytest.raises(InputError, match=r"p\.zarr"):
        open_picture(wells.pop("p_A_10_0"))
    assert values(wells) == {"p_A_2_0": 1, "p_B_1_0": 3}
    assert set(wells["p_A_2_0"]) & set(wells["p_B_1_0"]) == {tmp_path / "p.zarr/zarr.json"}
    assert open_picture(tmp_path / "p.zarr", series=2).read().max() == 3


def test_imagexpress_files_are_joined_without_their_thumbnails(tmp_path):
    for site, wave in [(1, 1), (1, 2), (2, 1)]:
        guid = f"{site}{wave}1A22C0-1B2E-4C5D-8E9F-0A1B2C3D4E5F"
        tifffile.imwrite(tmp_path / f"x_A01_s{site}_w{wave}{guid}.tif", np.full((9, 9), wave, "u1"))
        tifffile.imwrite(tmp_path / f"x_A01_s{site}_w{wave}_thumb{guid}.tif", np.zeros((3, 3), "u1"))
    assert len(list_pictures(tmp_path, PhotoSettings())) == 3
    settings = PhotoSettings(channel_files=("w1", "w2"))
    pictures = list_pictures(tmp_path, settings)
    assert list(pictures) == ["x_A01_s1", "x_A01_s2"]
    assert open_picture(pictures["x_A01_s1"][1], settings).read()[0, 0].tolist() == [1, 2]
    with pytest.raises(InputError, match=r"x_A01_s2_w2\.tif: .*missing"):
        open_picture(pictures["x_A01_s2"], settings)


def test_a_scene_called_overview_is_an_item_unless_the_file_is_a_slide(tmp_path):
    write_plate(tmp_path / "p.ome.tif", ["Overview", "Detail"])
    assert values(list_pictures(tmp_path, PhotoSettings())) == {"p_Overview": 1, "p_Detail": 2}


def test_channel_files_with_their_scenes_in_another_order_are_refused(tmp_path):
    write_plate(tmp_path / "x_d0.ome.tif", ["A", "B"])
    write_plate(tmp_path / "x_d1.ome.tif", ["B", "A"])
    settings = PhotoSettings(channel_files=["d0", "d1"])
    with pytest.raises(InputError, match="in another order"):
        values(list_pictures(tmp_path, settings), settings)
