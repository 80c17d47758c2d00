import shutil

import numpy as np
from PIL import Image

from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.load import check


def fingerprints(*paths):
    pictures = Pictures(Graph(), check({"job": "tag"}, "test"))
    return [pictures.fingerprint((path,)) for path in paths]


def test_a_picture_is_recognised_in_another_format_but_not_with_another_pixel(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    Image.fromarray(pixels).save(tmp_path / "b.tif")
    pixels[3, 4] += 1
    Image.fromarray(pixels).save(tmp_path / "c.png")
    original, converted, changed = fingerprints(tmp_path / "a.png", tmp_path / "b.tif", tmp_path / "c.png")
    assert original == converted != changed


def test_a_large_picture_is_recognised_under_another_name(tmp_path):
    Image.new("L", (4000, 4000), 1).save(tmp_path / "a.png")
    Image.new("L", (4000, 4000), 2).save(tmp_path / "c.png")
    shutil.copy(tmp_path / "a.png", tmp_path / "b.png")
    original, copied, other = fingerprints(tmp_path / "a.png", tmp_path / "b.png", tmp_path / "c.png")
    assert original == copied != other
