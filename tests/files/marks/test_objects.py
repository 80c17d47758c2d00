import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks.objects import read_objects
from regionmetric.picture.picture import Picture

IDS = np.array([[1, 1, 2, 0, 0], [0, 0, 0, 0, 3]])


def box(x0, y0, x1, y1, kind="annotation", **more):
    geometry = {"type": "Polygon", "coordinates": [[[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]]}
    return {"geometry": geometry | more, "properties": {"objectType": kind}}


def written(folder, *features):
    (folder / "a.geojson").write_text(json.dumps(features))
    return folder / "a.geojson"


@pytest.mark.parametrize(
    ("name", "kind", "step"), [("a.png", "u1", 80), ("a.png", "u2", 999), ("a.tif", "u4", 10**9)]
)
def test_label_images(tmp_path, name, kind, step):
    values = (IDS * step).astype(kind)
    Image.fromarray(values).save(tmp_path / name) if name == "a.png" else tifffile.imwrite(
        tmp_path / name, values
    )
    objects = read_objects(tmp_path / name, IDS.shape)
    assert objects.dtype == np.int32 and np.array_equal(objects, IDS)
    with pytest.raises(InputError, match=rf"{name}: its size is 5 x 2"):
        read_objects(tmp_path / name, (5, 5))


def test_a_binary_stack_is_its_connected_parts_in_each_time_point(tmp_path):
    mask = np.broadcast_to(np.uint8(255) * (IDS > 0), (2, 2, *IDS.shape))
    tifffile.imwrite(tmp_path / "a.tif", mask, imagej=True, metadata={"axes": "TZYX"})
    objects = read_objects(tmp_path / "a.tif", Picture.of(mask[..., None]))
    assert objects.tolist() == [[[1, 1, 1, 0, 0], [0, 0, 0, 0, 2]]] * 4


def test_outlines_cover_the_pixels_whose_centres_they_hold(tmp_path):
    cells = box(-3, -3, 2.9, 1.2, "cell"), box(1.6, 0, 3, 1, "detection"), box(4, 1, 9, 2, "cell")
    assert np.array_equal(read_objects(written(tmp_path, box(0, 0, 5, 2), *cells), IDS.shape), IDS)


def test_a_region_around_annotations_is_no_object(tmp_path):
    path = written(tmp_path, box(0, 0, 5, 2), box(0, 0, 2, 1), box(2, 0, 3, 1), box(4, 1, 5, 2))
    with pytest.warns(InputWarning, match="enclose several others"):
        assert np.array_equal(read_objects(path, IDS.shape), IDS)


def test_overlapping_outlines_continue_through_planes(tmp_path):
    path = written(tmp_path, *(box(x, 0, x + 3, 1, plane={"z": z}) for z, x in enumerate([0, 1, 2, 4])))
    assert read_objects(path, Picture.of(np.zeros((4, 1, 8, 1)))).max(axis=(1, 2)).tolist() == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        (box(50, 0, 60, 1), "outside the image of 5 x 2"),
        (box(0, 0, 1, 1, plane={"z": 3}), "plane z = 3"),
        (box(0, 0, 1, float("nan")), "finite numbers"),
        ({"type": "Point", "coordinates": [1, 1]}, "feature 1 .* Point"),
    ],
)
def test_faults_are_named(tmp_path, feature, cause):
    with pytest.raises(InputError, match=rf"a\.geojson: .*{cause}"):
        read_objects(written(tmp_path, feature), IDS.shape)
