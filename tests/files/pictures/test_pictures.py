import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from pydantic import ValidationError

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.pictures.formats.tiff_page import Page
from regionmetric.files.pictures.photos import open_picture, outline, white_level
from regionmetric.picture.picture import COLOURS, Picture
from regionmetric.settings.photos import PhotoSettings
from tests.scenes import read_photo

pytestmark = pytest.mark.filterwarnings("error")

DATA = np.random.default_rng(0).integers(0, 4000, (2, 3, 37, 50, 5), np.uint16)
"""(t, z, h, w, c)"""
NAMES = ("DAPI", "GFP", "RFP", "488", "Cy5")
PLANE = DATA[0, 0]


def whole(picture):
    planes = [picture.read(plane) for plane in range(picture.planes)]
    return np.reshape(planes, (picture.times, picture.depth, *planes[0].shape))


def written(tmp_path, data, settings=None, **options):
    tifffile.imwrite(path := tmp_path / "a.tif", data, **options)
    return open_picture(path, PhotoSettings(**settings or {}))


def ordered(axes):
    return DATA.transpose(["TZYXC".index(axis) for axis in axes])


@pytest.mark.parametrize("axes", ["TZCYX", "CZTYX", "ZCTYX"])
def test_ome_axes_names_and_calibration(tmp_path, axes):
    metadata = {"axes": axes, "Channel": {"Name": list(NAMES)}, "PhysicalSizeX": 0.5, "PhysicalSizeZ": 2}
    metadata |= {
        "PhysicalSizeY": 250,
        "PhysicalSizeYUnit": "nm",
        "TimeIncrement": 2,
        "TimeIncrementUnit": "min",
    }
    picture = written(tmp_path, ordered(axes), ome=True, photometric="minisblack", metadata=metadata)
    assert np.array_equal(whole(picture), DATA)
    assert (picture.channels, picture.dtype) == (NAMES, np.uint16)
    assert (picture.pixel_size, picture.z_step, picture.time_step) == ((0.25, 0.5), 2, 120)
    told = json.loads(json.dumps(outline(tmp_path / "a.tif")))
    assert (told["planes"], told["shape"], told["bytes"]) == (6, [37, 50], DATA.nbytes)
    with pytest.raises(InputError, match=r"a\.tif.*6 pages.*photos\.page"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib"}, {"byteorder": ">"}])
def test_imagej_hyperstacks(tmp_path, options):
    metadata = {"axes": "TZCYX", "unit": "micron", "spacing": 3, "finterval": 5, "Labels": list(NAMES) * 6}
    picture = written(
        tmp_path, ordered("TZCYX"), imagej=True, resolution=(2, 4), metadata=metadata, **options
    )
    assert np.array_equal(whole(picture), DATA)
    assert (picture.channels, picture.pixel_size) == (NAMES, (0.25, 0.5))
    assert (picture.z_step, picture.time_step) == (3, 5)


@pytest.mark.parametrize("labels", [["c:1/2 - a", "c:2/2 - a"], ["a_d0.tif", "a_d1.tif"]])
def test_slice_labels_that_differ_between_files_are_no_channel_names(tmp_path, labels):
    picture = written(tmp_path, DATA[:, 0, ..., 0], imagej=True, metadata={"axes": "CYX", "Labels": labels})
    assert picture.channels == ("channel0", "channel1")


def test_a_lookup_table_tints_values_without_changing_them(tmp_path):
    green = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)
    values = PLANE[..., 0].astype(np.uint8)
    picture = written(tmp_path, values, imagej=True, colormap=green)
    assert np.array_equal(picture.read()[..., 0], values)
    assert np.array_equal(picture.rgb(), values[..., None] * [0, 1, 0])


@pytest.mark.parametrize(
    ("stored", "axes"), [("TZCYX", "tzc"), ("CTZYX", "CTZYX"), ("TZYXC", "TZYXC"), ("TCZYX", "TCZ")]
)
def test_unnamed_axes_need_the_setting(tmp_path, stored, axes):
    assert np.array_equal(whole(written(tmp_path, ordered(stored), {"axes": axes}, **plain(stored))), DATA)
    with pytest.raises(InputError, match=r"a\.tif.*shape.*photos\.axes.*photos\.page"):
        open_picture(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"photos\.axes is Z, but shape"):
        open_picture(tmp_path / "a.tif", PhotoSettings(axes="Z"))


def plain(stored):
    """Three planes before the rows are what tifffile would save as RGB."""
    return {"photometric": "rgb", "planarconfig": "separate"} if stored.endswith("ZYX") else {}


