"""CZI and Zarr files are written by their libraries. ND2 and LIF have no writer, so they are built here."""

import struct
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from regionmetric.errors import InputError
from regionmetric.files.pictures.formats.czi import _channel_names
from regionmetric.files.pictures.listing import list_pictures, picture_files
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.tables.sheets import read_sheet
from regionmetric.picture.picture import COLOURS
from regionmetric.settings.photos import PhotoSettings

DATA = np.random.default_rng(0).integers(0, 4000, (2, 3, 20, 31, 2), np.uint16)
"""(t, z, h, w, c)"""
RGB = np.random.default_rng(1).integers(0, 256, (20, 31, 3), np.uint8)


def check(picture, data=DATA):
    assert (picture.times, picture.depth, *picture.shape, len(picture.channels)) == data.shape
    assert picture.dtype == data.dtype
    for plane, pixels in enumerate(data.reshape(-1, *data.shape[2:])):
        assert np.array_equal(picture.read(plane), pixels)
        assert np.array_equal(picture.read(plane, np.s_[3:18, 14:]), pixels[3:18, 14:])


def check_colours(path):
    assert open_picture(path).channels == COLOURS
    check(open_picture(path), RGB[None, None])


def check_cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{path.name}: .*damaged"):
        open_picture(path).read()


@pytest.mark.parametrize(
    ("suffix", "module"), [("czi", "pylibCZIrw.czi"), ("nd2", "nd2"), ("lif", "liffile")]
)
def test_without_the_extra_the_file_fails_by_name(tmp_path, monkeypatch, suffix, module):
    (path := tmp_path / f"a.{suffix}").write_bytes(bytes(100))
    with pytest.raises(InputError, match=path.name):
        open_picture(path)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"{path.name}: .*\[instruments\].*OME-TIFF"):
        open_picture(path)


