"""Objects and images from which a plain reading would give wrong numbers."""

import json

import numpy as np
import pytest

import regionmetric as rm
from regionmetric.models.measure.classes.clicks import clicked_objects

IMAGE = np.full((60, 60), 100, np.uint8)
SQUARES = np.kron(np.arange(1, 37).reshape(6, 6), np.pad(np.ones((4, 4), int), 3))


@pytest.mark.parametrize("value", [True, 1, 255])
def test_each_part_of_a_mask_is_an_object(value):
    assert len(rm.measure(IMAGE, (SQUARES > 0) * value)["area"]) == 36


def test_a_lone_object_keeps_its_id():
    assert rm.measure(IMAGE, SQUARES * (SQUARES == 7))["object"].tolist() == [7]


def test_a_mask_of_classes_is_refused():
    with pytest.raises(rm.InputError, match="mask of classes"):
        rm.measure(IMAGE, (SQUARES > 0) * (1 + SQUARES % 2))


def test_a_region_without_cells_is_no_cell(tmp_path):
    geometry = {"type": "Polygon", "coordinates": [[[2, 2], [50, 2], [50, 50], [2, 50], [2, 2]]]}
    region = {"type": "Feature", "geometry": geometry, "properties": {"objectType": "annotation"}}
    (tmp_path / "a.geojson").write_text(json.dumps([region]))
    with pytest.raises(rm.InputError, match=r"a\.geojson: it has no cells"):
        rm.measure(IMAGE, tmp_path / "a.geojson")


def test_white_is_not_guessed_for_stains():
    with pytest.raises(rm.InputError, match=r"photos\.white"):
        rm.Measurer(stains="h-dab").measure(np.full((60, 60, 3), 3000, np.uint16), SQUARES)


def test_a_click_on_an_object_that_was_left_out_labels_no_other():
    ids = np.zeros((60, 60), int)
    ids[10:30, 10:30], ids[20, 36] = 1, 2
    measured = rm.Measurer(min_area=20).measure(IMAGE, ids)
    assert clicked_objects(measured, np.array([[36, 20, 0, 0], [30, 20, 0, 0]])).tolist() == [-1, 0]
