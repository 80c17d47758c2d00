import io

import numpy as np
import pytest
import tifffile

from regionmetric.errors import InputError
from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.marks.masks import label_stack_tiff
from regionmetric.files.marks.seeds import read_trimap, stroke_colours
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.photos import open_picture
from regionmetric.picture.picture import Picture
from tests.scenes import read_seeds

pytestmark = pytest.mark.filterwarnings("error")

LABELS = np.zeros((3, 12, 17), np.uint8)
LABELS[0, 5:7, 6:10], LABELS[2, :2] = 2, 5
STACK = Picture.of(np.zeros((3, 12, 17, 2)))
ON_ONE_CHANNEL = np.stack([0 * LABELS, LABELS], axis=1)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (LABELS.astype("i4"), {"photometric": "minisblack", "compression": "zlib"}),
        (LABELS.astype("i8"), {"photometric": "rgb", "planarconfig": "separate"}),
        (LABELS, {"photometric": "rgb", "planarconfig": "separate"}),
        (LABELS, {"photometric": "minisblack", "metadata": None}),
        (LABELS.astype("f4"), {"imagej": True, "metadata": {"axes": "ZYX"}}),
        (LABELS, {"ome": True, "metadata": {"axes": "ZYX"}}),
        (ON_ONE_CHANNEL, {"imagej": True, "metadata": {"axes": "ZCYX"}}),
        (ON_ONE_CHANNEL.swapaxes(0, 1), {"photometric": "minisblack"}),
    ],
)
def test_stacks_as_napari_and_fiji_save_them(tmp_path, data, options):
    tifffile.imwrite(path := tmp_path / "a.tif", data, **options)
    seeds = read_seeds(path, STACK)
    assert (seeds.classes, seeds.labels.dtype, stroke_colours(path)) == ([2, 5], np.uint8, [])
    for labels in (seeds.labels, read_truth(path, STACK), read_label_image(path, STACK)):
        assert np.array_equal(labels, LABELS)


def test_coloured_strokes_a_box_and_a_trimap_on_a_stack(tmp_path):
    colours = np.zeros((6, 3), np.uint8)
    colours[[2, 5]] = (255, 0, 0), (0, 0, 255)
    tifffile.imwrite(path := tmp_path / "a.tif", colours[LABELS], imagej=True, metadata={"axes": "ZYXS"})
    assert sorted(stroke_colours(path)) == [("#0000ff", True), ("#ff0000", True)]
    assert np.array_equal(read_seeds(path, STACK).labels, np.minimum(LABELS // 2, 2))
    boxed = read_seeds(None, STACK, box=[6, 5, 10, 7]).labels
    assert np.array_equal(boxed == 0, [LABELS[0] > 0] * 3)
    tifffile.imwrite(path, (LABELS == 2) * np.uint8(128), photometric="minisblack")
    assert read_trimap(path, STACK).box == (6, 5, 10, 7)


def test_time_and_depth_are_matched_by_name(tmp_path):
    labels, picture = (
        np.arange(4, dtype="u1").repeat(30).reshape(2, 2, 5, 6),
        Picture.of(np.zeros((2, 2, 5, 6, 1))),
    )
    tifffile.imwrite(path := tmp_path / "a.tif", labels.swapaxes(0, 1), ome=True, metadata={"axes": "ZTYX"})
    assert read_label_image(path, picture)[:, 0, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("data", "fits", "message"),
    [
        (LABELS[0], STACK, r"shape is \(12, 17\).*stack of shape \(3, 12, 17\)"),
        (LABELS[:2], STACK, r"shape is \(2, 12, 17\).*\(3, 12, 17\)"),
        (LABELS[:, 1:], STACK, "17 x 11 pixels.*17 x 12"),
        (LABELS, (12, 17, 3), "3 pages.*Save only one"),
    ],
)
def test_another_shape_is_refused_with_both(tmp_path, data, fits, message):
    tifffile.imwrite(path := tmp_path / "a.tif", data, photometric="minisblack")
    with pytest.raises(InputError, match=rf"a\.tif: .*{message}"):
        read_seeds(path, fits)


@pytest.mark.parametrize(("top", "dtype"), [(5, "u1"), (300, "u2"), (70_000, "u4")])
@pytest.mark.parametrize(("times", "depth"), [(1, 1), (1, 3), (3, 1), (2, 3)])
def test_written_labels_keep_their_ids_axes_and_calibration(tmp_path, top, dtype, times, depth):
    steps = {"z_step": 2.5 if depth > 1 else None, "time_step": 30.0 if times > 1 else None}
    picture = Picture.of(np.zeros((times, depth, 5, 4, 1)), pixel_size=(0.25, 0.325), **steps)
    labels = np.random.default_rng(0).integers(top - 5, top + 1, (times * depth, 5, 4))
    (path := tmp_path / "a.tif").write_bytes(label_stack_tiff(iter(labels), picture, {5: (1, 2, 3)}, top))
    back = open_picture(path)
    assert (back.times, back.depth, back.dtype, back.pixel_size) == (times, depth, dtype, (0.25, 0.325))
    assert {"z_step": back.z_step, "time_step": back.time_step} == steps
    assert np.array_equal(read_label_image(path, picture), labels.squeeze())
    assert np.array_equal(tifffile.imread(path), labels.reshape(times, depth, 5, 4).squeeze())
    assert back.palette[5].tolist() == [1, 2, 3] if top == 5 else back.palette is None


def test_no_calibration_is_invented_and_no_id_is_cut(tmp_path):
    picture = Picture.of(LABELS[..., None], pixel_size=(1, 1))
    (path := tmp_path / "a.tif").write_bytes(label_stack_tiff(LABELS, picture))
    assert open_picture(path).z_step is None
    assert tifffile.imread(io.BytesIO(label_stack_tiff(LABELS.astype(int), STACK))).dtype == np.uint32
    with pytest.raises(ValueError, match="does not fit"):
        label_stack_tiff(LABELS * np.int32(100), STACK, largest=255)