def test_czi_cut_from_a_larger_recording_with_a_gap_in_its_mosaic(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        for t, z, c in np.ndindex(2, 3, 2):
            plane = {"T": t + 5, "Z": z + 2, "C": c + 1}
            file.write(DATA[t, z, :, :16, c].copy(), (-5, 7), plane)
            file.write(DATA[t, z, :12, 16:, c].copy(), (11, 7), plane)
    scanned = np.ones((20, 31), bool)
    scanned[12:, 16:] = False
    check(picture := open_picture(path), DATA * scanned[..., None])
    assert np.array_equal(picture.visible(4, np.s_[3:18, 14:]), scanned[3:18, 14:])
    assert picture.visible(0, np.s_[:12, :]) is None


def test_czi_channels_in_colour_with_names_only_for_display(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        file.write(RGB[..., ::-1].copy(), plane={"C": 0})
        file.write(RGB[::-1, :, ::-1].copy(), plane={"C": 1})
        file.write_metadata(channel_names={0: "Bright", 1: "Pol"})
    check(picture := open_picture(path), np.dstack([RGB, RGB[::-1]])[None, None])
    assert picture.channels == tuple(f"{name} {colour}" for name in ("Bright", "Pol") for colour in COLOURS)
    xml = (
        '<a><Metadata><Information><Image><Dimensions><Channels><Channel/><Channel Name="GFP"/></Channels>'
        '</Dimensions></Image></Information><DisplaySetting><Channels><Channel Name="DAPI"/>'
        '<Channel Name="x"/></Channels></DisplaySetting></Metadata></a>'
    )
    assert _channel_names(ElementTree.fromstring(xml)) == ["DAPI", "GFP"]


def test_czi(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        for t, z, c in np.ndindex(2, 3, 2):
            plane = {"T": t, "Z": z, "C": c}
            file.write(DATA[t, z, :, :16, c].copy(), (-5, 7), plane)
            file.write(DATA[t, z, :, 16:, c].copy(), (11, 7), plane)
            file.write(DATA[t, z, ::-1, :, c].copy(), (100, 0), plane, scene=1)
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, scale_x=5e-7, scale_y=2.5e-7, scale_z=2e-6)
    with pytest.raises(InputError, match=r"2 images.*photos\.series"):
        open_picture(path)
    check(picture := open_picture(path, PhotoSettings(series=0)))
    check(open_picture(path, PhotoSettings(series=1)), DATA[:, :, ::-1])
    assert (picture.channels, picture.pixel_size, picture.z_step) == (("DAPI", "GFP"), (0.25, 0.5), 2)
    scenes = list(list_pictures(path, PhotoSettings()).values())
    check(open_picture(scenes[0]))
    check(open_picture(scenes[1]), DATA[:, :, ::-1])
    with czi.create_czi(str(path := tmp_path / "colour.czi")) as file:
        file.write(RGB[..., ::-1].copy())
    check_colours(path)
    assert open_picture(path).pixel_size is None
    check_cut(path)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("inside", ["", "A/1/0"])
def test_ome_zarr(tmp_path, version, inside):
    zarr = pytest.importorskip("zarr")
    root = zarr.open_group(folder := tmp_path / "a.zarr", mode="w", zarr_format=version)
    group, datasets = root.create_group(inside) if inside else root, []
    for step in (1, 2):
        data = np.moveaxis(DATA, 4, 1)[..., ::step, ::step][..., : 30 // step]
        group.create_array(f"s{step}", data=data, chunks=(1, 1, 2, 16, 16))
        scale = {"type": "scale", "scale": [30, 1, 2, 250 * step, 0.5 * step]}
        datasets.append({"path": f"s{step}", "coordinateTransformations": [scale]})
    units = ["second", None, "micrometer", "nanometer", "micrometer"]
    axes = [{"name": name, "unit": unit} for name, unit in zip("tczyx", units, strict=True)]
    ome = {"multiscales": [{"axes": axes, "datasets": datasets}], "omero": {"channels": [{"label": "a"}, {}]}}
    group.attrs.update({"ome": ome} if version == 3 else ome)

    paths = list_pictures(tmp_path, PhotoSettings())["a"]
    assert sorted(paths) == sorted(path for path in folder.rglob("*") if path.is_file())
    (tmp_path / "sheet.csv").write_text("image,label\na.zarr,x\n")
    assert picture_files(read_sheet(tmp_path / "sheet.csv", "tag")[0].image, PhotoSettings()) == paths
    check(picture := open_picture(paths), DATA[..., :30, :])
    assert (picture.channels, picture.levels) == (("a", "channel1"), ((20, 30), (10, 15)))
    assert (picture.pixel_size, picture.z_step, picture.time_step) == ((0.25, 0.5), 2, 30)
    assert open_picture(folder, PhotoSettings(level=1)).pixel_size == (0.5, 1)
    zarr.create_array(tmp_path / "bare.zarr", data=RGB, zarr_format=version)
    with pytest.raises(InputError, match=r"bare\.zarr: .*no OME metadata"):
        open_picture(tmp_path / "bare.zarr")


def write_lif(path, data, axes, padding=0):
    """`data` has the `axes`, of which C is the channels and S is blue, green and red."""
    padded = np.pad(data, [(0, padding * (axis == "X")) for axis in axes]).copy()
    strides = dict(zip(axes, padded.strides, strict=True))
    xml, colour = "<Channels>", "S" in axes
    for number in range(data.shape[axes.index(axis := "S" if colour else "C")]):
        xml += (
            f'<ChannelDescription DataType="0" ChannelTag="{(3 - number) * colour}" Min="0" Max="1" Unit="" '
            f'Resolution="{8 * data.itemsize}" NameOfMeasuredQuantity="" LUTName="" IsLUTInverted="0" '
            f'BytesInc="{number * strides[axis]}" BitInc="0"/>'
        )
    xml += "</Channels><Dimensions>"
    for number, (axis, step) in enumerate({"X": 5e-7, "Y": 2.5e-7, "Z": -2e-6, "T": 30}.items(), 1):
        if axis in axes:
            size = data.shape[axes.index(axis)]
            xml += (
                f'<DimensionDescription DimID="{number}" NumberOfElements="{size}" Origin="0" BitInc="0" '
                f'Length="{step * (size - 1)}" Unit="{"ms"[axis == "T"]}" BytesInc="{strides[axis]}"/>'
            )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="p"><Children><Element Name="i"><Data><Image>'
        f"<ImageDescription>{xml}</Dimensions></ImageDescription></Image></Data>"
        '<Memory MemoryBlockID="m"/></Element></Children></Element></LMSDataContainerHeader>'
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, padded.nbytes, 0x2A, 1) + b"m\0"
    path.write_bytes(header + block + padded.tobytes())


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "TZYCX"])
def test_lif(tmp_path, axes):
    pytest.importorskip("liffile")
    write_lif(path := tmp_path / "a.lif", DATA.transpose(["TZYXC".index(axis) for axis in axes]), axes)
    check(picture := open_picture(path))
    assert (picture.pixel_size, picture.z_step, picture.time_step) == ((0.25, 0.5), 2, 30)
    for padding in (0, 1):
        write_lif(path, RGB[..., ::-1], "YXS", padding)
        check_colours(path)
    check_cut(path)


def test_lif_images_without_rows_keep_their_place(tmp_path):
    pytest.importorskip("liffile")
    section = DATA[0, 0, :, :, :1]
    elements, blocks = "", b""
    for number, (name, axes) in enumerate({"line": "CTX", "section": "CZX", "field": "CYX"}.items()):
        write_lif(path := tmp_path / "a.lif", section.transpose(2, 0, 1), axes)
        content = path.read_bytes()
        end = 13 + 2 * struct.unpack_from("<I", content, 9)[0]
        element = content[13:end].decode("utf-16-le").partition("<Children>")[2].partition("</Children>")[0]
        dye = "<ChannelProperty><Key>DyeName</Key><Value>DAPI</Value></ChannelProperty></ChannelDescription>"
        element = element.replace("/></Channels>", f">{dye}</Channels>")
        elements += element.replace('Name="i"', f'Name="{name}"').replace('ID="m"', f'ID="{number}"')
        blocks += content[end : end + 22] + str(number).encode() + content[end + 23 :]
    xml = (
        f'<LMSDataContainerHeader Version="2"><Element Name="p"><Children>{elements}</Children></Element>'
        "</LMSDataContainerHeader>"
    )
    path.write_bytes(
        struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le") + blocks
    )
    assert list(list_pictures(tmp_path, PhotoSettings())) == ["a_field", "a_line", "a_section"]
    with pytest.raises(InputError, match=r"a\.lif: the image 'line' is a scan of a line"):
        open_picture(path, series=0)
    check(picture := open_picture(path, series=1), section[None, None])
    assert (picture.channels, picture.pixel_size) == (("DAPI",), (2, 0.5))
    assert open_picture(path, series=2).pixel_size == (0.25, 0.5)


