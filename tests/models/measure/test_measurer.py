import json

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage.color import separate_stains
from skimage.measure import regionprops
from skimage.segmentation import expand_labels

import regionmetric as rm
from regionmetric.files import store
from regionmetric.files.marks import json_items
from regionmetric.picture.picture import Picture
from regionmetric.regions import stains
from regionmetric.regions.objects.export import objects_geojson
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.regions.objects.rings import grown
from tests.blobs import balls, glowing, scattered

REFERENCES = {"mean": np.mean, "median": np.median, "deviation": np.std, "maximum": np.max, "total": np.sum}


def square(left, top, side):
    corners = [[left, top], [left + side, top], [left + side, top + side], [left, top + side], [left, top]]
    return {"type": "Polygon", "coordinates": [corners]}


def feature(geometry, kind="detection", **fields):
    return {"type": "Feature", "geometry": geometry, "properties": {"objectType": kind}} | fields


def write_features(path, features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_intensities_agree_with_scikit_image(dtype):
    objects = scattered((60, 70), 12, 5, seed=0) * 7
    pixels = np.random.default_rng(0).uniform(0, 40, (60, 70, 2)).astype(dtype)
    table = rm.measure(Picture.of(pixels, ["dapi", "gfp"]), objects)
    regions = regionprops(objects)
    assert table["object"].tolist() == [region.label for region in regions]
    for name, reference in REFERENCES.items():
        expected = [reference(pixels[objects == region.label, 1].astype(float)) for region in regions]
        np.testing.assert_allclose(table[f"{name}_gfp"], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("shape", "spacing"), [((1, 300, 540), (1, 1, 1)), ((1, 50, 60), (1, 2.5, 1)), ((9, 40, 30), (3, 0.8, 1))]
)
def test_rings_agree_with_scikit_image_but_for_ties(shape, spacing):
    objects = ndimage.label(np.random.default_rng(0).random(shape) < 0.004)[0]
    ours, theirs = grown(objects, 6, spacing), expand_labels(objects, 6, spacing)
    assert np.array_equal(ours > 0, theirs > 0)
    for place in np.argwhere(ours != theirs)[:40]:
        owners = (np.argwhere(objects == ids[*place]) for ids in (ours, theirs))
        to_ours, to_theirs = (np.linalg.norm((owner - place) * spacing, axis=1).min() for owner in owners)
        assert to_ours == pytest.approx(to_theirs)


def test_an_object_that_is_left_out_still_limits_a_ring():
    objects = np.array([[1, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 0]] * 3)
    objects[0, 1] = 1
    objects[1:, 0] = 0
    pixels = np.where(objects == 2, 30, 10).astype(np.uint8)
    everything = rm.measure(pixels, objects, ring=4)
    result = rm.Measurer(ring=4, min_area=3).measure(pixels, objects)
    assert result.left_out == {"too small": 1} and np.array_equal(result.labels[0, 0], objects == 2)
    alone = rm.measure(pixels, objects == 2, ring=4)
    assert result.objects["ring_area"][0] == everything["ring_area"][1] < alone["ring_area"][0] == 24
    assert result.objects["ratio_grey"].tolist() == [3]


def test_a_ring_in_micrometres():
    objects = np.zeros((5, 9, 9), int)
    objects[2, 4, 4] = 1
    picture = Picture.of(objects[..., None], pixel_size=(1, 0.5), z_step=1)
    table = rm.measure(picture, objects, ring_um=1)
    assert (table["ring_area"][0], table["ring_volume_um3"][0], table["border"][0]) == (8, 4, 0)
    with pytest.raises(rm.InputError, match=r"photos\.pixel_size"):
        rm.measure(objects, objects, ring_um=1)


def test_children_and_the_border():
    objects = np.array([[0] * 10, [0, 5, 5, 5, 5, 0, 0, 8, 0, 9], [0, 5, 5, 5, 5, 0, 0, 0, 0, 9], [0] * 10])
    foci = np.array([[0] * 10, [0, 1, 0, 2, 2, 2, 0, 0, 0, 4], [0, 0, 0, 0, 3, 3, 3, 0, 0, 0], [0] * 10])
    result = rm.Measurer(border=False).measure((10 * foci).astype(np.uint8), objects, foci)
    table = {name: values.tolist() for name, values in result.objects.items()}
    assert (table["object"], table["children"], table["children_area"]) == ([5, 8], [2, 0], [4, 0])
    assert table["children_total_grey"] == [70, 0] and table["children_mean_grey"][0] == 17.5
    assert (result.children["object"].tolist(), result.children["parent"].tolist()) == ([1, 2, 3], [5, 5, 0])
    assert result.left_out == {"at the border": 1}


@pytest.mark.parametrize("white", [255, 4095, 65535])
def test_stains_are_optical_densities(white):
    vectors = np.array([stains.HAEMATOXYLIN, stains.DAB])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    colours = 10 ** -(np.array([[[0.6, 0], [0.2, 0.9], [0, 0]]]) @ vectors)
    pixels = np.rint(white * colours).astype(np.uint8 if white == 255 else np.uint16)
    measurer = rm.Measurer(settings={"photos.white": white}, stains="h-dab")
    table = measurer.measure(pixels, np.array([[1, 2, 3]])).objects
    assert [*table["mean_haematoxylin"], *table["mean_dab"]] == pytest.approx(
        [0.6, 0.2, 0, 0, 0.9, 0], abs=0.02
    )
    # scikit-image divides the density by 6.
    theirs = 6 * separate_stains(pixels / white, np.linalg.inv([*vectors, np.cross(*vectors)]))
    np.testing.assert_allclose(table["mean_dab"], theirs[0, :, 1], atol=1e-5)
    with pytest.raises(rm.InputError, match="brightfield"):
        rm.measure(pixels[..., 0], np.array([[1, 2, 3]]), stains="h-dab")


@pytest.mark.parametrize("chunk", [80, 1 << 22])
def test_the_cells_of_qupath(chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(json_items, "_CHUNK", chunk)
    cells = [
        feature(square(0, 0, 30), "annotation", id="region"),
        feature(square(12, 2, 8), "cell", id="b-2", nucleusGeometry=square(14, 4, 3)),
        feature(square(2, 2, 6), "cell", id="a-1", nucleusGeometry=square(4, 4, 2)),
        feature(square(25.6, 25.6, 0.2), "cell", id="speck"),
    ]
    path = write_features(tmp_path / "cells.geojson", cells)
    result = rm.Measurer().measure(np.ones((30, 30)), path)
    table = {name: values.tolist() for name, values in result.objects.items()}
    assert (table["object"], table["area"], table["ring_area"]) == (["b-2", "a-1"], [9, 4], [55, 32])
    assert table["x"] == [15, 4.5] and result.left_out == {"without a pixel": 1}
    with pytest.raises(rm.InputError, match="outside the image"):
        rm.measure(np.ones((10, 10)), path)
    path.write_text(path.read_text()[:-40])
    with pytest.raises(rm.InputError, match="not GeoJSON"):
        rm.measure(np.ones((30, 30)), path)


def test_an_annotation_around_others_is_no_object(tmp_path):
    shapes = [square(0, 0, 20), square(2, 2, 3), square(9, 9, 3), square(22, 22, 3)]
    path = write_features(tmp_path / "drawn.geojson", [feature(shape, "annotation") for shape in shapes])
    with pytest.warns(UserWarning, match="regions"):
        assert rm.measure(np.ones((30, 30)), path)["area"].tolist() == [9, 9, 9]


def test_our_outlines_of_a_series_of_stacks_give_the_rows_of_their_labels(tmp_path):
    objects = np.stack([scattered((6, 30, 30), 3, 4, seed, aspect=2) * (seed + 2) for seed in range(2)])
    picture = Picture.of(glowing(objects, 0))
    tables = [measure_objects(objects[time] > 0, objects[time], picture, time) for time in range(2)]
    (tmp_path / "ours.geojson").write_bytes(objects_geojson(zip(objects, tables, strict=True)))
    result = rm.Measurer().measure(picture, objects)
    drawn = rm.measure(picture, tmp_path / "ours.geojson")
    order = np.lexsort((drawn["object"], drawn["time"]))
    for name in tables[0].keys() - {"class"}:
        assert result.objects[name].tolist() == [*tables[0][name], *tables[1][name]] == [*drawn[name][order]]
    assert np.bincount(result.labels.ravel())[1:].tolist() == result.objects["area"].tolist()


def test_centres_keep_their_ids_and_places(tmp_path):
    (tmp_path / "cells.csv").write_text("id,size,x,y\n40,1,10.2,10.5\n7,2,30.5,10.5\n8,3,30.6,10.5\n")
    result = rm.Measurer(diameter=4).measure(np.ones((20, 40)), tmp_path / "cells.csv")
    assert result.objects["object"].tolist() == [40, 7, 8] and result.objects["x"][0] == 10.2
    assert result.objects["area"].tolist() == [13, 9, 9] and result.warnings[0].kind == "centres"


def test_an_empty_image_has_all_columns():
    objects = balls((20, 20), [(9, 9)], 4)
    model = rm.Measurer(ring=2, classify="ratio_grey", thresholds=[1.05])
    full, empty = (model.predict(glowing(objects, 0), ids, ids) for ids in (objects, 0 * objects))
    assert full.objects["predicted"].tolist() == ["positive"] and len(empty) == 0
    assert list(empty.objects) == list(full.objects) and list(empty.children) == list(full.children)


def test_a_saved_model_holds_the_recipe(tmp_path):
    objects = scattered((80, 80), 10, 5, seed=1)
    pixels = glowing(objects, 0, channels=3)
    pixels[..., 0] += np.uint16(300) * (objects % 2 == 1)
    picture = Picture.of(pixels, ["marker", "other", "dapi"])
    strokes = np.where(objects > 0, 1, 2 * ~ndimage.binary_dilation(objects, iterations=2)).astype(np.uint8)
    finder = rm.PixelModel(settings={"photos.channels": [2]}, split=True).fit(picture, strokes)
    truth = rm.measure(picture, objects)
    clicks = [
        (x, y, ("off", "on")[n % 2]) for n, x, y in zip(truth["object"], truth["x"], truth["y"], strict=True)
    ]
    rm.Measurer(objects=finder, ring=2).fit([picture], [clicks]).save(tmp_path / "model.h5")

    result = rm.load(tmp_path / "model.h5").predict(picture)
    assert np.array_equal(result.labels[0, 0], finder.predict(picture).objects) and len(result) == 10
    assert "ring_mean_other" in result.objects
    assert np.array_equal(result.objects["predicted"] == "on", result.objects["mean_marker"] > 1150)

    record = store.read(tmp_path / "model.h5", "model")
    for damage in ({"finders": {"objects": {}}}, {"weights": record["weights"] | {"centre": np.zeros(1)}}):
        store.write(tmp_path / "damaged.h5", record | damage, "model")
        with pytest.raises(rm.InputError, match=r"damaged\.h5"):
            rm.load(tmp_path / "damaged.h5")


def test_objects_that_came_from_files_are_asked_for_again(tmp_path):
    objects = scattered((40, 40), 4, 4, seed=1)
    image = glowing(objects, 0)
    tifffile.imwrite(tmp_path / "labels.tif", objects)
    table = rm.measure(image, tmp_path / "labels.tif")
    clicks = list(zip(table["x"], table["y"], "abab", strict=True))
    rm.Measurer().fit([image], [clicks], [objects], [objects]).save(tmp_path / "model.h5")
    with pytest.raises(rm.InputError, match="--objects"):
        rm.load(tmp_path / "model.h5").predict(image)
    with pytest.raises(rm.InputError, match="--children"):
        rm.load(tmp_path / "model.h5").predict(image, objects)


@pytest.mark.parametrize(("name", "text"), [("none.geojson", '{"features": []}'), ("none.csv", "x,y\n")])
def test_a_file_without_objects_gives_no_rows(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    regions = write_features(tmp_path / "regions.geojson", [feature(square(0, 0, 9), "annotation")])
    model = rm.Measurer(stains="h-dab", ring=2, classify="mean_dab", thresholds=[0.2])
    result = model.predict(np.full((20, 20, 3), 200, np.uint8), tmp_path / name, regions=regions)
    assert len(result) == 0 and {"ratio_dab", "region", "predicted"} <= result.objects.keys()


def test_a_model_of_several_classes_gives_the_objects_of_segment():
    strokes = np.where(balls((60, 60), [(20, 20), (42, 42)], 12) > 0, 2, 1).astype(np.uint8)
    strokes[18:23, 18:23] = 3
    pixels = np.dstack([60 * strokes, 50 * strokes, strokes, strokes])
    finder = rm.PixelModel(settings={"photos.channels": [0, 1]}).fit(pixels, strokes)
    segmented = finder.predict(pixels)
    mask, objects = next(segmented.objects_by_time(segmented.picture))
    expected = measure_objects(mask, objects.ids, Picture.of(pixels), parents=objects.parents)
    table = rm.Measurer(objects=finder).measure(pixels).objects
    assert table["class"].tolist() == [2, 2, 3]
    for name in ("object", "area", "x", "perimeter", "total_channel3"):
        assert table[name].tolist() == expected[name].tolist()
