import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.picture.picture import Picture
from regionmetric.picture.windows import equal_windows, tiles

SIDES = st.integers(1, 30)


@given(st.tuples(SIDES, SIDES), SIDES, st.integers(0, 9), st.booleans())
def test_tiles_keep_each_pixel_once_and_read_their_margin(shape, side, margin, merge_rest):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    times_kept = np.zeros(shape, int)
    for tile in tiles(shape, side, margin, merge_rest):
        times_kept[tile.kept] += 1
        assert np.array_equal(numbers[tile.read][tile.inner], numbers[tile.kept])
        for kept, read, length in zip(tile.kept, tile.read, shape, strict=True):
            assert read == slice(max(kept.start - margin, 0), min(kept.stop + margin, length))
    assert (times_kept == 1).all()


def test_a_rest_within_the_margin_joins_the_last_tile():
    picture = Picture.of(np.zeros((5, 22)))
    assert [tile.kept[1] for tile in picture.windows(10, margin=2)] == [np.s_[0:10], np.s_[10:22]]
    assert [tile.origin[1] for tile in tiles(picture.shape, 10, 2, merge_rest=False)] == [0, 8, 18]


def test_equal_windows_leave_no_sliver():
    assert equal_windows((5, 22), 10) == [np.s_[0:5, 0:7], np.s_[0:5, 7:14], np.s_[0:5, 14:22]]
