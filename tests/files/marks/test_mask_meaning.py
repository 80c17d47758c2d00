"""A mask means what its maker stored or saw."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.marks.masks import picture_cutout_png
from regionmetric.files.marks.objects import holds_objects
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.photos import open_picture
from tests.scenes import read_seeds

RADIUS = np.hypot(*(np.indices((64, 64)) - 30))
DISC = RADIUS < 17
VOC = [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0] + [0] * 753 + [224, 224, 192]


def indexed(path, values, palette):
    image = Image.fromarray(values.astype(np.uint8))
    image.putpalette(palette)
    image.save(path)
    return path


@pytest.mark.parametrize("values", [DISC, DISC * np.uint8(255), DISC * np.uint8(1), DISC * np.uint16(65535)])
def test_white_is_zero_changes_no_value(tmp_path, values):
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="miniswhite")
    assert np.array_equal(read_truth(tmp_path / "a.tif", DISC.shape) == 1, DISC)
    assert np.array_equal(read_label_image(tmp_path / "a.tif"), values)


def test_a_mostly_black_one_is_called_ambiguous(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ~DISC * np.uint8(255), photometric="miniswhite")
    with pytest.warns(InputWarning, match="shows 0 as white"):
        read_truth(tmp_path / "a.tif", DISC.shape)


def test_an_inverting_palette(tmp_path):
    path = indexed(tmp_path / "a.png", DISC * 255, np.repeat(np.arange(256)[::-1], 3).tolist())
    assert np.array_equal(read_truth(path, DISC.shape) == 1, DISC)


@pytest.mark.parametrize("ground", [0, 255])
def test_the_ground_may_have_any_index(tmp_path, ground):
    palette, strokes = [255, 0, 0, 0, 0, 255, *[ground] * 3], np.full(DISC.shape, 2)
    strokes[28:32, 25:35], strokes[2:6, 5:60] = 0, 1
    labels = read_seeds(indexed(tmp_path / "a.png", strokes, palette), DISC.shape).labels
    assert np.array_equal(labels > 0, strokes < 2)
    truth = read_truth(indexed(tmp_path / "t.png", np.where(DISC, 0, 2), palette), DISC.shape)
    assert np.array_equal(truth == 1, DISC)


def test_voc(tmp_path):
    values = np.where(abs(RADIUS - 17) < 1, 255, DISC * 15)
    expected = np.select([values == 255, DISC], [0, 1], 2)
    assert np.array_equal(read_truth(indexed(tmp_path / "a.png", values, VOC), DISC.shape), expected)
    values[RADIUS < 4] = 3
    with pytest.raises(InputError, match=r"segment\.truth"):
        read_truth(indexed(tmp_path / "a.png", values, VOC), DISC.shape)
    assert np.array_equal(read_truth(tmp_path / "a.png", DISC.shape, "object"), expected)
    assert np.array_equal(read_truth(tmp_path / "a.png", DISC.shape, "classes"), values % 255)


@pytest.mark.parametrize(("compression", "level"), [("jpeg", 80), ("jpeg2000", 35), ("jpegxl", 70)])
def test_a_lossy_tiff_holds_no_ids(tmp_path, compression, level):
    values = (DISC * 40 + (RADIUS < 8) * 90).astype(np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", values, compression=compression, compressionargs={"level": level})
    with pytest.raises(InputError, match="lossy"):
        read_label_image(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "b.tif", values, compression="jpeg2000")
    assert np.array_equal(read_label_image(tmp_path / "b.tif"), values)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png"])
def test_a_cutout_keeps_the_profile(tmp_path, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGB", DISC.shape, "red").save(tmp_path / name, icc_profile=profile)
    picture = open_picture(tmp_path / name)
    assert (
        Image.open(io.BytesIO(picture_cutout_png(picture, picture.rgb(), DISC))).info["icc_profile"]
        == profile
    )


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
@pytest.mark.parametrize("values", [DISC * np.uint8(1), 2 - DISC.astype(np.uint8)])
@pytest.mark.parametrize("read", [read_truth, read_seeds])
def test_small_ids_do_not_survive_jpeg(tmp_path, name, values, read):
    Image.fromarray(values).save(tmp_path / name, compression="jpeg")
    with pytest.raises(InputError, match="lossy"):
        read(tmp_path / name, DISC.shape)


def test_a_transparent_ground_may_have_any_index(tmp_path):
    Image.open(indexed(tmp_path / "a.png", ~DISC, [255, 0, 0, 0, 0, 255])).save(
        tmp_path / "b.png", transparency=1
    )
    assert np.array_equal(read_truth(tmp_path / "b.png", DISC.shape) == 1, DISC)


def test_vocs_border_is_no_second_object(tmp_path):
    path = indexed(tmp_path / "a.png", np.where(abs(RADIUS - 17) < 1, 255, DISC * 15), VOC)
    assert not holds_objects(path, DISC.shape, [1, 2], False)


def test_ids_on_a_white_ground_are_called_ambiguous(tmp_path):
    strokes = np.full(DISC.shape, 255, np.uint8)
    strokes[28:32, 25:35], strokes[2:6, 5:60] = 1, 2
    Image.fromarray(strokes).save(tmp_path / "a.png")
    with pytest.warns(InputWarning, match="white ground"):
        read_seeds(tmp_path / "a.png", DISC.shape)
