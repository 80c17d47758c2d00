import json
import time

import numpy as np
import pytest
import shapely

from regionmetric.errors import InputError
from regionmetric.files.marks.annotations import Annotations, region_fault, touched, valid_ring


def write_regions(path, *rings):
    polygons = [{"type": "Polygon", "coordinates": [[*ring, ring[0]]]} for ring in rings]
    path.write_text(json.dumps(polygons))
    return path


def test_a_scribble_is_read_within_seconds(tmp_path):
    ring = np.random.default_rng(0).uniform(0, 500, (2000, 2))
    path = write_regions(tmp_path / "scribble.geojson", ring.tolist())
    started = time.process_time()
    inside = Annotations.read(path).at(np.random.default_rng(1).uniform(100, 400, (1000, 2))) >= 0
    assert inside.mean() == pytest.approx(0.5, abs=0.1)
    assert touched(path, [[200, 200, 50, 50], [600, 0, 50, 50]]) == [True, False]
    assert shapely.Polygon(valid_ring(ring)).is_valid
    assert time.process_time() - started < 5


def test_a_bow_tie_keeps_both_halves_and_lies_under_a_smaller_region(tmp_path):
    bow_tie, small = [[0, 0], [100, 100], [100, 0], [0, 100]], [[0, 45], [10, 45], [10, 55], [0, 55]]
    regions = Annotations.read(write_regions(tmp_path / "a.geojson", small, bow_tie))
    assert regions.at(np.array([[20.0, 50], [80, 50], [50, 10], [5, 50]])).tolist() == [0, 0, -1, 1]


def test_regions_outside_the_image_are_counted(tmp_path):
    path = write_regions(tmp_path / "a.geojson", [[0, 0], [9, 0], [9, 9]], [[50, 0], [60, 0], [60, 9]])
    assert region_fault(path, 100, 100) == region_fault(path, 0, 0) == ""
    assert region_fault(path, 50, 50).startswith("1 of 2 regions lie outside the image of 50 x 50 pixels")


def test_an_infinite_corner_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.geojson: .* finite"):
        Annotations.read(write_regions(tmp_path / "a.geojson", [[0, 0], [9, 0], [np.inf, 9]]))
