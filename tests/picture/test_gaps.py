"""What was not scanned is no class, no object, and no part of a ring or of the exposure."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.measure.measurer import Measurer
from regionmetric.models.segment.segmenter import make_segmenter
from regionmetric.picture.gaps import filled
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import survey

ROWS, COLUMNS = np.indices((128, 192))
DISCS = np.hypot(ROWS % 32 - 16, COLUMNS % 32 - 16) < 8
PIXELS = (np.where(DISCS, 300, 2000) + np.random.default_rng(0).normal(0, 30, DISCS.shape)).astype("u2")
GAP = COLUMNS >= 128


@pytest.fixture
def mosaic(tmp_path):
    tiles = (None if x >= 128 else PIXELS[y : y + 64, x : x + 64] for y in (0, 64) for x in (0, 64, 128))
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=PIXELS.shape, dtype="u2", tile=(64, 64))
    return open_picture(tmp_path / "a.tif")


def test_gaps_do_not_change_the_exposure(mosaic):
    assert np.array_equal(mosaic.scanned(), ~GAP)
    with_gaps = survey(filled(mosaic), 0, 1).levels[0]
    without = survey(Picture.of(PIXELS[:, :128]), 0, 1).levels[0]
    assert with_gaps.black == pytest.approx(without.black, rel=0.05)
    assert with_gaps.span == pytest.approx(without.span, rel=0.02)


def test_a_black_gap_is_not_taken_for_dark_objects(mosaic):
    strokes = np.zeros(DISCS.shape, np.uint8)
    strokes[16][DISCS[16]] = 1
    strokes[31:33] = strokes[:, 31:33] = strokes[:, 26] = 2
    model = make_segmenter("nime-plus", {}).fit([PIXELS], [strokes])
    for picture in (mosaic, replace(mosaic, is_slide=True)):
        result = model.predict(picture)
        assert np.array_equal(result.mask == 0, GAP) and not result.kept[GAP].any()
        assert result.objects.max() == 16
        assert len(Measurer(objects=model).measure(picture)) == 16


def test_a_ring_ends_at_a_gap_and_an_object_there_is_at_the_border(mosaic):
    ids = np.zeros(DISCS.shape, np.int32)
    ids[62:66, 124:128], ids[62:66, 62:66] = 1, 2
    objects = Measurer(ring=3).measure(mosaic, objects=ids).objects
    assert objects["border"].tolist() == [1, 0]
    assert objects["ring_mean_grey"] == pytest.approx([2000, 2000], rel=0.02)
