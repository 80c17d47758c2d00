import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist

from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.regions import tiles
from regionmetric.regions.contours import find_contours
from regionmetric.regions.stains import unmixing
from tests.regions.test_nuclei import ellipses, stained


def found(photo, diameter=12):
    return find_contours(photo, unmixing(photo, True), diameter, 0.05)


@pytest.mark.parametrize("pale_inside", [False, True])
def test_touching_nuclei_are_outlined_at_their_outer_edge(pale_inside):
    shapes = (22.5, 30.5, 7, 6), (37, 30.5, 7, 5)
    inner = ellipses(*((x, y, a - 3, b - 3) for x, y, a, b in shapes))
    labels, centres, outlines = found(stained(ellipses(*shapes) - 0.3 * pale_inside * inner))
    assert len(centres) == 2
    for x, y, a, b in shapes:
        own, true = labels == labels[int(y), int(x)], ellipses((x, y, a, b))
        assert (own & true).sum() / (own | true).sum() > 0.8
    assert shapely.area(shapely.intersection(*shapely.polygons(outlines))) < 3


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (64, 64)])
def test_a_flat_image_has_none(shape):
    labels, centres, outlines = found(np.full((*shape, 3), 128, np.uint8))
    assert not labels.any() and centres.shape == (0, 2) and outlines.shape == (0, 16, 2)


def test_generated_nuclei_are_found_in_any_tiles(monkeypatch):
    photo, true, _ = generate(0.5, 3, side=300)
    centres = found(photo)[1]
    distances = cdist(centres, true)
    assert min((distances.min(axis=0) < 2).mean(), (distances.min(axis=1) < 2).mean()) > 0.95
    monkeypatch.setattr(tiles, "SIDE", 150)
    assert cdist(found(photo)[1], centres).min(axis=0).max() < 0.01
