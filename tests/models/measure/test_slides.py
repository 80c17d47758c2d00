"""A slide in windows gives the rows of the whole picture."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import regionmetric as rm
from regionmetric.models.measure import slides
from regionmetric.models.measure.records import Measurements
from regionmetric.picture.picture import Picture
from regionmetric.regions.objects.export import objects_geojson
from regionmetric.regions.objects.measure import measure_objects
from tests.blobs import glowing, scattered
from tests.models.measure.test_measurer import feature, square, write_features


@pytest.fixture
def scene(monkeypatch):
    monkeypatch.setattr(slides, "SIDE", 64)
    monkeypatch.setattr(slides, "_MARGINS", (4, 16, 128))
    objects = scattered((150, 190), 50, 5, seed=2)
    objects[70:73, 10:150] = 99
    picture = Picture.of(glowing(objects, 0), pixel_size=(0.5, 0.5))
    return picture, replace(picture, is_slide=True), objects


def assert_same_rows(table, expected, but=()):
    assert list(table) == list(expected) and len(expected["x"]) > 5
    order, expected_order = (np.lexsort((rows["x"], rows["y"])) for rows in (table, expected))
    for name in table.keys() - set(but):
        np.testing.assert_array_equal(table[name][order], expected[name][expected_order], name)


@pytest.mark.parametrize("kind", ["labels.tif", "outlines.geojson", "centres.csv", "mask.tif"])
def test_objects_from_a_file(kind, scene, tmp_path):
    picture, slide, objects = scene
    path = tmp_path / kind
    table = measure_objects(objects > 0, objects)
    if kind == "outlines.geojson":
        path.write_bytes(objects_geojson([(objects, table)]))
    elif kind == "centres.csv":
        np.savetxt(path, np.column_stack([table["x"], table["y"]]), delimiter=",", header="x,y", comments="")
    else:
        tifffile.imwrite(path, objects if kind == "labels.tif" else np.uint8(objects > 0), tile=(32, 32))
    foci = ndimage.label(np.random.default_rng(0).random(objects.shape) < 0.02)[0]
    regions = write_features(tmp_path / "regions.geojson", [feature(square(0, 0, 120), "annotation")])
    model = rm.Measurer(ring=3, min_area=76)
    whole, windowed = (model.measure(image, path, foci, regions=regions) for image in (picture, slide))
    numbers = ("object", "parent") if kind == "mask.tif" else ()
    assert_same_rows(windowed.objects, whole.objects, numbers)
    assert_same_rows(windowed.children, whole.children, numbers)
    assert windowed.left_out == whole.left_out and whole.objects["x"].max() < 120
    counts = np.bincount(windowed.children["parent"], minlength=100)
    assert np.array_equal(counts[windowed.objects["object"]], windowed.objects["children"])


def test_objects_from_a_model(scene):
    picture, slide, objects = scene
    strokes = np.where(objects > 0, 1, 2 * ~ndimage.binary_dilation(objects, iterations=2)).astype(np.uint8)
    model = rm.Measurer(objects=rm.PixelModel().fit(picture, strokes), ring=2)
    whole, windowed = (model.measure(image, describe=True) for image in (picture, slide))
    assert sorted(windowed.objects["object"]) == list(range(1, len(whole) + 1))
    assert np.sort(windowed.objects["x"]) == pytest.approx(np.sort(whole.objects["x"]), abs=0.5)
    np.testing.assert_allclose(windowed.description.centres[:, 0], windowed.objects["x"])


@pytest.mark.parametrize("centres", [(63.9, 64.1), (64.1, 63.9), (63.8, 63.9), (64.1, 64.2)])
def test_windows_that_disagree_on_a_centre_count_the_object_once(centres, scene):
    rows = {"object": np.array([1]), "y": np.array([20.0]), "area": np.array([80])}
    parts = [Measurements(rows | {"x": np.array([x])}, counted_ids=("objects",)) for x in centres]
    assert len(slides.join_windows(scene[1], [(0, 0, 64, 64), (64, 0, 64, 64)], parts)) == 1


def test_an_object_that_no_window_holds_is_left_out_with_a_warning(scene, monkeypatch):
    _, slide, objects = scene
    monkeypatch.setattr(slides, "_MARGINS", (16,))
    result = rm.Measurer().measure(slide, objects)
    assert sorted(result.objects["object"]) == [*np.unique(objects)[1:-1]]
    assert [warning.kind for warning in result.warnings] == ["size"]


def test_a_damaged_window_costs_only_its_objects(scene):
    _, slide, objects = scene

    def reader(plane, numbers, window):
        if window[0].stop == 150 and window[1].stop == 190 and window[0].start > 100:
            raise rm.InputError("a tile is cut short")
        return slide.reader(plane, numbers, window)

    result = rm.Measurer().measure(replace(slide, reader=reader), objects)
    table = rm.measure(slide, objects)
    assert len(result) == np.sum((table["x"] < 128) | (table["y"] < 128)) < len(table["x"])
    assert [warning.kind for warning in result.warnings] == ["damaged"]
