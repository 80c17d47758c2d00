"""Cell files as other tools really write them."""

import json

import numpy as np
import pytest
import shapely
import tifffile

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks.annotations import valid_ring
from regionmetric.files.marks.cells import read_cells
from tests.models.diagnose.test_describe import square

XY = np.random.default_rng(0).uniform(5, 95, (20, 2)).round(2)


def written(path, rows, separator=","):
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows))
    return path


@pytest.mark.parametrize(("ground", "cells"), [(255, [0, 0, 0]), (1, [2, 3, 4]), (65535, [0, 1, 2])])
def test_a_ground_that_is_not_0(tmp_path, ground, cells):
    ids = np.full((40, 60), ground, np.uint16)
    for number, value in enumerate(cells):
        ids[10:16, 20 * number : 20 * number + 6] = value
    tifffile.imwrite(tmp_path / "a.tif", ids)
    with pytest.warns(InputWarning, match="read as the background"):
        assert sorted(read_cells(tmp_path / "a.tif").xy.tolist()) == [[2.5, 12.5], [22.5, 12.5], [42.5, 12.5]]


def test_an_id_that_is_used_twice_is_two_cells_but_a_cell_in_pieces_is_one(tmp_path):
    ids = np.zeros((40, 60), np.uint8)
    ids[2:10, 2:10] = ids[30:38, 40:48] = 1
    ids[20:28, 10:14] = ids[20:28, 15:19] = 2
    tifffile.imwrite(tmp_path / "a.tif", ids)
    with pytest.warns(InputWarning, match="1 more cells"):
        assert read_cells(tmp_path / "a.tif").xy.tolist() == [[5.5, 5.5], [43.5, 33.5], [14, 23.5]]


@pytest.mark.parametrize("label", ["a.png", "a.png:0001-{}", "a:{}"])
def test_imagejs_results(tmp_path, label):
    rows = [(" ", "Label", "Area", "X", "Y", "XM", "BY", "FeretX", "Slice", "left edge")]
    rows += [
        (n, label.format(n % 9), 80 + n % 7, x, y, x, y - 5, x + 1, 1, 2 * x - 4)
        for n, (x, y) in enumerate(XY)
    ]
    cells = read_cells(written(tmp_path / "a.csv", rows))
    assert cells.labels is None and cells.columns == ("Area",)


def test_imagejs_results_of_several_images(tmp_path):
    rows = [("Label", "X", "Y"), *((f"{'ab'[n % 2]}.png", *xy) for n, xy in enumerate(XY))]
    assert read_cells(written(tmp_path / "a.csv", rows), image_name="b.png").xy.tolist() == XY[1::2].tolist()


def test_qupaths_table_of_version_0_4(tmp_path):
    head = (
        "Name",
        "Class",
        "Centroid X px",
        "Centroid Y px",
        "Z index",
        "Timepoint",
        "Nucleus: Area",
        "Num Detections",
    )
    rows = [
        head,
        ("Tumor", "Tumor", 50, 50, 0, 0, "NaN", 2),
        ("PathAnnotationObject", "", 9, 9, 0, 0, "", ""),
    ]
    rows += [("Tumor", "Tumor", 1, 2, 0, 0, 30, "NaN"), ("PathCellObject", "", 3, 4, 0, 0, "NaN", "")]
    with pytest.warns(InputWarning, match="regions, 2 here"):
        cells = read_cells(written(tmp_path / "a.tsv", rows, "\t"))
    assert cells.xy.tolist() == [[1, 2], [3, 4]] and cells.columns == ("Nucleus: Area",) and cells.gaps
    with pytest.raises(InputError, match="2 planes"):
        read_cells(written(tmp_path / "a.tsv", [head, rows[3], ("", "", 3, 4, 1, 0, 5, "")], "\t"))


def test_regions_are_no_cells_and_are_mentioned(tmp_path):
    (tmp_path / "a.geojson").write_text(
        json.dumps([square(0, 0, 90, "annotation"), square(100, 0, 120, "annotation")])
    )
    with pytest.warns(InputWarning, match="regions, 2 here"):
        assert not len(read_cells(tmp_path / "a.geojson"))


@pytest.mark.parametrize("seed", range(20))
def test_any_outline_becomes_valid(seed):
    ring = valid_ring(np.random.default_rng(seed).uniform(0, 20 if seed % 2 else 0.02, (7, 2)))
    assert shapely.Polygon(ring.astype(np.float32).astype(float).round(2)).is_valid
