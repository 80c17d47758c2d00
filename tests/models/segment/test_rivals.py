import itertools
import sys

import numpy as np
import pytest

from regionmetric.errors import SetupError
from regionmetric.files.marks.seeds import Marks, Strokes, make_seeds
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.models.segment.methods import gmmrf, graph_cut, lazy_snapping, pixel_grid, seed_colours
from regionmetric.models.segment.methods.convex_contour import convex_contour, relaxed_indicator
from regionmetric.models.segment.methods.geodesic_cut import geodesic_cut
from regionmetric.models.segment.methods.grabcut import grabcut
from regionmetric.models.segment.methods.random_walker import random_walker
from regionmetric.settings.run import Settings

RIVALS = ["graph-cut", "grabcut", "lazy-snapping", "gmmrf", "random-walker", "geodesic-cut", "convex-contour"]
COLOURS = np.array([[40, 120, 50], [210, 60, 40], [50, 60, 220]])


def painted(truth, colours=COLOURS, noise=4):
    grain = np.random.default_rng(0).normal(0, noise, (*truth.shape, 3))
    return np.clip(colours[truth] + grain, 0, 255).astype(np.uint8)


def square():
    """(truth, seeds): class 1 is a square off the centre, class 0 the ground."""
    truth, seeds = np.zeros((48, 64), int), np.full((48, 64), -1)
    truth[12:36, 14:38] = 1
    seeds[23:25, 17:35], seeds[2:4, 2:62], seeds[44:46, 2:62] = 1, 0, 0
    return truth, seeds


def run(name, photo, seeds):
    if name == "grabcut":
        pytest.importorskip("cv2")
    return run_method(name, make_scene(photo, Settings()), seeds, Settings()).mask


@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.parametrize("kind", ["three classes", "trimap", "box"])
def test_every_kind_of_seeds(name, kind):
    truth, strokes = square()
    ids = np.array([2, 1], np.uint8)
    if kind == "three classes":
        truth[10:38, 44:60], strokes[14:34, 51:53], ids = 2, 2, np.array([7, 2, 200], np.uint8)
        seeds = Marks(np.where(strokes >= 0, ids[strokes], np.uint8(0)))
    elif kind == "trimap":
        labels = np.full(truth.shape, 2, np.uint8)
        labels[6:39, 8:41], labels[14:30, 16:32] = 0, 1
        seeds = Marks(labels, "trimap", object_id=1)
    else:
        seeds = make_seeds(Strokes(np.zeros(truth.shape, np.uint8)), "seeds", box=(8, 7, 45, 41))
    assert np.mean(run(name, painted(truth), seeds) == ids[truth]) > 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.parametrize("shape", [(12, 9), (1, 5), (1, 2)])
def test_a_flat_tiny_photo_with_two_dots(name, shape):
    labels = np.zeros(shape, np.uint8)
    labels[0, 0], labels[-1, -1] = 3, 5
    mask = run(name, np.full((*shape, 3), 90, np.uint8), Marks(labels, object_id=3))
    assert mask.shape == shape
    assert set(mask.ravel()) == {3, 5}


def test_graph_cut_has_the_least_energy_of_all_labellings(monkeypatch):
    monkeypatch.setattr(graph_cut, "SMOOTHNESS", 1.0)
    photo = np.random.default_rng(1).integers(100, 130, (3, 4, 3), dtype=np.uint8)
    seeds = np.array([[0, -1, -1, -1], [-1, -1, -1, -1], [-1, -1, -1, 1]])
    costs, pixels = seed_colours.histogram_costs(photo, seeds), list(np.ndindex(3, 4))
    labellings = np.array([[0, *free, 1] for free in itertools.product((0, 1), repeat=10)])
    energies = costs[np.arange(12), labellings].sum(axis=1)
    for (i, p), (j, q) in itertools.combinations(enumerate(pixels), 2):
        if (length := np.hypot(*np.subtract(p, q))) < 1.5:
            weight = (
                np.exp(-np.sum((photo[p] - photo[q].astype(float)) ** 2) / (2 * graph_cut.NOISE**2)) / length
            )
            energies += weight * (labellings[:, i] != labellings[:, j])
    assert graph_cut.graph_cut(photo, seeds).ravel().tolist() == labellings[energies.argmin()].tolist()


def test_gmmrf_finds_an_edge_too_faint_for_a_fixed_contrast_scale():
    truth, seeds = square()
    faint = painted(truth, np.array([[97] * 3, [101] * 3]), noise=0)
    assert (gmmrf.gmmrf(faint, seeds) == truth).all()
    assert (graph_cut.graph_cut(faint, seeds) != truth).mean() > 0.1


def test_lazy_snapping_labels_whole_basins():
    truth, seeds = square()
    photo = painted(truth, noise=25)
    labels, regions = lazy_snapping.lazy_snapping(photo, seeds), lazy_snapping.basins(photo)
    assert regions.max() < truth.size / 5
    assert len(set(zip(regions[seeds < 0], labels[seeds < 0], strict=True))) == len(set(regions[seeds < 0]))
    assert np.mean(labels == truth) > 0.97


def test_geodesics_spread_a_dot_over_a_twin_that_colour_alone_takes():
    truth, seeds = square()
    twins = truth.copy()
    twins[12:36, 44:62] = 1
    photo = painted(twins)
    seeds[30, 50] = 0
    assert graph_cut.graph_cut(photo, seeds)[24, 52] == 1
    assert np.mean(geodesic_cut(photo, seeds) == truth) > 0.99
    assert np.mean(convex_contour(photo, seeds) == truth) > 0.99


def test_geodesic_shares_worked_by_hand():
    chances = np.array([[1, 0], [1, 0], [0, 1.0]])
    step = 1 / np.hypot(1, 3)
    shares = pixel_grid.geodesic_shares(chances, np.array([[0, -1, 1]]))
    np.testing.assert_allclose(
        shares, [[0, 1], np.array([step, 1 + step]) / (1 + 2 * step), [1, 0]], atol=1e-6
    )


@pytest.mark.parametrize(("gain", "kept"), [(0.15, False), (0.35, True)])
def test_a_convex_contour_keeps_a_disc_only_if_its_area_pays_for_its_perimeter(gain, kept):
    disc = np.hypot(*(np.indices((40, 40)) - 19.5)) < 10  # perimeter / area = 0.2
    nothing = np.zeros_like(disc)
    u = relaxed_indicator(np.where(disc, -gain, 1), np.ones(disc.shape), nothing, nothing)
    assert np.mean((u > 0.5) == (disc & kept)) > 0.98


def test_a_random_walker_on_a_flat_strip_splits_it_halfway():
    seeds = np.full((4, 20), -1)
    seeds[:, 2], seeds[:, 13] = 0, 1
    assert (random_walker(np.zeros((4, 20, 3), np.uint8), seeds) == (np.arange(20) >= 8)).all()


def test_grabcut_relearns_its_colours_from_a_loose_box():
    pytest.importorskip("cv2")
    truth, _ = square()
    seeds = np.pad(np.full((44, 60), -1), 2)
    assert (grabcut(painted(truth), seeds, boxed=1) == truth).all()


def test_grabcut_without_opencv_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    truth, seeds = square()
    with pytest.raises(SetupError, match=r"regionmetric\[peers\]"):
        grabcut(painted(truth), seeds)
