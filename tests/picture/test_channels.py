import numpy as np
import pytest

from regionmetric.errors import InputError, InputWarning
from regionmetric.picture.channels import match_channels
from regionmetric.picture.picture import COLOURS, Picture

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ("DAPI", "GFP", "RFP", "488", "Cy5")
PLANE = np.random.default_rng(0).integers(0, 4000, (37, 50, 5), np.uint16)


def test_a_model_gets_its_channels_or_refuses_by_name():
    named, bare = Picture.of(PLANE, NAMES, source="a.tif"), Picture.of(PLANE)
    assert np.array_equal(match_channels(named, ["gfp", "DAPI"]).read(), PLANE[..., [1, 0]])
    with pytest.raises(InputError, match=r"a\.tif.*DAPI, YFP.*DAPI, GFP, RFP, 488, Cy5"):
        match_channels(named, ["DAPI", "YFP"])
    with pytest.warns(InputWarning, match="are taken as DAPI"):
        assert match_channels(bare, NAMES).channels == NAMES
    for picture, trained in [(bare, bare.channels[:2]), (named.select([0]), ["GFP"]), (named, ["grey"])]:
        with pytest.raises(InputError, match="trained on"):
            match_channels(picture, trained)


def test_grey_and_colour_match_where_nothing_is_lost():
    grey = Picture.of(PLANE[..., 0])
    as_colour = match_channels(grey, COLOURS)
    assert np.array_equal(as_colour.read(), PLANE[..., [0, 0, 0]])
    assert np.array_equal(match_channels(as_colour, grey.channels).read(), grey.read())
    assert match_channels(grey, ["DAPI"]).channels == ("DAPI",)
    with pytest.raises(InputError, match=r"grey.*red, green, blue"):
        match_channels(Picture.of(PLANE[..., :3]), grey.channels)
