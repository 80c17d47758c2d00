"""Whatever a file holds, a reader gives valid data or an InputError that names the file."""

import io
import json

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.marks.legend import read_legend
from regionmetric.files.marks.seeds import read_trimap
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.tables.sheets import read_sheet
from tests.scenes import read_photo, read_seeds

pytestmark = pytest.mark.filterwarnings("ignore")


def attempt(read, path, *arguments):
    try:
        return read(path, *arguments)
    except InputError as error:
        assert path.name in str(error)
        return None


def check_image_readers(path, shape):
    if (photo := attempt(read_photo, path)) is not None:
        assert (photo.dtype, photo.shape) == (np.uint8, (*open_picture(path).shape, 3))
    for read in (read_seeds, read_trimap):
        if seeds := attempt(read, path, shape):
            assert (seeds.labels.dtype, seeds.labels.shape) == (np.uint8, shape)
            assert len(seeds.classes) > 1
            assert sorted(seeds.colours) == seeds.classes
    if (truth := attempt(read_truth, path, shape)) is not None:
        assert (truth.dtype, truth.shape) == (np.uint8, shape)
    if cells := attempt(read_cells, path, None, None, shape):
        assert cells.label_image.max() == len(cells)


def check_cells(cells):
    if cells is not None:
        assert cells.xy.shape == (len(cells), 2)
        assert np.isfinite(cells.xy).all()
        assert cells.select(cells.columns, allow_missing=True).shape == (len(cells), len(cells.columns))
        assert not np.isinf(cells.measurements).any()


def sample(form):
    pixels = np.zeros((10, 12, 3), np.uint8)
    pixels[2:5, 2:9], pixels[7:, 1:5] = (255, 0, 0), (0, 0, 255)
    buffer = io.BytesIO()
    if form == "PNG 16":
        return imagecodecs.png_encode(pixels.astype(np.uint16) * 257)
    if form == "TIFF tiled":
        tifffile.imwrite(buffer, pixels, tile=(16, 16), compression="zlib")
    else:
        kind, mode = form.split()
        Image.fromarray(pixels).convert(mode).save(buffer, kind)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "form", ["PNG RGBA", "PNG P", "PNG 16", "JPEG RGB", "GIF P", "BMP P", "TIFF P", "TIFF tiled"]
)
@given(
    changes=st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=3), cut=st.integers(0, 9)
)
def test_damaged_images(tmp_path, form, changes, cut):
    data = bytearray(sample(form))
    for position, value in changes:
        data[position % len(data)] = value
    (path := tmp_path / "damaged.png").write_bytes(data[: len(data) - cut**2])
    check_image_readers(path, (10, 12))


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
@given(data=st.data())
def test_images_of_any_values(tmp_path, channels, data):
    dtype = data.draw(st.sampled_from(["u1", "u1", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "?"]))
    shape = data.draw(arrays.array_shapes(min_dims=2, max_dims=2, max_side=7))
    pixels = data.draw(arrays.arrays(dtype, shape + (channels if dtype != "?" else ())))
    tifffile.imwrite(
        path := tmp_path / "any.tif", pixels, photometric="rgb" if pixels.shape[2:] > (2,) else None
    )
    check_image_readers(path, shape)


CELLS = st.sampled_from(
    ["", "1", "1,5", "1.234", "nan", "1e999", '"', "'=", "a|b", "~x", "..", "/", "a.png", "²"]
)
ROWS = st.lists(st.lists(CELLS | st.text(max_size=3), max_size=5), max_size=5)


@given(rows=ROWS, delimiter=st.sampled_from(",;\t"), header=st.booleans())
def test_any_table(tmp_path, rows, delimiter, header):
    (tmp_path / "a.png").touch()
    for names in (["x", "y", "label", "a", "image"], ["image", "label", "group", "fold", "cells"]):
        (path := tmp_path / "any.csv").write_text(
            "\n".join(map(delimiter.join, [names] * header + rows)), "utf-8"
        )
        check_cells(attempt(read_cells, path))
        for job in ("diagnose", "tag"):
            sheet = attempt(read_sheet, path, job) or []
            assert len({row.id for row in sheet}) == len(sheet)
            assert all((row.image or row.cells).is_file() for row in sheet)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "cell", "Point", "#ff0000"]),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["name", "names", "1"]), inner)
    ),
    max_leaves=6,
)
FEATURES = {
    "features": [
        {
            "geometry": {"type": "Polygon", "coordinates": [[[0, 0], [3, 0], [0, 3]]]},
            "properties": {"objectType": "cell", "classification": {"name": "a"}, "measurements": {"m": 1}},
        }
    ]
}
LEGEND = {"format": 1, "classes": {"1": {"name": "a", "colour": "#ff0000"}}, "boxes": {"a": [0, 0, 5, 5]}}


def with_one_part(content, value):
    """Every form of `content` in which one part is replaced by `value`."""
    yield value
    if isinstance(content, dict):
        yield from (content | {key: new} for key in content for new in with_one_part(content[key], value))
    elif isinstance(content, list):
        yield from ([new, *content[1:]] for new in with_one_part(content[0], value))


@given(value=JSON)
def test_any_json(tmp_path, value):
    for content in with_one_part(FEATURES, value):
        (path := tmp_path / "any.geojson").write_text(json.dumps(content))
        check_cells(attempt(read_cells, path))
    for content in with_one_part(LEGEND, value):
        (path := tmp_path / "legend.json").write_text(json.dumps(content))
        if legend := attempt(read_legend, path):
            assert all(1 <= key <= 255 and isinstance(name, str) for key, name in legend.names.items())
            assert all(x0 < x1 and y0 < y1 for x0, y0, x1, y1 in legend.boxes.values())
