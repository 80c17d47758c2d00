"""The makers' dialects of TIFF, and the slides that OpenSlide reads."""

import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from regionmetric.errors import InputError
from regionmetric.files.digests import digest_of
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.marks.labels import box_as_stored, read_label_image
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.raster import step_in
from regionmetric.files.pictures.slide_parts import without_slide_parts

GREY = np.random.default_rng(0).integers(0, 255, (32, 48), np.uint8)
RAMP = np.dstack([*np.indices((32, 48)) * 4, np.full((32, 48), 90)]).astype(np.uint8)


def jpeg(pixels, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=95, **options)
    return stream.getvalue()


def test_qptiff_names_its_channels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for tags in ("<Name>DAPI</Name>", "<Name>Cy5</Name><Biomarker>CD8</Biomarker>"):
            text = f'<?xml version="1.0" encoding="utf-16"?><Description>{tags}</Description>'
            file.write(GREY, description=text, software="PerkinElmer-QPI", metadata=None)
    assert open_picture(tmp_path / "a.tif").channels == ("DAPI", "CD8")


@pytest.mark.parametrize(("state", "size"), [("on", (0.7, 0.65)), ("off", None)])
def test_metamorphs_calibration(tmp_path, state, size):
    values = [("state", "bool", state), ("x", "float", 0.65), ("y", "float", 0.7), ("units", "string", "um")]
    props = "".join(f'<prop id="spatial-calibration-{a}" type="{b}" value="{c}"/>' for a, b, c in values)
    text = f"<MetaData><PlaneInfo>{props}</PlaneInfo></MetaData>"
    tifffile.imwrite(tmp_path / "a.tif", GREY, description=text, software="MetaSeries", metadata=None)
    assert open_picture(tmp_path / "a.tif").pixel_size == size


@pytest.mark.parametrize(
    ("value", "unit", "size"),
    [
        (2, "\\u03BCm", 2),
        (2, "\\u00C5", 2e-4),
        (2, "\\u212B", 2e-4),
        (2e-5, "inch", 0.508),
        (1 / 600, "inch", None),
    ],
)
def test_imagejs_units(value, unit, size):
    assert step_in("X", value, unit) == size


