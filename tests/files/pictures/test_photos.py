import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.pictures.photos import open_picture, white_level
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.specs import common_spec
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.photos import PhotoSettings
from regionmetric.settings.run import Settings
from tests.scenes import read_photo

RGB = np.random.default_rng(0).integers(0, 256, (12, 17, 3), np.uint8)
GREY = RGB[..., 0]


def as_rgb(grey):
    return np.dstack([grey] * 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_as_pillow_applies_it(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}", exif=exif)
    with Image.open(path) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    assert np.array_equal(read_photo(path), upright)
    assert open_picture(path).shape == upright.shape[:2] == ((12, 17) if orientation < 5 else (17, 12))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("block", [b"nonsense", b"II*\0", b"II*\0\xff\0\0\0"])
def test_damaged_exif_does_not_spoil_the_photo(tmp_path, suffix, block):
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}", exif=b"Exif\0\0" + block)
    assert read_photo(path).shape == RGB.shape


def test_tiff_orientation_is_applied(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.rot90(RGB), extratags=[(274, "H", 1, 6)])
    assert np.array_equal(read_photo(path), RGB)
    assert open_picture(path).shape == (12, 17)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, suffix) for mode in ("RGBA", "L", "LA", "P", "1") for suffix in (".png", ".tif")]
    + [
        ("CMYK", ".tif"),
        ("CMYK", ".jpg"),
        ("YCbCr", ".tif"),
        ("LAB", ".tif"),
        ("P", ".gif"),
        ("RGB", ".bmp"),
    ],
)
def test_every_mode_equals_its_rgb_form(tmp_path, mode, suffix):
    Image.fromarray(np.dstack([RGB, GREY])).convert("RGBA" if "A" in mode[-1] else "RGB").convert(mode).save(
        path := tmp_path / f"a{suffix}"
    )
    with Image.open(path) as image:
        # Pillow cannot decode the uncompressed YCbCr that it writes.
        source = Image.fromarray(RGB).convert(mode) if mode == "YCbCr" else image
        assert np.array_equal(read_photo(path), np.asarray(source.convert("RGB")))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw"},
        {"tile": (16, 16)},
        {"bigtiff": True},
        {"byteorder": ">"},
        {"planarconfig": "separate"},
    ],
)
def test_tiff_layouts(tmp_path, options):
    data = np.moveaxis(RGB, 2, 0) if "planarconfig" in options else RGB
    tifffile.imwrite(path := tmp_path / "a.tif", data.astype(np.uint16) * 257, photometric="rgb", **options)
    assert np.array_equal(read_photo(path), RGB)


def test_jpeg_inside_tiff_and_white_as_zero(tmp_path):
    tifffile.imwrite(
        path := tmp_path / "a.tif", np.full((16, 16, 3), (200, 40, 90), np.uint8), compression="jpeg"
    )
    assert np.abs(read_photo(path).astype(int) - (200, 40, 90)).max() <= 2
    tifffile.imwrite(path, 255 - GREY, photometric="miniswhite")
    assert np.array_equal(read_photo(path), as_rgb(GREY))


def test_the_content_tells_the_format(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", "PNG")
    assert np.array_equal(read_photo(path), RGB)


@pytest.mark.parametrize("white", [255, 4095, 65535])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("clean", [GREY, RGB], ids=["grey", "colour"])
def test_16_bits_keep_their_contrast(tmp_path, white, suffix, clean):
    deep, path = np.rint(clean * (white / 255)).astype(np.uint16), tmp_path / f"a{suffix}"
    path.write_bytes(imagecodecs.png_encode(deep)) if suffix == ".png" else tifffile.imwrite(path, deep)
    assert white_level(path) == white
    assert np.array_equal(read_photo(path), clean if clean.ndim == 3 else as_rgb(clean))


def test_a_dim_photo_stays_dim_on_the_common_scale(tmp_path):
    paths = [tmp_path / name for name in ("bright.tif", "dim.tif", "plain.png", "later.tif")]
    for path, value in zip(paths, (4000, 800, 0, 9000), strict=True):
        Image.fromarray(np.full((4, 4), value, np.uint16) if value else GREY).save(path)

    def common_white(settings, count):
        levels = Pictures(Graph(), settings).white_levels((path,) for path in paths[:count])
        return common_spec(METHODS["nime-ck"], settings, [], [], lambda: levels).white

    settings = PhotoSettings(white=common_white(Settings(), 3))
    assert settings.white == 4095
    assert [read_photo(path, settings)[0, 0, 0] for path in paths[:3]] == [249, 50, GREY[0, 0]]
    assert common_white(Settings(photos=settings), 4) == 4095
    with pytest.warns(InputWarning, match="later.tif.*9000.*photos.white"):
        assert read_photo(paths[3], settings).min() == 255


def test_a_hot_pixel_that_darkens_the_photo_is_pointed_out(tmp_path):
    pixels = np.full((50, 50), 300, np.uint16)
    pixels[0, 0] = 65535
    tifffile.imwrite(path := tmp_path / "a.tif", pixels)
    with pytest.warns(InputWarning, match="almost black.*photos.white"):
        read_photo(path)


@pytest.mark.parametrize("scale", [1, 255])
def test_floats(tmp_path, scale):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB.astype(np.float32) / scale, photometric="rgb")
    assert np.array_equal(read_photo(path), RGB)


