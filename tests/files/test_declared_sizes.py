"""A small file that declares a huge content is read or refused at once."""

import json
import re
import time
import zipfile
import zlib
from contextlib import contextmanager, nullcontext

import h5py
import numpy as np
import openpyxl
import pytest
import tifffile
from scipy import io, sparse

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.bags.read import read_bags
from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.tables.delimited import read_table

PLANE = np.zeros((16, 16), "u2")
OME = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" {}>{}</OME>'
MODULO = (
    '<StructuredAnnotations><XMLAnnotation ID="a" Namespace="openmicroscopy.org/omero/dimension/modulo">'
    '<Value><Modulo><ModuloAlongT Type="lifetime" Start="0" End="4e8"/></Modulo></Value>'
    "</XMLAnnotation></StructuredAnnotations>"
)
ROWS = [["image", "label"], *([f"t{number}.png", "benign"] for number in range(8))]


@contextmanager
def quickly(refusal=None):
    start = time.process_time()
    with pytest.raises(InputError, match=refusal) if refusal else nullcontext():
        yield
    assert time.process_time() - start < 5


def ome_image(data="<TiffData/>", **sizes):
    sizes = {"X": 16, "Y": 16, "Z": 1, "C": 1, "T": 1} | sizes
    declared = " ".join(f'Size{axis}="{size}"' for axis, size in sizes.items())
    return f'<Image ID="i"><Pixels DimensionOrder="XYZCT" Type="uint16" {declared}>{data}</Pixels></Image>'


@pytest.mark.parametrize(
    "content",
    [
        ome_image(Z=20_000, T=20_000),
        ome_image(X=320_000, Y=320_000),
        ome_image('<TiffData PlaneCount="400000000"/>'),
        ome_image(Z=1000, T=1000) * 400,
        MODULO + ome_image(),
    ],
    ids=["planes", "sides", "run", "images", "modulo"],
)
def test_an_ome_header_with_too_many_planes_is_refused(tmp_path, content):
    path = tmp_path / "x.ome.tif"
    tifffile.imwrite(path, PLANE, description=OME.format("", content), metadata=None)
    for read in (open_picture, lambda path: read_label_image(path, PLANE.shape)):
        with quickly(r"x\.ome\.tif: its header declares [\d,]+ planes"):
            read(path)


def test_so_is_a_companion(tmp_path):
    path, companion = tmp_path / "x.ome.tif", tmp_path / "x.companion.ome"
    link = '<TiffData><UUID FileName="x.ome.tif">urn:uuid:1</UUID></TiffData>'
    companion.write_text(OME.format('UUID="urn:uuid:0"', ome_image(link, Z=20_000, T=20_000)))
    pointer = '<BinaryOnly MetadataFile="x.companion.ome" UUID="urn:uuid:0"/>'
    tifffile.imwrite(path, PLANE, description=OME.format('UUID="urn:uuid:1"', pointer), metadata=None)
    with quickly("declares 400,000,000 planes"):
        open_picture([path, companion])


def test_imagej_and_tifffile_headers_with_too_many_planes(tmp_path):
    path = tmp_path / "x.tif"
    imagej = "ImageJ=1.53\nimages=400000000\nslices=20000\nframes=20000\nhyperstack=true\n"
    shaped = json.dumps({"shape": [20_000, 20_000, 16, 16]})
    for description, compression in ((imagej, None), (imagej, "zlib"), (shaped, None)):
        tifffile.imwrite(path, PLANE, description=description, metadata=None, compression=compression)
        for read in (open_picture, lambda path: read_label_image(path, PLANE.shape)):
            with quickly("planes x channels"):
                read(path)


@pytest.mark.parametrize(
    ("shape", "refusal"),
    [
        ((20_000, 1, 20_000, 16, 16), "planes x channels"),
        ((900, 1, 900, 16, 16), "holds next to no data"),
        ((1, 1, 1, 200_000, 200_000), "holds next to no data"),
    ],
)
def test_a_zarr_folder_without_its_chunks_is_refused(tmp_path, shape, refusal):
    group = pytest.importorskip("zarr").open_group(tmp_path / "x.zarr", mode="w")
    group.create_array("0", shape=shape, chunks=(1, 1, 1, 16, 16), dtype="u2")
    group.attrs["multiscales"] = [{"datasets": [{"path": "0"}]}]
    with quickly(refusal):
        open_picture(tmp_path / "x.zarr")