def test_a_stack_saved_page_by_page_and_a_photo_beside_it(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "pages.tif") as writer:
        for plane in DATA[:, 0, ..., 0]:
            writer.write(plane)
    assert np.array_equal(whole(open_picture(path, PhotoSettings(axes="T"))), DATA[:, :1, ..., :1])
    assert written(tmp_path, PLANE[..., :3], {"axes": "Z"}, photometric="rgb").channels == COLOURS


def test_the_fourth_channel_of_an_array_is_not_dropped_as_opacity(tmp_path):
    picture = written(tmp_path, PLANE[..., :4], photometric="rgb")
    assert np.array_equal(picture.read(), PLANE[..., :4])
    assert np.array_equal(picture.rgb(), Picture.of(PLANE[..., :3]).rgb())


def test_several_images_need_the_setting(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif", ome=True) as writer:
        for size, stack in enumerate(DATA[..., 0], 1):
            writer.write(stack, photometric="minisblack", metadata={"axes": "ZYX", "PhysicalSizeX": size})
    with pytest.raises(InputError, match=r"2 images.*photos\.series \(0 to 1\)"):
        open_picture(path)
    picture = open_picture(path, PhotoSettings(series=1))
    assert np.array_equal(whole(picture), DATA[1:, ..., :1])
    assert picture.pixel_size == (2, 2)
    for settings in (PhotoSettings(series=1, page=2), PhotoSettings(page=5)):
        assert np.array_equal(whole(open_picture(path, settings)), DATA[1:, 2:, ..., :1])


def test_channels_are_selected_by_name_or_number(tmp_path):
    options = {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": list(NAMES)}}}
    picture = written(tmp_path, ordered("TZCYX")[0, 0], {"channels": "cy5, 0,488,gfp"}, **options)
    path = tmp_path / "a.tif"
    assert picture.channels == ("Cy5", "DAPI", "488", "GFP")
    assert np.array_equal(picture.read(), PLANE[..., [4, 0, 3, 1]])
    assert white_level(path) is None
    with pytest.raises(InputError, match=r"a\.tif.*'YFP'.*DAPI, GFP, RFP, 488, Cy5"):
        open_picture(path, PhotoSettings(channels="YFP"))
    assert open_picture(path, PhotoSettings(channel_names="a,b,c,d,e", channels="B")).channels == ("b",)
    with pytest.raises(InputError, match="2 names, but the file has 5"):
        open_picture(path, PhotoSettings(channel_names="a,b"))


def test_the_colours_of_a_photo_are_selected_by_name(tmp_path):
    Image.fromarray(pixels := PLANE[..., :3].astype(np.uint8)).save(path := tmp_path / "a.png")
    assert np.array_equal(open_picture(path, PhotoSettings(channels="Green")).read(), pixels[..., 1:2])
    with pytest.warns(InputWarning, match="by name"):
        assert np.array_equal(read_photo(path, PhotoSettings(channels=1)), pixels)


@pytest.mark.parametrize(
    "bad", [{"axes": "ZZ"}, {"axes": "Q"}, {"channels": -1}, {"channels": ""}, {"channel_files": "a,A"}]
)
def test_bad_settings(bad):
    with pytest.raises(ValidationError):
        PhotoSettings(**bad)


@pytest.mark.parametrize(
    ("orientation", "options"),
    [(orientation, {"tile": (16, 16), "compression": "zlib"}) for orientation in range(1, 9)]
    + [(1, {}), (6, {"rowsperstrip": 5, "compression": "lzw"}), (3, {"compression": "zlib"})],
)
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_a_window_is_a_part_of_the_micrograph_as_stored(tmp_path, orientation, options, planar):
    data = PLANE if planar == "contig" else np.moveaxis(PLANE, 2, 0)
    tags = [(274, "H", 1, orientation)]
    picture = written(
        tmp_path, data, photometric="minisblack", planarconfig=planar, extratags=tags, **options
    )
    for window in (np.s_[:, :], np.s_[15:33, 3:17], np.s_[30:, -1:], np.s_[4:9, :]):
        assert np.array_equal(picture.read(0, window), PLANE[window])


def test_only_the_tiles_of_a_window_are_read_and_no_file_stays_open(tmp_path, monkeypatch):
    tiles = (np.full((4096, 4096), 7, np.uint8) if n in (0, 6) else None for n in range(25))
    picture = written(
        tmp_path, tiles, shape=(20_000, 20_000), dtype="u1", tile=(4096, 4096), compression="zlib"
    )
    reads, read = [], Page._bytes
    monkeypatch.setattr(Page, "_bytes", lambda *given: reads.append(1) or read(*given))
    assert picture.read(0, np.s_[4095:4097, 4095:4097]).ravel().tolist() == [7, 0, 0, 7]
    assert picture.read(0, np.s_[5000:5001, 5000:5001]).item() == 7
    assert len(reads) == 3
    with pytest.raises(InputError, match="over the limit of 150 megapixels"):
        picture.read()
    if (held := Path("/proc/self/fd")).exists():
        assert tmp_path / "a.tif" not in [link.resolve() for link in held.iterdir()]


def test_a_png_is_decoded_once_and_only_when_read(tmp_path):
    Image.fromarray(PLANE[..., 0]).save(path := tmp_path / "a.png")
    picture, good = open_picture(path), path.read_bytes()
    picture.read(0, np.s_[:2, :2])[:] = 0
    path.write_bytes(good[:100])
    assert open_picture(path).dtype == np.uint16
    assert np.array_equal(picture.read(), PLANE[..., :1])


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (50, 50), "resolutionunit": "centimeter"}, None),
        ({"imagej": True, "resolution": (600, 600), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "\\u00B5m"}}, (0.5, 0.5)),
        ({"imagej": True, "resolution": (100, 100), "metadata": {"unit": "mm"}}, (10, 10)),
        ({"ome": True, "metadata": {"PhysicalSizeX": 352.7778, "PhysicalSizeY": 352.7778}}, None),
        ({"description": "Aperio Image Library\n|AppMag = 20|MPP = 0.499", "metadata": None}, (0.499, 0.499)),
    ],
)
def test_a_dpi_is_no_pixel_size(tmp_path, options, size):
    assert written(tmp_path, PLANE[..., 0], **options).pixel_size == size
    assert open_picture(tmp_path / "a.tif", PhotoSettings(pixel_size=3)).pixel_size == (3, 3)


