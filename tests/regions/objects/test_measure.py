import json

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table

from regionmetric.files.marks.objects import read_objects
from regionmetric.picture.picture import Picture
from regionmetric.regions.objects import measure
from regionmetric.regions.objects.export import objects_geojson
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.regions.objects.parts import connected_parts
from tests.blobs import balls

FLAT = {
    "area": "num_pixels",
    "x": "centroid-1",
    "y": "centroid-0",
    "x0": "bbox-1",
    "y0": "bbox-0",
    "x1": "bbox-3",
    "y1": "bbox-2",
    "perimeter": "perimeter",
    "major_axis": "axis_major_length",
    "minor_axis": "axis_minor_length",
    "eccentricity": "eccentricity",
}


def ragged(shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 0.8)
    return np.digitize(noise, np.quantile(noise, [0.5, 0.8])).astype(np.uint8)


@pytest.mark.parametrize("block", [1, 200, 1 << 20])
def test_agrees_with_scikit_image(block, monkeypatch):
    monkeypatch.setattr(measure, "_BLOCK", block)
    mask = ragged((40, 50))
    table = measure_objects(mask)
    wanted = ["intensity_max", *{name.partition("-")[0] for name in FLAT.values()}]
    expected = regionprops_table(connected_parts(mask), mask, wanted)
    assert list(table) == ["object", "class", *FLAT] and (np.diff(table["area"]) <= 0).all()
    for ours, theirs in (FLAT | {"class": "intensity_max"}).items():
        np.testing.assert_allclose(table[ours], expected[theirs], atol=5.1e-4, err_msg=ours)


def test_micrometres_and_intensities():
    objects = np.zeros((8, 9), np.int32)
    objects[1:4, 2:7], objects[6, 0] = 100_000, 3
    pixels = np.dstack([np.full(objects.shape, 60_000), np.indices(objects.shape)[1]]).astype(np.uint16)
    table = measure_objects(objects > 0, objects, Picture.of(pixels, ["dapi", "gfp"], pixel_size=(2, 0.5)))
    row = {name: values[1] for name, values in table.items()}
    assert (row["object"], row["area"], row["area_um2"], row["x_um"], row["y_um"]) == (100_000, 15, 15, 2, 4)
    assert (row["perimeter"], row["perimeter_um"]) == (24, 2 * 2 * 2 + 2 * 4 * 0.5)
    assert row["major_axis_um"] == pytest.approx(4 * 2 * np.std([0, 1, 2]))
    assert (row["total_dapi"], row["mean_dapi"], row["mean_gfp"]) == (900_000, 60_000, 4)


def test_a_ball_in_a_stack():
    objects = balls((15, 50, 50), [(7, 25, 24)], 20, aspect=3)
    pixels = np.stack([objects, 5 * objects])[..., None]
    table = measure_objects(objects, None, Picture.of(pixels, pixel_size=(0.5, 0.5), z_step=1.5), time=1)
    assert [table[name][0] for name in ("time", "z", "x", "z0", "z1", "mean_grey")] == [1, 7, 24, 1, 14, 5]
    assert table["volume_um3"] == pytest.approx(4 / 3 * np.pi * 1000, rel=0.02)
    assert [*table["major_axis_um"], *table["minor_axis_um"]] == pytest.approx([20, 20], rel=0.03)
    assert "volume_um3" not in measure_objects(objects, None, Picture.of(pixels, pixel_size=(0.5, 0.5)))


def test_no_objects():
    mask = np.zeros((4, 4), np.uint8)
    table = measure_objects(mask, None, Picture.of(mask, pixel_size=(1, 1)))
    assert "mean_grey" in table and all(len(values) == 0 for values in table.values())
    assert json.loads(objects_geojson([(mask, table)]))["features"] == []


@pytest.mark.parametrize("shape", [(1, 1, 40, 50), (2, 3, 20, 20)])
def test_geojson_gives_the_same_objects_back(shape, tmp_path):
    masks = ragged(shape)
    picture, objects = Picture.of(masks[..., None]), np.stack([connected_parts(mask) for mask in masks])
    tables = [measure_objects(masks[t], objects[t], picture, t) for t in range(len(masks))]
    path = tmp_path / "objects.geojson"
    path.write_bytes(objects_geojson(zip(objects, tables, strict=True), {1: "cell"}, {1: (1, 2, 3)}))
    read = read_objects(path, picture).reshape(shape)
    for found, written in zip(read, objects, strict=True):
        assert len(set(zip(found.flat, written.flat, strict=True))) == found.max() + 1 == written.max() + 1
    features = json.loads(path.read_text())["features"]
    assert {"name": "cell", "color": [1, 2, 3]} in [one["properties"]["classification"] for one in features]
    assert ("plane" in features[0]["geometry"]) == (picture.planes > 1)
    assert features[0]["properties"]["measurements"]["area"] == tables[0]["area"][0]