def variant(name, value):
    """A value in Nikon's binary form of metadata."""
    kind = {bool: 1, int: 2, float: 6, str: 8, dict: 11}[type(value)]
    head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if kind == 11:
        body = b"".join(variant(*item) for item in value.items())
        return (
            head + struct.pack("<IQ", len(value), len(head) + 12 + len(body)) + body + bytes(8 * len(value))
        )
    return head + (
        f"{value}\0".encode("utf-16-le")
        if kind == 8
        else struct.pack({1: "?", 2: "<i", 6: "<d"}[kind], value)
    )


def write_nd2(path, frames, names, loops=None):
    count, height, width, samples = frames.shape
    bits = 8 * frames.itemsize
    attributes = {"uiWidth": width, "uiHeight": height, "uiComp": samples, "uiSequenceCount": count}
    attributes |= {"uiBpcInMemory": bits, "uiBpcSignificant": bits, "uiWidthBytes": frames[0, 0].nbytes}
    planes = {
        f"a{n}": {
            "sDescription": name,
            "pFluorescentProbe": {"m_sName": name},
            "uiCompCount": samples // len(names),
        }
        for n, name in enumerate(names)
    }
    picture = {"bCalibrated": bool(loops), "dCalibration": 0.5}
    picture["sPicturePlanes"] = {"uiCount": len(names), "sPlaneNew": planes}
    chunks = {
        "ImageAttributesLV!": variant("SLxImageAttributes", attributes),
        "ImageMetadataSeqLV|0!": variant("SLxPictureMetadata", picture),
        **({"ImageMetadataLV!": variant("SLxExperiment", loops)} if loops else {}),
        **{f"ImageDataSeq|{n}!": bytes(8) + frame.tobytes() for n, frame in enumerate(frames)},
    }

    def chunk(name, data, room=4072):
        return struct.pack("<IIQ", 0x0ABECEDA, room, len(data)) + name.encode().ljust(room, b"\0") + data

    content, index = chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, data in chunks.items():
        index += name.encode() + struct.pack("<QQ", len(content), len(data))
        content += chunk(name, data)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk("ND2 FILEMAP SIGNATURE NAME 0001!", index))


def test_nd2_positions_are_named(tmp_path):
    pytest.importorskip("nd2")
    place = {"dPosX": 0.0, "dPosY": 0.0, "dPosZ": 0.0, "dPFSOffset": -1.0}
    points = {f"i{number:010}": place | {"dPosName": name} for number, name in enumerate(["B2", "A1"])}
    loops = {"eType": 2, "uLoopPars": {"uiCount": 2, "bUseZ": False, "Points": points}}
    write_nd2(tmp_path / "a.nd2", DATA[:, 0], ["DAPI", "GFP"], loops)
    positions = list_pictures(tmp_path, PhotoSettings())
    assert list(positions) == ["a_A1", "a_B2"]
    check(open_picture(positions["a_A1"]), DATA[1:, :1])


def test_nd2(tmp_path):
    pytest.importorskip("nd2")
    depth = {"eType": 4, "uLoopPars": {"uiCount": 3, "dZStep": 2.0}}
    time = {"uiCount": 2, "dStart": 0.0, "dPeriod": 30_000.0, "dDuration": 0.0}
    loops = {"eType": 1, "uLoopPars": time, "ppNextLevelEx": {"": depth}}
    write_nd2(path := tmp_path / "a.nd2", DATA.reshape(6, 20, 31, 2), ["DAPI", "GFP"], loops)
    check(picture := open_picture(path))
    assert (picture.channels, picture.pixel_size) == (("DAPI", "GFP"), (0.5, 0.5))
    assert (picture.z_step, picture.time_step) == (2, 30)
    time |= {"dPeriod": 0.0, "dAvgPeriodDiff": 500.0, "dDuration": 1000.0}
    write_nd2(path, DATA.reshape(6, 20, 31, 2), ["DAPI", "GFP"], loops)
    assert open_picture(path).time_step == 0.5
    write_nd2(path, RGB[None, ..., ::-1], ["Brightfield"])
    check_colours(path)
    assert open_picture(path).pixel_size is None
    check_cut(path)