def test_a_small_pyramid_is_a_picture_and_its_attachments_are_passed_over(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(RAMP, subifds=1, tile=(16, 16))
        file.write(RAMP[::2, ::2], subfiletype=1, tile=(16, 16))
        for name in ("label image", "macro image"):
            file.write(RAMP[:9], metadata={"Name": name})
    assert not open_picture(tmp_path / "a.ome.tif").is_slide
    assert open_picture(tmp_path / "a.ome.tif", level=1).shape == (16, 24)


def write_tiff(path, tags, data):
    """One strip of RAMP's size, at offset 8. Each tag has one or two short values."""
    tags |= {256: [48], 257: [32], 258: [8], 262: [6], 273: [8], 277: [3], 278: [32], 279: [len(data)]}
    entries = [struct.pack("<HHIHH", key, 3, len(v), *[*v, 0][:2]) for key, v in sorted(tags.items())]
    header = b"II*\0" + struct.pack("<I", 8 + len(data))
    path.write_bytes(header + data + struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("kind", ["subsampled", "old jpeg"])
def test_what_only_libtiff_decodes(tmp_path, kind, orientation):
    tags = {274: [orientation], 530: [2, 2]}
    if kind == "subsampled":
        planes = np.asarray(Image.fromarray(RAMP).convert("YCbCr"))
        luma = planes[..., 0].reshape(16, 2, 24, 2).swapaxes(1, 2).reshape(16, 24, 4)
        write_tiff(tmp_path / "a.tif", tags | {259: [1]}, np.dstack([luma, planes[::2, ::2, 1:]]).tobytes())
    else:
        data = jpeg(RAMP)
        write_tiff(tmp_path / "a.tif", tags | {259: [6], 512: [1], 513: [8], 514: [len(data)]}, data)
    upright = np.rot90(RAMP, {1: 0, 3: 2, 6: 3}[orientation])
    assert np.abs(open_picture(tmp_path / "a.tif").read().astype(int) - upright).max() < 10


@pytest.mark.parametrize("orientation", range(2, 9))
def test_labels_lie_on_micrographs_and_on_photos(tmp_path, orientation):
    tags = [(274, "H", 1, orientation)]
    tifffile.imwrite(tmp_path / "cells.tif", GREY, extratags=tags)
    tifffile.imwrite(tmp_path / "photo.tif", np.dstack([GREY] * 3), extratags=tags)
    cells, photo = open_picture(tmp_path / "cells.tif"), open_picture(tmp_path / "photo.tif")
    image = Image.fromarray(GREY)
    image.getexif()[274] = orientation
    upright = ImageOps.exif_transpose(image)
    assert np.array_equal(cells.read()[..., 0], GREY) and np.array_equal(photo.read()[..., 0], upright)
    assert np.array_equal(read_label_image(tmp_path / "cells.tif", cells), GREY)
    assert np.array_equal(read_label_image(tmp_path / "cells.tif", photo), upright)

    # The page of version 0.2 showed the micrograph turned.
    upright.save(strokes := tmp_path / "cells.png", exif=b"")
    note = {"cells": {"photo": "cells.tif", "digest": digest_of(strokes.read_bytes())}}
    (tmp_path / ".photos.json").write_text(json.dumps(note))
    assert np.array_equal(read_label_image(strokes, cells), GREY)
    x0, y0, x1, y1 = box_as_stored((1, 2, 7, 5), strokes, cells)
    assert sorted(GREY[y0:y1, x0:x1].flat) == sorted(np.asarray(upright)[2:5, 1:7].flat)


def test_labelled_cells_lie_on_a_micrograph_with_their_tag(tmp_path):
    ids = np.zeros((20, 30), "u1")
    ids[2:5, 3:6] = 1
    tifffile.imwrite(path := tmp_path / "cells.tif", ids, extratags=[(274, "H", 1, 3)])
    assert np.allclose(read_cells(path, shape=open_picture(path)).xy, [[4, 3]], atol=0.5)


def write_leica(path):
    """A region of 48 x 32 pixels at x = 64, y = 32 of the glass."""

    def image(page, view, size):
        return (
            f'<image name="{page}"><pixels><dimension {size} r="0" ifd="{page}"/></pixels><view {view}/>'
            "<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings>"
            "<illuminationSettings><illuminationSource>brightfield</illuminationSource>"
            "</illuminationSettings></scanSettings></image>"
        )

    size, glass = 'sizeX="48" sizeY="32"', 'sizeX="96000" sizeY="64000"'
    text = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f"<collection {glass}>"
        + image(0, f'{glass} offsetX="0" offsetY="0"', size)
        + image(1, 'sizeX="24000" sizeY="16000" offsetX="32000" offsetY="16000"', size)
        + "</collection></scn>"
    )
    with tifffile.TiffWriter(path) as file:
        file.write(RAMP[::-1], tile=(16, 16), description=text, metadata=None)
        file.write(RAMP, tile=(16, 16), compression="zlib", metadata=None)


def test_a_slide_counts_from_its_bounds(tmp_path):
    pytest.importorskip("openslide")
    write_leica(tmp_path / "a.scn")
    picture = open_picture(tmp_path / "a.scn")
    assert picture.is_slide and np.array_equal(picture.read(), RAMP)
    assert np.array_equal(picture.read(0, np.s_[5:9, 20:40]), RAMP[5:9, 20:40])


def test_without_openslide_a_slide_that_needs_it_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("regionmetric.files.pictures.formats.openslide.find_spec", lambda _: None)
    xmp = [(700, "B", 9, b"<iScan />")]
    tifffile.imwrite(tmp_path / "a.tif", RAMP, description="Label Image", extratags=xmp, metadata=None)
    with pytest.raises(InputError, match="extra `slides`"):
        open_picture(tmp_path / "a.tif")


def test_a_vms_slide_is_one_picture(tmp_path):
    pytest.importorskip("openslide")
    (tmp_path / "a.jpg").write_bytes(jpeg(RAMP, restart_marker_blocks=2, subsampling=0))
    (tmp_path / "map.jpg").write_bytes(jpeg(RAMP[:16, :16], restart_marker_blocks=2, subsampling=0))
    keys = "NoLayers=1\nNoJpegColumns=1\nNoJpegRows=1\nImageFile=a.jpg\nMapFile=map.jpg\n"
    (tmp_path / "a.vms").write_text(f"[Virtual Microscope Specimen]\n{keys}")
    assert without_slide_parts(sorted(tmp_path.iterdir())) == [tmp_path / "a.vms"]
    assert np.abs(open_picture(tmp_path / "a.vms").read().astype(int) - RAMP).max() < 10


def write_dicom(path: Path, pixels, number):
    def element(tag, kind, value):
        if isinstance(value, int):
            value = struct.pack("<I" if kind == "UL" else "<H", value)
        elif isinstance(value, str):
            value = value.encode() + (b"\0" if kind == "UI" else b" ") * (len(value) % 2)
        length = struct.pack("<xxI" if kind == "OB" else "<H", len(value))
        return struct.pack("<HH", *divmod(tag, 2**16)) + kind.encode() + length + value

    slide = "1.2.840.10008.5.1.4.1.1.77.1.6"
    height, width = pixels.shape[:2]
    meta = element(0x20002, "UI", slide) + element(0x20010, "UI", "1.2.840.10008.1.2.1")
    numbers = {0x10: height, 0x11: width, 0x100: 8, 0x101: 8, 0x102: 7, 0x103: 0}
    elements = [
        (0x20000, "UL", len(meta)),
        meta,
        (0x80008, "CS", "ORIGINAL\\PRIMARY\\VOLUME\\NONE"),
        (0x80016, "UI", slide),
        (0x80018, "UI", f"1.2.{number}"),
        (0x20000E, "UI", "1.2.99"),
        (0x209311, "CS", "TILED_FULL"),
        (0x280002, "US", 3),
        (0x280004, "CS", "RGB"),
        (0x280006, "US", 0),
        (0x280008, "IS", "1"),
        *((0x280000 + key, "US", value) for key, value in numbers.items()),
        (0x480006, "UL", width),
        (0x480007, "UL", height),
        (0x7FE00010, "OB", pixels.tobytes()),
    ]
    content = b"".join(part if isinstance(part, bytes) else element(*part) for part in elements)
    path.write_bytes(bytes(128) + b"DICM" + content)


def test_a_dicom_slide_is_one_picture(tmp_path):
    pytest.importorskip("openslide")
    write_dicom(tmp_path / "a.dcm", RAMP[::2, ::2], 1)
    write_dicom(tmp_path / "b.dcm", RAMP, 2)
    picture = open_picture(tmp_path / "b.dcm")
    assert picture.levels == ((32, 48), (16, 24)) and np.array_equal(picture.read(), RAMP)
    assert without_slide_parts(sorted(tmp_path.iterdir())) == [tmp_path / "b.dcm"]