def test_pixels_grow_with_the_level(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif", ome=True) as writer:
        writer.write(PLANE[:32, :48, 0], subifds=1, tile=(16, 16), metadata={"PhysicalSizeX": 0.5})
        writer.write(PLANE[:32:2, :48:2, 0], subfiletype=1, tile=(16, 16))
    picture = open_picture(path, PhotoSettings(level=1))
    assert (picture.levels, picture.shape, picture.pixel_size) == (((32, 48), (16, 24)), (16, 24), (1, 1))


def test_a_stack_that_was_cut_short_is_refused(tmp_path):
    written(tmp_path, DATA[0, ..., 0], imagej=True, metadata={"axes": "ZYX"})
    os.truncate(tmp_path / "a.tif", 6000)
    with pytest.raises(InputError, match="truncated; only 1 of its 3 planes"):
        open_picture(tmp_path / "a.tif")
    with pytest.warns(InputWarning, match="1 of its 3 planes"):
        assert open_picture(tmp_path / "a.tif", PhotoSettings(page=0)).planes == 1


def test_a_plane_that_kept_the_description_of_its_stack_is_read(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", PLANE[..., 0], description="ImageJ=1.53\nimages=3\nslices=3\n", metadata=None
    )
    with pytest.warns(InputWarning, match="1 of its 3 planes"):
        assert open_picture(tmp_path / "a.tif").planes == 1


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.heif", bytes(200), "HEIF.*JPEG"),
        ("a.jpg", b"\0\0\0\x18ftypheic" + bytes(99), "HEIF"),
        ("a.mrxs", bytes(200), "(slides|missing)"),
        ("a.oib", bytes(200), "Bio-Formats"),
        ("a.png", bytes(128) + b"DICM", "DICOM"),
        ("a.nii.gz", bytes(200), "Fiji"),
        ("a.NEF", None, "camera raw"),
        ("a.vsi", None, "OME-TIFF"),
    ],
)
def test_unread_formats_say_what_to_export(tmp_path, name, content, advice):
    path = tmp_path / name
    path.write_bytes(content) if content else tifffile.imwrite(path, PLANE[..., 0])
    with pytest.raises(InputError, match=f"{name}: .*{advice}"):
        open_picture(path)


@pytest.mark.parametrize(
    ("trouble", "raised"), [(OSError(errno.ESTALE, "stale"), OSError), (MemoryError(), MemoryError)]
)
def test_the_machines_trouble_is_not_the_files_fault(tmp_path, monkeypatch, trouble, raised):
    def fail(*_):
        raise trouble

    picture = written(tmp_path, PLANE[..., 0])
    monkeypatch.setattr(Page, "_bytes", fail)
    with pytest.raises(raised):
        picture.read()
