import numpy as np
import pytest
import tifffile

import regionmetric as rm

STACK = np.arange(2 * 3 * 5 * 7, dtype=np.uint16).reshape(2, 3, 5, 7)


@pytest.mark.parametrize("axes", ["ZCYX", "czyx", "YXZC", "XYCZ"])
def test_axes_come_in_any_order(axes):
    array = STACK.transpose(["ZCYX".index(axis) for axis in axes.upper()])
    picture = rm.Picture.from_array(array, axes, channels=["a", "b", "c"], pixel_size=0.5, z_step=2)
    assert (picture.depth, picture.times, picture.pixel_size, picture.z_step) == (2, 1, (0.5, 0.5), 2)
    assert np.array_equal(picture.read(1), np.moveaxis(STACK[1], 0, 2))


def test_only_three_channels_on_the_last_axis_are_colours():
    assert rm.Picture.from_array(STACK[0], "CYX").channels == ("channel0", "channel1", "channel2")
    assert rm.Picture.from_array(STACK[0].T).channels == ("red", "green", "blue")
    assert rm.Picture.from_array(np.ones((5, 7, 4))).channels == ("red", "green", "blue")
    assert len(rm.Picture.from_array(np.zeros((5, 7, 4))).channels) == 4


@pytest.mark.parametrize(
    ("array", "arguments", "message"),
    [
        (np.zeros((5, 64, 64)), {}, r"\(5, 64, 64\).*Name its axes"),
        (STACK, {"axes": "ZYX"}, "needs 4 different letters"),
        (STACK, {"axes": "ZZYX"}, "needs 4 different letters"),
        (STACK, {"axes": "ZCYX", "channels": ["a"]}, "3 channels, but 1 names"),
        (STACK, {"axes": "CZYX", "channels": ["a", "A"]}, "a name of its own"),
        (STACK, {"axes": "ZCYX", "pixel_size": 0}, "pixel_size must be a number above 0"),
        (STACK, {"axes": "ZCYX", "z_step": "thick"}, "z_step must be a number above 0"),
        ([["a"]], {}, "array of numbers"),
    ],
)
def test_faults_are_named(array, arguments, message):
    with pytest.raises(rm.InputError, match=message):
        rm.Picture.from_array(array, **arguments)


def test_a_file_opens_by_its_name_with_the_settings_of_photos(tmp_path):
    for number, part in enumerate(("d0", "d1")):
        tifffile.imwrite(tmp_path / f"x_{part}.tif", STACK[0, number])
    picture = rm.open_picture(str(tmp_path / "x_d0.tif"), channel_files=["d0", "d1"], pixel_size=2)
    assert (picture.channels, picture.pixel_size) == (("d0", "d1"), (2, 2))
    assert np.array_equal(picture.read()[..., 1], STACK[0, 1])
    with pytest.raises(rm.InputError, match=r"photos\.channels"):
        rm.open_picture(tmp_path / "x_d0.tif", chanels=[0])
    with pytest.raises(rm.InputError, match=r"y\.tif: no such file"):
        rm.open_picture(tmp_path / "y.tif")
