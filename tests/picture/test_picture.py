import numpy as np
import pytest

from regionmetric.errors import InputError
from regionmetric.picture.picture import COLOURS, Picture

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ("DAPI", "GFP", "RFP", "488", "Cy5")
DATA = np.random.default_rng(0).integers(0, 4000, (2, 3, 37, 50, 5), np.uint16)
PLANE = DATA[0, 0]


def test_an_array_is_a_picture():
    picture = Picture.of(DATA[0], NAMES, z_step=2.0)
    assert (picture.planes, picture.shape, picture.levels) == (3, (37, 50), ((37, 50),))
    assert np.array_equal(picture.read(2, np.s_[-5:, 3:99:2]), DATA[0, 2, -5:, 3::2])
    assert not np.shares_memory(picture.read(), DATA)
    assert [Picture.of(a).channels for a in (PLANE[..., 0], PLANE[..., :3])] == [("grey",), COLOURS]
    with pytest.raises(InputError, match="5 channels, but 1 names"):
        Picture.of(PLANE, ["a"])


def test_a_hot_pixel_does_not_blacken_the_composite_and_every_channel_shows():
    for channel in range(5):
        pixels = np.random.default_rng(0).integers(1000, 1010, (40, 40, 5), np.uint16)
        pixels[:, 20:, channel] += 60
        pixels[0, 0] = 65535
        picture = Picture.of(pixels)
        shown = picture.rgb().astype(int)
        assert (shown[:, 20:] - shown[:, :20]).mean(axis=(0, 1)).max() > 60
        assert np.array_equal(picture.rgb(0, np.s_[3:9, 15:25]), shown[3:9, 15:25])


def test_the_planes_of_a_stack_share_one_white():
    picture = Picture.of(np.array([200, 4095], np.uint16).reshape(2, 1, 1, 1))
    assert [picture.rgb(plane)[0, 0, 0] for plane in (0, 1)] == [12, 255]
