"""Files to and from ImageJ, Bio-Formats and napari."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from regionmetric.files.marks.masks import mask_png
from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.segment import pyramid
from regionmetric.picture.picture import Picture
from tests.workflow_runs import in_process, table


@pytest.mark.parametrize("fits_imagej", [True, False])
def test_a_slides_mask_is_a_calibrated_ome_tiff(tmp_path, monkeypatch, fits_imagej):
    mask = np.ones((700, 901), np.uint8)
    mask[300:690, 7:600] = 2
    monkeypatch.setattr(pyramid, "_MOST_IMAGEJ_PIXELS", mask.size if fits_imagej else 1000)
    for name in "ab":
        with (tmp_path / f"{name}.tif").open("wb") as file:
            pyramid.write_pyramid(file, replace(Picture.of(mask), pixel_size=(0.5, 0.25)), [mask], {})
    assert (tmp_path / "a.tif").read_bytes() == (tmp_path / "b.tif").read_bytes()
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        (page,) = file.pages
        assert file.is_ome and not file.is_bigtiff and page.subifds
        assert page.is_tiled != fits_imagej
        assert np.array_equal(page.asarray(), mask)
    picture = open_picture(tmp_path / "a.tif", level=0)
    assert picture.tiled and picture.pixel_size == (0.5, 0.25)


def test_labels_for_napari_serve_as_seeds_and_truth_and_rois_as_objects(tmp_path):
    pixels = np.random.default_rng(0).integers(10, 30, (48, 64)).astype(np.uint16)
    pixels[10:20, 10:20] += 900
    pixels[30:40, 40:52] += 900
    image = tmp_path / "in/a.tif"
    image.parent.mkdir()
    tifffile.imwrite(image, pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    strokes = np.zeros(pixels.shape, np.uint8)
    strokes[15, 10:20] = 1
    strokes[25] = 2
    (tmp_path / "a.png").write_bytes(mask_png(strokes))
    assert not in_process({"input": image, "seeds": tmp_path / "a.png", "out": tmp_path / "out"}).errors
    folder = tmp_path / "out/labels"
    labels = tifffile.imread(folder / "a.tif")
    assert labels.dtype == np.uint32 and np.array_equal(labels, Image.open(tmp_path / "out/masks/a.png"))
    assert open_picture(folder / "a.tif").pixel_size == (0.5, 0.5)
    assert not in_process({"input": image, "seeds": folder, "truth": folder, "out": tmp_path / "2"}).errors
    assert float(table(tmp_path / "2/items.tsv")[0]["iou"]) == 1

    rois = [
        ImagejRoi(roitype=ROI_TYPE.RECT, name="small", left=10, top=10, right=20, bottom=20),
        ImagejRoi(roitype=ROI_TYPE.RECT, name="large", left=40, top=30, right=52, bottom=40),
    ]
    roiwrite(image.with_name("RoiSet.zip"), rois)
    config = {"job": "measure", "input": image, "objects": image.parent, "out": tmp_path / "3"}
    assert not in_process(config).errors
    rows = table(tmp_path / "3/objects.tsv")
    assert {row["object"]: float(row["area"]) for row in rows} == {"small": 100, "large": 120}
