import numpy as np
import pytest

import regionmetric as rm

IDS = np.zeros((6, 8), np.uint32)
IDS[1:3, 1:4], IDS[4, 6] = 70_000, 5
VALUES = np.arange(48, dtype=np.uint16).reshape(6, 8)


def test_a_case_worked_by_hand():
    picture = rm.Picture.from_array([VALUES, 2 * VALUES], "CYX", ["DAPI", "GFP"], pixel_size=0.5)
    table = rm.measure(picture, IDS)
    assert table["object"].tolist() == [5, 70_000]
    assert table["area_um2"].tolist() == [0.25, 1.5]
    assert table["mean_DAPI"].tolist() == [38, 14]
    assert table["total_GFP"].tolist() == [76, 168]


def test_masks_floats_stacks_and_films():
    for objects in (IDS > 0, IDS.astype(float)):
        assert sorted(rm.measure(VALUES / 2, objects)["mean_grey"]) == [7, 19]
    stack, ids = np.stack([VALUES] * 2), np.stack([IDS] * 2)
    assert rm.measure(stack, ids)["area"].tolist() == [2, 12]
    film = rm.measure(rm.Picture.from_array(stack, "TYX", time_step=3), ids)
    assert (film["area"].tolist(), film["time_s"].tolist()) == ([1, 6, 1, 6], [0, 0, 3, 3])
    assert {len(column) for column in rm.measure(VALUES, 0 * IDS).values()} == {0}


@pytest.mark.parametrize(
    ("objects", "message"),
    [(IDS.T, r"\(6, 8\).*\(8, 6\)"), (IDS / 3, "whole numbers"), (VALUES - 1.0, "whole")],
)
def test_faults_are_named(objects, message):
    with pytest.raises(rm.InputError, match=message):
        rm.measure(VALUES, objects)
