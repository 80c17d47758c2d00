import json

import numpy as np
import pytest
import tifffile

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks import cell_list
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.marks.geojson import cell_features, collection_bytes

SQUARE = [[0, 0], [4, 0], [4, 2], [4, 3], [4, 4], [0, 4], [0, 0]]
QUPATH = (
    "Image\tObject ID\tObject type\tName\tClassification\tParent\tROI\t"
    "Centroid X µm\tCentroid Y µm\tNucleus: Area\n"
    "a.svs - 20x\tid-1\tCell\t\tTumor\tImage\tPolygon\t5\t10\t21.5\n"
    "a.svs - 20x\tid-2\tCell\t\t\tImage\tPolygon\t1\t2\t30\n"
)


def cells(tmp_path, text, name="c.csv", **options):
    (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return read_cells(tmp_path / name, **options)


def feature(coordinates, shape="Polygon", **properties):
    return {
        "type": "Feature",
        "geometry": {"type": shape, "coordinates": coordinates},
        "properties": properties,
    }


def test_a_plain_table(tmp_path):
    read = cells(tmp_path, "ID;Y;X;Label;area;note;one\n1;2,5;1;Tumour;7;odd;1\n2;4;3; tumour;8;;1\n")
    assert (read.xy.tolist(), read.labels) == ([[1, 2.5], [3, 4]], ["tumour", "tumour"])
    assert read.columns == ("area", "one")
    assert read.select(["one", "Area"]).tolist() == [[1, 7], [1, 8]]
    with pytest.raises(InputError, match="missing: 'size', 'hue'"):
        read.select(["size", "area", "hue"])


def test_a_bad_measurement_is_named_when_it_is_used(tmp_path):
    read = cells(tmp_path, "x,y,a,b\n1,1,1,NaN\n\n2,2,big,2\n")
    with pytest.raises(InputError, match=r"c\.csv: .*row 2, column 'b'; row 4, column 'a'"):
        read.select(read.columns)
    assert np.isnan(read.select(["a"], allow_missing=True)[1, 0])


@pytest.mark.parametrize(
    ("name", "text"), [("c.csv", "x,y,a\n"), ("c.geojson", '{"features": []}'), ("c.tif", None)]
)
def test_no_cells(tmp_path, name, text):
    tifffile.imwrite(tmp_path / "c.tif", np.zeros((5, 6), np.uint16))
    read = cells(tmp_path, text, name) if text else read_cells(tmp_path / name)
    assert (read.xy.shape, read.select(["a"]).shape, read.labels) == ((0, 2), (0, 1), None)


def test_qupath_centroids_need_the_pixel_size(tmp_path):
    read = cells(tmp_path, QUPATH, pixel_size=0.5)
    assert (read.xy.tolist(), read.labels, read.columns) == (
        [[10, 20], [2, 4]],
        ["Tumor", ""],
        ("Nucleus: Area",),
    )
    with pytest.raises(InputError, match=r"micrometres.*cells\.pixel_size"):
        cells(tmp_path, QUPATH)
    with pytest.raises(InputError, match=r"c\.csv: .*Centroid X µm"):
        cells(tmp_path, QUPATH.replace("Centroid", "Width"))


def test_a_table_of_several_images(tmp_path):
    text = QUPATH + "a.2.svs\tid-3\tCell\t\t\tImage\tPolygon\t7\t7\t9\n"
    assert cells(tmp_path, text, pixel_size=1, image_name="a.png").row_numbers == [2, 3]
    assert cells(tmp_path, text, pixel_size=1, image_name="a.2").row_numbers == [4]
    with pytest.raises(InputError, match="several images"):
        cells(tmp_path, text, pixel_size=1, image_name="b.png")


def test_cellprofiler_keeps_measurements_and_drops_bookkeeping(tmp_path):
    head = "ImageNumber,ObjectNumber,Metadata_Well,AreaShape_Area,AreaShape_Center_X,"
    head += "Location_Center_X,Location_Center_Y"
    read = cells(tmp_path, f"{head}\n1,1,3,50,4,4,6\n1,2,3,60,8,8,9\n")
    assert (read.xy.tolist(), read.columns) == ([[4, 6], [8, 9]], ("AreaShape_Area",))
    with pytest.raises(InputError, match="ImageNumber: 1, 2"):
        cells(tmp_path, f"{head}\n1,1,3,50,4,4,6\n2,1,3,60,8,8,9\n")


def test_object_numbers_are_not_classes(tmp_path):
    read = cells(tmp_path, "label,centroid-0,centroid-1,area\n1,5,7,30\n2,6,8,40\n")
    assert (read.xy.tolist(), read.labels, read.columns) == ([[7, 5], [8, 6]], None, ("area",))
    assert cells(tmp_path, "x,y,label\n" + "".join(f"1,1,{n}\n" for n in range(30))).labels is None
    assert cells(tmp_path, "x,y,label\n1,1,0\n1,1,1\n").labels == ["0", "1"]


def test_cells_must_fit_the_image(tmp_path):
    assert len(cells(tmp_path, "x,y\n29,9\n", shape=(10, 30, 3))) == 1
    with pytest.raises(InputError, match="1 of 1 cells lie outside the image of 30 x 10"):
        cells(tmp_path, "x,y\n9,29\n", shape=(10, 30, 3))


def test_too_many_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(cell_list, "MAX_CELLS", 1)
    with pytest.raises(InputError, match="2 cells is over the limit"):
        cells(tmp_path, "x,y\n1,1\n2,2\n")


@pytest.mark.parametrize(
    ("ids", "dtype"), [((70_000, 4_000_000_000), "u4"), ((3, 70_000), "f4"), ((255, 255), "u1")]
)
def test_label_images_with_large_ids_and_plain_masks(tmp_path, ids, dtype):
    image = np.zeros((6, 8), dtype)
    image[0:2, 0:3], image[4, 6] = ids
    tifffile.imwrite(tmp_path / "c.tif", image)
    read = read_cells(tmp_path / "c.tif", shape=(6, 8, 3))
    assert read.xy.tolist() == [[1, 0.5], [6, 4]]
    assert np.bincount(read.label_image.ravel()).tolist() == [41, 6, 1]


def test_geojson_with_nan_and_annotations_among_the_cells(tmp_path):
    first = feature([SQUARE], objectType="cell", classification={"names": ["Tumor", "Positive"]})
    first["properties"]["measurements"] = {"area": 16, "stain": float("nan")}
    second = feature([SQUARE], measurements=[{"name": "stain", "value": 2}]) | {"id": "PathCellObject"}
    second["nucleusGeometry"] = {
        "type": "MultiPolygon",
        "coordinates": [[[[9, 9]] * 4], [[[0, 0], [3, 0], [0, 3]]]],
    }
    region = feature([SQUARE], objectType="annotation", childObjects=[second])
    read = cells(tmp_path, {"features": [first, region, feature([1, 1], "Point")]}, "c.geojson")
    assert (read.xy.tolist(), read.labels) == ([[2, 2], [1, 1]], ["Tumor: Positive", ""])
    assert read.outlines[0].tolist() == SQUARE[:-1]
    np.testing.assert_equal(read.select(["area", "stain"], allow_missing=True), [[16, np.nan], [np.nan, 2]])


def test_counted_points_are_cells_when_there_are_no_detections(tmp_path):
    counted = feature([[1, 2], [3, 4]], "MultiPoint", objectType="annotation", classification={"name": "a"})
    read = cells(tmp_path, [counted], "c.json")
    assert (read.xy.tolist(), read.labels, read.outlines) == ([[1, 2], [3, 4]], ["a", "a"], None)


def test_the_region_in_which_no_cell_was_found_is_no_cell(tmp_path):
    small, wide = (feature([(np.array(SQUARE) * n).tolist()], objectType="annotation") for n in (5, 90))
    counts = [
        len(cells(tmp_path, found, "c.json")) for found in ([small], [wide, wide], [small, small, wide])
    ]
    assert counts == [0, 0, 2]
    region = "a.svs - 20x\tid-0\tAnnotation\t\tStroma\tImage\tRectangle\t9\t9\t\n"
    assert cells(tmp_path, QUPATH + region, pixel_size=1).select(["Nucleus: Area"]).tolist() == [[21.5], [30]]
    with pytest.warns(InputWarning, match="regions, 1 here"):
        assert len(cells(tmp_path, QUPATH.splitlines(True)[0] + region, pixel_size=1)) == 0


def test_labels_as_r_and_pandas_write_them(tmp_path):
    read = cells(tmp_path, "cell,x,y,label,number_of_spots\n1,1,1,1,5\n2,2,2,1.0,5\n3,3,3,NA,5\n4,4,4,1,5\n")
    assert (read.labels, read.columns) == (["1", "1", "", "1"], ("number_of_spots",))


def test_written_geojson_has_what_qupath_needs_and_comes_back(tmp_path):
    xy, outlines = np.array([[2, 2], [7.5, 8]]), [np.array(SQUARE[:-1]), None]
    text = collection_bytes(
        cell_features(xy, outlines, ["<b>", ""], {"score": np.array([0.25, np.nan])}, {"<b>": (1, 2, 3)})
    ).decode()
    kept = {"classification": {"name": "<b>", "color": [1, 2, 3]}, "measurements": {"score": 0.25}}
    assert json.loads(text) == {
        "type": "FeatureCollection",
        "features": [
            feature([SQUARE], objectType="detection", **kept),
            feature([7.5, 8], "Point", objectType="detection"),
        ],
    }
    assert cells(tmp_path, text, "c.geojson").xy.tolist() == xy.tolist()


@pytest.mark.parametrize(
    ("rings", "centre"),
    [
        ([[[0, 0], [3, 0], [6, 0], [0, 3], [0, 0]]], [2, 1]),
        ([[[0, 0], [1, 0], [0, 1]], [[10, 0], [16, 0], [10, 3]]], [12, 1]),
        ([[[0, 0], [4, 4], [4, 0], [0, 4.1]]], [2, 2.025]),
        ([[[0, 0], [4, 2]]], [2, 1]),
    ],
    ids=["triangle", "largest piece", "bow tie", "line"],
)
def test_a_cells_centre_is_its_centroid_where_it_has_one(tmp_path, rings, centre):
    geometry = {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}
    (path := tmp_path / "c.geojson").write_text(json.dumps(geometry))
    assert read_cells(path).xy[0] == pytest.approx(centre)
