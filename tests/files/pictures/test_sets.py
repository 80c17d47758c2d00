"""Pictures in several files."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.pictures.decode import linked_files
from regionmetric.files.pictures.listing import list_pictures, pair, picture_files
from regionmetric.files.pictures.photos import open_picture
from regionmetric.settings.photos import PhotoSettings

pytestmark = pytest.mark.filterwarnings("error")

PLANES = np.random.default_rng(0).integers(0, 256, (4, 9, 11), np.uint8)
PLAIN, JOINED = PhotoSettings(), PhotoSettings(channel_files="d0,d1")


def touch(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).touch()
    return folder


def names_in(folder, settings):
    return {key: [path.name for path in paths] for key, paths in list_pictures(folder, settings).items()}


@pytest.mark.parametrize(
    ("parts", "files", "key"),
    [
        ("d0,d1", ["A_D03f00d0.tif", "A_D03f00d1.tif"], "A_D03f00"),
        ("d0,d1", ["d0_field0.png", "d1_field0.png"], "field0"),
        ("GFP,DAPI", ["x_GFP_s1.tif", "x_DAPI_s1.tif"], "x_s1"),
        ("_w1,_w10", ["x_w1.tif", "x_w10.tif"], "x"),
        ("a,b", ["a.png", "b.png"], "well"),
    ],
)
def test_channel_files_are_joined(tmp_path, parts, files, key):
    folder, settings = touch(tmp_path / "well", *files), PhotoSettings(channel_files=parts)
    assert names_in(folder, settings) == names_in(folder / files[1], settings) == {key: files}
    assert picture_files(folder / files[1], settings) == tuple(folder / name for name in files)


def test_joined_files_are_named_channels(tmp_path):
    tifffile.imwrite(tmp_path / "x_d0.tif", PLANES[0].astype(np.uint16) * 16)
    Image.fromarray(PLANES[1, ..., None] * np.uint8([0, 1, 0])).save(tmp_path / "x_d1.tif")
    paths = list_pictures(tmp_path, JOINED)["x"]
    picture = open_picture(paths, JOINED)
    assert (picture.channels, picture.dtype) == (("d0", "d1"), np.uint16)
    assert np.array_equal(picture.read(), np.dstack([PLANES[0] * np.uint16(16), PLANES[1]]))
    assert open_picture(paths, JOINED.model_copy(update={"channels": ("D1",)})).channels == ("d1",)
    tifffile.imwrite(paths[1], PLANES[1, :5])
    with pytest.raises(InputError, match=r"x_d1\.tif.*11 x 5.*x_d0\.tif.*11 x 9"):
        open_picture(paths, JOINED)


def test_a_missing_partner_and_a_setting_that_fits_nothing_are_named(tmp_path):
    tifffile.imwrite(tmp_path / "x_d0.tif", PLANES[0])
    with pytest.raises(InputError, match=r"x_d1\.tif: this channel's file is missing"):
        open_picture(list_pictures(tmp_path, JOINED)["x"], JOINED)
    with pytest.raises(InputError, match=r"photos\.channel_files \(w1, w2\).*x_d0\.tif"):
        list_pictures(tmp_path, PhotoSettings(channel_files="w1,w2"))


def test_seeds_may_be_named_after_the_picture_or_one_of_its_files(tmp_path):
    touch(tmp_path, "ad0.tif", "ad1.tif", "bd0.tif", "bd1.tif", "c.ome.tif")
    pictures = list_pictures(tmp_path, JOINED)
    paired = pair(pictures, touch(tmp_path, "a.png", "bd1_seeds.png", "c_seeds.tif"))
    assert [path.name for path in paired.values()] == ["a.png", "bd1_seeds.png", "c_seeds.tif"]


def ome(uuid, body):
    return f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{uuid}">{body}</OME>'


def write_set(folder, images, holder):
    """The metadata are in `holder` or, if that is None, in every file."""
    body = ""
    for names in images:
        body += '<Image><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="11" SizeY="9" SizeC="1" SizeT="1" '
        body += f'SizeZ="{len(names)}" PhysicalSizeX="0.5"><Channel Name="GFP"/>'
        for z, name in enumerate(names):
            body += f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{name}">urn:{name}</UUID></TiffData>'
        body += "</Pixels></Image>"
    if holder and holder.endswith(".ome"):
        (folder / holder).write_text(ome("urn:companion", body))
    for plane, name in zip(PLANES, [name for names in images for name in names], strict=False):
        own = body if holder in (None, name) else f'<BinaryOnly MetadataFile="{holder}"/>'
        tifffile.imwrite(folder / name, plane, description=ome(f"urn:{name}", own), metadata=None)


FILES = [f"x_z{z}.ome.tif" for z in range(3)]


@pytest.mark.parametrize("holder", [None, FILES[0], FILES[2], "x.companion.ome"])
def test_an_ome_set_is_one_picture_with_all_its_files(tmp_path, holder):
    write_set(tmp_path, [FILES], holder)
    pictures = list_pictures(tmp_path, PLAIN, lambda path: json.loads(json.dumps(linked_files(path))))
    assert list(pictures) == ["x"]
    assert {path.name for path in pictures["x"]} == {*FILES, holder} - {None}
    assert picture_files(tmp_path / FILES[1], PLAIN) == pictures["x"]
    picture = open_picture(pictures["x"])
    assert (picture.depth, picture.channels, picture.pixel_size) == (3, ("GFP",), (0.5, 0.5))
    assert np.array_equal([picture.read(z)[..., 0] for z in range(3)], PLANES[:3])


def test_no_file_is_read_that_was_not_given_and_missing_ones_are_named(tmp_path):
    write_set(tmp_path, [FILES], FILES[0])
    with pytest.raises(InputError, match=r"continues in x_z1\.ome\.tif, x_z2\.ome\.tif"):
        open_picture([tmp_path / FILES[0]])
    assert open_picture(tmp_path / FILES[0]).depth == 3
    for gone in (FILES[2], FILES[0]):
        (tmp_path / gone).unlink()
        (paths,) = list_pictures(tmp_path, PLAIN).values()
        with pytest.raises(InputError, match=f"{gone}: .*No such file"):
            open_picture(paths)


@pytest.mark.parametrize("holder", [None, "p0_z0.tif", "p1_z1.tif"])
@pytest.mark.parametrize("depth", [1, 2])
def test_images_that_share_only_their_metadata_are_separate_pictures(tmp_path, holder, depth):
    holder = holder and holder.replace("z1", f"z{depth - 1}")
    write_set(tmp_path, [[f"p{n}_z{z}.tif" for z in range(depth)] for n in (0, 1)], holder)
    pictures = list_pictures(tmp_path, PLAIN)
    assert list(pictures) == (["p0", "p1"] if depth == 2 else ["p0_z0", "p1_z0"])
    for number, paths in enumerate(pictures.values()):
        assert np.array_equal(open_picture(paths).read(depth - 1)[..., 0], PLANES[(number + 1) * depth - 1])


def test_an_ome_file_may_be_renamed_and_a_set_may_be_links(tmp_path):
    write_set(tmp_path, [FILES[:1]], None)
    (tmp_path / FILES[0]).rename(tmp_path / "new.tif")
    assert open_picture(list_pictures(tmp_path, PLAIN)["new"]).channels == ("GFP",)
    write_set(folder := touch(tmp_path / "set"), [FILES], FILES[0])
    for number, name in enumerate(FILES):
        (folder / name).symlink_to((folder / name).rename(tmp_path / str(number)))
    assert np.array_equal(open_picture(list_pictures(folder, PLAIN)["x"]).read(2)[..., 0], PLANES[2])


def test_unread_formats_are_listed_unless_their_export_is_there(tmp_path):
    touch(tmp_path, "a.png", "b.heif", "c.czi", "d.dcm", "e.mrxs")
    assert list(list_pictures(tmp_path, PLAIN)) == list("abcde")
    with pytest.warns(InputWarning, match=r"a\.CR2, e\.mrxs: passed over"):
        found = names_in(touch(tmp_path, "a.CR2", "e.ome.tif"), PLAIN)
    assert (found["a"], list(found)[-1]) == (["a.png"], "e.ome")


def test_listing_photos_opens_no_file_and_loads_no_numpy(tmp_path):
    script = """if True:
        import pathlib, sys
        from regionmetric.files.pictures.listing import PhotoSettings, list_pictures
        assert len(list_pictures(pathlib.Path(sys.argv[1]), PhotoSettings(), links=1)) == 2
        assert "numpy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, touch(tmp_path, "a.png", "b.jpg")], check=True)