STACK = np.random.default_rng(1).integers(0, 256, (5, 12, 17), np.uint8)


@pytest.mark.parametrize("writer", ["tifffile", "pillow", "gif"])
def test_several_pages_need_the_setting(tmp_path, writer):
    path, pages = tmp_path / ("a.gif" if writer == "gif" else "a.tif"), list(map(Image.fromarray, STACK))
    if writer == "tifffile":
        tifffile.imwrite(path, STACK)
    else:
        pages[0].save(path, save_all=True, append_images=pages[1:])
    with pytest.raises(InputError, match=r"5 pages.*12, 17.*photos\.page"):
        read_photo(path)
    with pytest.raises(InputError, match="0 to 4"):
        read_photo(path, PhotoSettings(page=5))
    assert np.array_equal(read_photo(path, PhotoSettings(page=3)), as_rgb(STACK[3]))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (STACK, {"imagej": True, "metadata": {"axes": "CYX"}}),
        (STACK, {"ome": True, "metadata": {"axes": "CYX"}}),
        (STACK, {}),
        (np.moveaxis(STACK, 0, 2), {"photometric": "minisblack", "planarconfig": "contig"}),
        (np.moveaxis(STACK, 0, 2), {}),
    ],
    ids=["imagej", "ome", "plain", "interleaved", "channels-last"],
)
def test_up_to_three_of_many_channels_are_shown_as_colours(tmp_path, data, options):
    tifffile.imwrite(path := tmp_path / "a.tif", data, **options)
    with pytest.raises(InputError, match="channels 0 to 4"):
        read_photo(path, PhotoSettings(channels=[5]))
    assert np.array_equal(read_photo(path, PhotoSettings(channels="4,0,2")), np.dstack(STACK[[4, 0, 2]]))
    assert np.array_equal(read_photo(path, PhotoSettings(channels=1)), as_rgb(STACK[1]))
    assert open_picture(path, PhotoSettings(channels=1)).shape == (12, 17)


def test_page_and_channels_together(tmp_path):
    data = np.stack([STACK, 255 - STACK])
    tifffile.imwrite(path := tmp_path / "a.tif", data, imagej=True, metadata={"axes": "ZCYX"})
    photo = read_photo(path, PhotoSettings(page=1, channels=[3, 1]))
    assert np.array_equal(photo, np.dstack([data[1, 3], data[1, 1], 0 * GREY]))


def test_a_slide_is_read_at_the_chosen_level(tmp_path):
    slide = np.kron(RGB, np.ones((4, 4, 1), np.uint8))
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        writer.write(slide, subifds=1, tile=(16, 16))
        writer.write(RGB, subfiletype=1, tile=(16, 16))
    with pytest.raises(InputError, match=r"2 levels.*\(48, 68, 3\), \(12, 17, 3\).*photos\.level"):
        read_photo(path, PhotoSettings(level=2))
    assert np.array_equal(read_photo(path), slide)
    assert np.array_equal(read_photo(path, PhotoSettings(level=1)), RGB)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (1, 1, 3), (3, 1, 3)])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_tiny_images(tmp_path, shape, suffix):
    Image.fromarray(np.full(shape, 9, np.uint8)).save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(read_photo(path), np.full((*shape[:2], 3), 9))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp"])
@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (0.01, "damaged"), (0.7, "truncated|damaged")])
def test_a_cut_file_fails_by_name(tmp_path, suffix, kept, cause):
    Image.fromarray(np.tile(RGB, (4, 4, 1))).save(path := tmp_path / f"broken{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=f"broken{suffix}: .*({cause})"):
        read_photo(path)


def test_other_failures_name_the_file_and_the_cause(tmp_path):
    (tmp_path / "notes.png").write_text("not an image")
    tifffile.imwrite(tmp_path / "gap.tif", np.array([[0.5, np.nan]], np.float32))
    for name, cause in [
        ("notes.png", "not an image"),
        ("gap.tif", "1 of .* NaN"),
        ("gone.png", "no such file"),
    ]:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_photo(tmp_path / name)


def png_header(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"")


@pytest.mark.filterwarnings("error")
def test_a_size_within_the_limit_passes_without_decoding(tmp_path):
    (path := tmp_path / "a.png").write_bytes(png_header(15_000, 10_000))
    assert open_picture(path).shape == (10_000, 15_000)


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address space limit")
def test_over_the_limit_is_refused_from_the_header_under_a_memory_cap(tmp_path):
    (tmp_path / "over.png").write_bytes(png_header(15_001, 10_000))
    (tmp_path / "far.png").write_bytes(png_header(60_000, 60_000))
    tifffile.imwrite(tmp_path / "slide.tif", shape=(20_000, 20_000), dtype=np.uint8)
    script = """if True:
        import pathlib, resource, sys
        from regionmetric.files.pictures import photos
        from regionmetric.files.pictures.formats import plain
        from regionmetric.files.pictures.formats import tiff
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
        for path in pathlib.Path(sys.argv[1]).iterdir():
            try:
                photos.single_plane(photos.open_picture(path)).rgb()
            except ValueError as error:
                print(error)
    """
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("over the limit of 150 megapixels") == 3
    assert not done.stderr