def test_a_matlab_matrix_that_is_all_but_empty_is_refused(tmp_path):
    io.savemat(tmp_path / "x.mat", {"targets": sparse.csc_array((2_000_000, 2000))}, do_compression=True)
    with quickly(r"x\.mat.*targets declares the shape \(2000000, 2000\)"):
        read_bags(tmp_path / "x.mat")


def test_an_arff_file_with_many_attributes_is_read(tmp_path):
    count = 60_000
    lines = ["@relation r", "@attribute id string", "@attribute bag relational"]
    lines += [*(f"@attribute f{number} numeric" for number in range(count)), "@end bag"]
    lines += ["@attribute class {a,b}", "@data", f'x,"{",".join(["1"] * count)}",a']
    (tmp_path / "x.arff").write_text("\n".join(lines))
    with quickly():
        assert read_bags(tmp_path / "x.arff").instances.shape == (1, count)


@pytest.mark.parametrize("name", ["weights", "record.json"])
def test_an_hdf5_dataset_without_its_data_is_refused(tmp_path, name):
    path = tmp_path / "model.h5"
    store.write(path, {"weights": np.ones((2, 3))}, "model")
    with h5py.File(path, "r+") as file:
        text = bytes(file["record.json"][()]).replace(b"[2, 3]", b"[40000, 40000]")
        del file["record.json"]
        file["record.json"] = np.bytes_(text)
        file.attrs["checksum"] = zlib.crc32(text)
        del file[name]
        file.create_dataset(name, (40_000, 40_000), float, chunks=True)
    with quickly(r"model\.h5: damaged.*holds far less"):
        store.read(path, "model")


def test_an_array_of_zeros_is_no_such_dataset(tmp_path):
    store.write(tmp_path / "x.h5", {"mask": np.zeros((6000, 6000), np.uint8)}, "model")
    assert store.read(tmp_path / "x.h5", "model")["mask"].shape == (6000, 6000)


def write_book(path, cells=(), formatted=(), edit=None):
    """The table `ROWS` with further `cells`. `edit` is a pattern in the sheet's XML and its replacement."""
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    for place, value in cells:
        book.active.cell(*place, value)
    for place in formatted:
        book.active[place].font = openpyxl.styles.Font(bold=True)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(*edit, content) if edit and "sheet1" in name else content)
    return path


@pytest.mark.parametrize(
    "oddity",
    [
        {"formatted": ["XFD1", "A1048576"]},
        {"formatted": [f"XFD{row}" for row in range(1, 3000)]},
        {
            "edit": (
                rb"</sheetData>",
                b'</sheetData><mergeCells><mergeCell ref="D20:XFD1048576"/></mergeCells>',
            )
        },
        {"edit": (rb'<dimension ref="[^"]*"', b'<dimension ref="A1:A3"')},
        {"edit": (rb'<dimension ref="[^"]*"', b'<dimension ref="B4:B5"')},
        {"cells": [((1, 16_384), "note")]},
    ],
    ids=["corners", "far column", "merged", "stale end", "stale start", "far heading"],
)
def test_a_workbook_is_read_whole_whatever_its_extent(tmp_path, oddity):
    path = write_book(tmp_path / "x.xlsx", **oddity)
    with quickly():
        table = read_table(path, "image")
    assert [row[:2] for row in table.rows] == ROWS[1:] and table.row_numbers == [*range(2, 10)]


@pytest.mark.parametrize(
    ("oddity", "refusal"),
    [
        ({"cells": [((1_048_576, 16_384), "x")]}, "row 1048576 has more cells than the header"),
        ({"cells": [((n, n), 1) for n in range(10, 5000)]}, "scattered over 4,999 rows"),
        ({"edit": (rb'<row r="9"', b'<row r="4000000000"')}, "rows beyond row 1,048,576"),
    ],
)
def test_stray_values_in_a_workbook_are_refused(tmp_path, oddity, refusal):
    path = write_book(tmp_path / "x.xlsx", **oddity)
    with quickly(refusal):
        read_table(path, "image")
