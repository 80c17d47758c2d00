"""Objects in masks of several classes, and in voxels that are no cubes."""

import numpy as np
import pytest

from regionmetric.picture.picture import Picture
from regionmetric.regions.objects.find import find_objects
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.regions.objects.scores import score_objects
from tests.blobs import balls, scattered

pytestmark = pytest.mark.filterwarnings("error")
CENTRES = [(25, 25), (25, 75), (75, 25), (75, 75)]
X = np.arange(100)


@pytest.fixture(params=[2, 3], ids=["plane", "stack"])
def drawn(request):
    """Draws discs, or balls in a stack whose step in z is two pixels."""

    def draw(centres, radii):
        if request.param == 2:
            return balls((100, 100), centres, radii) > 0
        return balls((25, 100, 100), [(12, *centre) for centre in centres], radii, aspect=2) > 0

    return draw


@pytest.fixture(params=[False, True], ids=["whole", "split"])
def table_of(request):
    def measured(*classes):
        """Later classes are drawn over earlier ones."""
        mask = np.zeros(classes[0].shape, np.uint8)
        for key, pixels in enumerate(classes, 1):
            mask[pixels] = key
        objects = find_objects(mask, request.param)
        return measure_objects(mask, objects.ids, Picture.of(mask[..., None]), parents=objects.parents)

    return measured


def counts(table):
    return np.bincount(table["class"])[1:].tolist()


def around(offsets):
    return [(y + down, x + across) for y, x in CENTRES for down, across in offsets]


def test_foci_are_objects_and_leave_their_nuclei_whole(drawn, table_of):
    nuclei = drawn(CENTRES, 20)
    foci = drawn(around([(0, 0), (0, 10), (0, -10), (10, 0), (-10, 0), (13, 13)]), 2.6) & nuclei
    table, plain = table_of(nuclei, foci), table_of(nuclei)
    assert counts(table) == [4, 24] and np.bincount(table["parent"]).tolist() == [4, 6, 6, 6, 6]
    for name in plain.keys() - {"class_area", "total_grey"}:
        assert table[name][:4] == pytest.approx(plain[name]), name
    assert table["class_area"][:4].sum() == np.count_nonzero(nuclei & ~foci)


@pytest.mark.parametrize("radius", [7, 15])
def test_foci_in_nuclei_in_cells(drawn, table_of, radius):
    cells, nuclei = drawn(CENTRES, 20), drawn(CENTRES, radius)
    table = table_of(cells, nuclei, drawn(around([(0, 3), (0, -3)]), 2))
    assert counts(table) == [4, 4, 8]
    assert table["class"][table["parent"][4:] - 1].tolist() == [1] * 4 + [2] * 8
    assert [table["area"][:4].sum(), table["area"][4:8].sum()] == [cells.sum(), nuclei.sum()]


def test_bare_nuclei_do_not_make_the_others_patches(drawn, table_of):
    assert counts(table_of(drawn(CENTRES[:1], 16), drawn(CENTRES, 9))) == [1, 4]


@pytest.mark.parametrize("radius", [7, 20])
@pytest.mark.parametrize(("start", "expected"), [(0.1, [4]), (0.6, [4]), (-0.3, [0, 4])])
def test_a_nucleus_of_two_classes_is_one_of_its_main_class(drawn, table_of, radius, start, expected):
    nuclei = drawn(CENTRES, radius)
    table = table_of(nuclei, nuclei & (25 + start * radius < X % 50))
    assert counts(table) == expected and table["area"].sum() == nuclei.sum()


def test_a_patch_or_a_rim_of_the_other_class_is_no_object(drawn, table_of):
    nuclei = drawn(CENTRES, 10)
    patched = table_of(nuclei, drawn([*CENTRES[:2], (75, 27), (73, 75)], [10, 10, 3, 4]))
    assert counts(patched) == [2, 2] and not patched["parent"].any()
    assert counts(table_of(nuclei, drawn(CENTRES[:3], 8.5))) == [1, 3]


@pytest.mark.parametrize(("radius", "apart"), [(12, 23), (12, 19), (5, 16)])
def test_touching_cells_of_two_classes_stay_two(drawn, table_of, radius, apart):
    assert counts(table_of(drawn([(50, 30)], 12), drawn([(50, 30 + apart)], radius))) == [1, 1]


def test_cells_and_areas_without_a_neck_stay_apart(table_of):
    first, second = np.zeros((2, 100, 100), bool)
    first[10:30, 10:30] = second[10:30, 30:50] = True
    assert counts(table_of(first, second)) == [1, 1]
    first[:60, :50] = second[:60, 50:] = True
    assert counts(table_of(first, second & ~first)) == [1, 1]


def test_touching_cells_are_split_with_their_nuclei(drawn):
    centres = [(50, 30), (50, 66)]
    mask = drawn(centres, 20).astype(np.uint8) + drawn(centres, 11)
    assert find_objects(mask, split=True).parents.tolist() == [0, 0, 0, 1, 2]


@pytest.mark.parametrize("spacing", [(1, 3, 1), (1, 1, 3)])
def test_touching_discs_are_split_in_oblong_pixels(spacing):
    truth = scattered((180, 180), 24, 15, seed=0)[:: spacing[1], :: spacing[2]]
    assert score_objects(find_objects(np.uint8(truth > 0), True, spacing).ids, truth).f1 == 1


@pytest.mark.parametrize("spacing", [(4, 2, 1), (1, 3, 3), (5, 1, 1)])
def test_touching_balls_are_split_in_any_voxels(spacing):
    truth = balls((70, 70, 70), [(18, 18, 18), (18, 18, 43), (43, 18, 18), (18, 43, 18)], 14)
    truth = truth[:: spacing[0], :: spacing[1], :: spacing[2]]
    assert score_objects(find_objects(np.uint8(truth > 0), True, spacing).ids, truth).f1 == 1


@pytest.mark.parametrize(("height", "width"), [(2, 1), (1, 2), (1, 3)])
def test_a_disc_is_round_in_oblong_pixels(height, width):
    disc = balls((130, 130), [(64, 64)], 60)[::height, ::width]
    table = measure_objects(disc, None, Picture.of(disc, pixel_size=(height, width)))
    assert table["eccentricity"] < 0.2
    for name, length in {"major_axis": 120, "minor_axis": 120, "perimeter": 120 * np.pi}.items():
        assert table[f"{name}_um"] == pytest.approx(length, rel=0.11 if name == "perimeter" else 0.02), name
        assert table[name] * width == pytest.approx(table[f"{name}_um"], abs=0.01)
