"""A model works only on a slide's tissue, and misses none of it."""

import io

import numpy as np
import pytest
import tifffile

from regionmetric.models.segment.glass import segment_tissue
from regionmetric.models.segment.pyramid import write_pyramid
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.slides import find_windows
from regionmetric.picture.picture import Picture
from tests.mosaics import GLASS

INNER = np.s_[100:900, 100:1001]


def noisy_glass(shape=(1000, 1001)):
    return (GLASS + np.random.default_rng(0).integers(-2, 3, (*shape, 3))).astype(np.uint8)


def segmented(photo, threshold=GLASS[1] - 2):
    """The mask of a model that thresholds green, what it is on the whole, and the share that it saw."""
    seen = []

    def segment(part):
        seen.append(np.prod(part.shape))
        return Result(np.where(part.read()[..., 1] < threshold, 1, 2).astype(np.uint8))

    mask = segment_tissue(Picture.of(photo), INNER, 1, segment).mask
    share = sum(seen) / photo[..., 0].size
    return mask, segment(Picture.of(photo)).mask[INNER], share


def test_faint_and_tiny_pieces_are_segmented_and_the_glass_is_not():
    photo = noisy_glass()
    photo[200:260, 90:150, 1] -= 6
    photo[701:703, 501:503] = 150
    photo[400:420, 995:] = 100
    mask, whole, share = segmented(photo)
    assert np.array_equal(mask, whole) and share < 0.15


def test_glass_that_is_not_of_one_class_is_segmented_too():
    mask, whole, _ = segmented(noisy_glass(), threshold=GLASS[1])
    assert np.array_equal(mask, whole)


def test_even_tissue_is_no_glass():
    photo = noisy_glass()
    photo[:, :700] = (200, 120, 180)
    mask, whole, _ = segmented(photo)
    assert np.array_equal(mask, whole)


def test_a_window_with_only_a_faint_piece_is_kept_but_not_one_with_shading():
    photo = noisy_glass((256, 1024)) - np.linspace(0, 20, 1024).astype(np.uint8)[:, None]
    photo[100:130, 600:630, 1] -= 7
    windows = find_windows(Picture.of(photo), 256)
    assert [window.box[0] for window in windows if not window.context["glass"]] == [512]


@pytest.mark.parametrize("rows", [301, 1024])
def test_a_pyramid_holds_the_mask_at_each_level(rows):
    mask = np.full((1100, 1301), 2, np.uint8)
    mask[500:530, 7:600] = 1
    mask[-1, -1] = 3
    file = io.BytesIO()
    strips = (mask[top : top + rows] for top in range(0, len(mask), rows))
    small = write_pyramid(file, Picture.of(mask), strips, {})
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        assert np.array_equal(written.pages[0].asarray(), mask)
        assert np.array_equal(written.series[0].levels[1].asarray(), mask[::4, ::4])
    assert np.array_equal(small, mask[::4, ::4])
