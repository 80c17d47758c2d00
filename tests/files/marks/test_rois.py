import zipfile

import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from regionmetric.errors import InputError
from regionmetric.files.marks.annotations import Annotations
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.marks.objects import read_objects
from regionmetric.files.marks.outline_files import OUTLINE_SUFFIXES
from regionmetric.files.marks.outline_list import read_outline_list
from regionmetric.files.pictures.listing import pair
from regionmetric.picture.picture import Picture

SHAPE = (40, 60)


def box(left, top, side=4, roitype=ROI_TYPE.RECT, **fields):
    return ImagejRoi(roitype=roitype, left=left, top=top, right=left + side, bottom=top + side, **fields)


def corners(points, roitype, **fields):
    roi = ImagejRoi.frompoints(np.array(points))
    roi.roitype = roitype
    for name, value in fields.items():
        setattr(roi, name, value)
    return roi


def saved(path, *rois):
    with zipfile.ZipFile(path, "w") as archive:
        for number, roi in enumerate(rois):
            archive.writestr(f"{number}.roi", roi.tobytes())
        archive.writestr("__MACOSX/._0.roi", b"not a ROI")
    return path


def stack(times, depth, channels=1):
    return Picture.of(np.zeros((times, depth, *SHAPE, channels), np.uint8))


def test_each_shape_covers_the_pixels_that_imagej_gives_it(tmp_path):
    path = [0, 30, 2, 1, 40, 2, 1, 40, 12, 1, 30, 12, 4, 0, 33, 5, 1, 36, 5, 1, 36, 8, 1, 33, 8, 4]
    ring = box(30, 2, 10, shape_roi_size=len(path), multi_coordinates=np.array(path, np.float32))
    traced = corners([[2, 20], [8, 20], [8, 23], [2, 23]], ROI_TYPE.TRACED)
    fine = corners([[20.6, 20.4], [24.4, 20.4], [24.4, 23.6], [20.6, 23.6]], ROI_TYPE.FREEHAND)
    file = saved(tmp_path / "a.zip", box(2, 3), box(10, 2, 11, ROI_TYPE.OVAL), ring, traced, fine)
    expected = np.zeros(SHAPE, int)
    expected[3:7, 2:6] = 1
    rows, columns = np.indices(SHAPE)
    expected[np.hypot(rows - 7, columns - 15) <= 5.5] = 2
    expected[2:12, 30:40] = 3
    expected[5:8, 33:36] = 0
    expected[20:23, 2:8] = 4
    expected[20:24, 21:24] = 5
    assert np.array_equal(read_objects(file, SHAPE), expected)
    outlines, _ = read_outline_list(file)
    assert np.array_equal(outlines.draw(np.arange(1, 6), 1, np.s_[0:40, 0:60])[0], expected)
    assert (Annotations.read(file).at(np.array([[31.0, 3], [34, 6]])) >= 0).tolist() == [True, False]


def test_a_centre_on_an_edge_goes_to_the_area_on_its_left(tmp_path):
    corners([[0, 0], [4, 4], [0, 4]], ROI_TYPE.POLYGON).tofile(tmp_path / "a.roi")
    assert np.array_equal(read_objects(tmp_path / "a.roi", (4, 4)), np.tri(4))


def test_a_spline_bulges_past_its_nodes(tmp_path):
    nodes = [[20, 10], [30, 20], [20, 30], [10, 20]]
    corners(nodes, ROI_TYPE.POLYGON, options=ROI_OPTIONS.SPLINE_FIT).tofile(tmp_path / "a.roi")
    assert read_objects(tmp_path / "a.roi", SHAPE).sum() == pytest.approx(305, abs=8)


@pytest.mark.parametrize(
    ("picture", "fields", "planes"),
    [
        (stack(1, 4), {"position": 3}, [2]),
        (stack(4, 1), {"position": 3}, [2]),
        (stack(4, 1), {"name": "0002-0005-0004"}, [1]),
        (stack(4, 1), {}, [0, 1, 2, 3]),
        (stack(2, 3, 2), {"c_position": 2, "z_position": 2, "t_position": 2}, [4]),
        (stack(2, 3), {"z_position": 2}, [1, 4]),
        (stack(4, 1, 2), {"c_position": 1, "z_position": 3, "t_position": 1}, [2]),
        (stack(1, 1, 3), {"position": 2}, [0]),
    ],
)
def test_a_roi_lies_in_the_planes_where_fiji_shows_it(tmp_path, picture, fields, planes):
    ids = read_objects(saved(tmp_path / "a.zip", box(2, 3, **fields)), picture)
    assert np.flatnonzero(ids.reshape(picture.planes, -1).any(axis=1)).tolist() == planes


def test_the_rois_of_a_stack_do_not_fit_one_plane(tmp_path):
    file = saved(tmp_path / "a.zip", box(2, 3, position=1), box(12, 3, position=2))
    with pytest.raises(InputError, match="lies in the plane"):
        read_objects(file, SHAPE)


@pytest.mark.parametrize(
    ("names", "groups", "classes"),
    [
        (["0005-0004", "0005-0014", "cell_3"], [0, 0, 0], None),
        (["tumour", "tumour-1", "stroma"], [0, 0, 0], ["tumour", "tumour", "stroma"]),
        (["0005-0004", "0005-0014", "stroma"], [1, 0, 2], ["group 1", "", "stroma"]),
    ],
)
def test_groups_and_names_are_classes(tmp_path, names, groups, classes):
    rois = [box(10 * n, 3, name=names[n], group=groups[n]) for n in range(3)]
    assert read_cells(saved(tmp_path / "a.zip", *rois)).labels == classes


def test_points_are_the_centres_of_pixels(tmp_path):
    corners([[3, 4], [10, 20]], ROI_TYPE.POINT).tofile(tmp_path / "a.roi")
    assert read_cells(tmp_path / "a.roi").xy.tolist() == [[3.5, 4.5], [10.5, 20.5]]


def test_lines_are_no_outlines_and_damage_is_named(tmp_path):
    line = corners([[3, 4], [10, 20], [30, 5]], ROI_TYPE.POLYLINE)
    with pytest.warns(Warning, match="1 here, are passed over"):
        assert read_objects(saved(tmp_path / "a.zip", line, box(2, 3)), SHAPE).sum() == 16
    with pytest.raises(InputError, match="no ROI with an area"):
        read_objects(saved(tmp_path / "a.zip", line), SHAPE)
    for name in ("cut.zip", "cut.roi"):
        (tmp_path / name).write_bytes(line.tobytes()[:70])
        with pytest.raises(InputError, match=f"{name}: the file is damaged"):
            read_objects(tmp_path / name, SHAPE)


def test_roiset_belongs_to_the_one_picture_beside_it(tmp_path):
    photos = {"a": tmp_path / "1/a.tif", "b": tmp_path / "2/b.tif", "c": tmp_path / "2/c.tif"}
    for folder in ("1", "2", "c"):
        (tmp_path / folder).mkdir()
        saved(tmp_path / folder / "RoiSet.zip", box(2, 3))
    expected = {"a": tmp_path / "1/RoiSet.zip", "c": tmp_path / "c/RoiSet.zip"}
    assert pair(photos, tmp_path, OUTLINE_SUFFIXES) == expected
