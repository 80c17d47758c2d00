import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.regions import tiles
from regionmetric.regions.cell_features import describe_cells
from regionmetric.regions.nuclei import find_nuclei, grow_nuclei, outline_nuclei
from regionmetric.regions.stains import EOSIN, HAEMATOXYLIN, separate, unmixing


def stained(haematoxylin, eosin=0.3):
    vectors = [np.divide(stain, np.linalg.norm(stain)) for stain in (HAEMATOXYLIN, EOSIN)]
    density = haematoxylin[..., None] * vectors[0] + np.asarray(eosin)[..., None] * vectors[1]
    return np.rint(256 * np.exp(-density) - 1).astype(np.uint8)


def ellipses(*shapes, side=64):
    y, x = np.mgrid[:side, :side] + 0.5
    return np.any([np.hypot((x - cx) / a, (y - cy) / b) <= 1 for cx, cy, a, b in shapes], axis=0)


def analyse(photo, diameter=12):
    unmix = unmixing(photo)
    centres = find_nuclei(photo, unmix, diameter, 0.05)
    labels = grow_nuclei(photo, unmix, centres, diameter)
    names, values = describe_cells(photo, unmix, labels, centres, diameter)
    return centres, labels, dict(zip(names, values.T, strict=True))


def test_separation_returns_the_amounts_that_were_mixed():
    amounts = np.random.default_rng(0).uniform(0, 1, (2, 9, 7))
    photo = stained(*amounts)
    np.testing.assert_allclose(separate(photo, unmixing(photo)), amounts, atol=0.02)


def test_normalising_undoes_a_weak_stain_but_does_not_amplify_glass():
    amounts = np.random.default_rng(0).uniform(0.4, 1, (2, 30, 30))
    strong, weak = stained(*amounts), stained(*amounts * 0.6)
    np.testing.assert_allclose(*(separate(p, unmixing(p, True)) for p in (strong, weak)), atol=0.04)
    glass = np.full((9, 9, 3), 245, np.uint8)
    np.testing.assert_array_equal(unmixing(glass, True), unmixing(glass))


def test_generated_nuclei_are_found():
    photo, true, _ = generate(0.4, 1)
    distances = cdist(find_nuclei(photo, unmixing(photo), 12, 0.05), true)
    assert (distances.min(axis=0) < 3).mean() > 0.95
    assert (distances.min(axis=1) < 3).mean() > 0.95


def test_touching_nuclei_are_split_and_outlined():
    mask = ellipses((24.5, 30.5, 6.5, 6), (36.5, 30.5, 6.5, 6))
    centres, labels, _ = analyse(stained(mask * 1.0))
    np.testing.assert_allclose(centres, [[24.5, 30.5], [36.5, 30.5]], atol=1)
    assert ((labels > 0) & mask).sum() / ((labels > 0) | mask).sum() > 0.8
    assert set(labels[30, 20:29]) == {1} and set(labels[30, 32:41]) == {2}
    reach = np.linalg.norm(outline_nuclei(labels, centres) - centres[:, None], axis=2)
    assert 5 < reach.min() < reach.max() < 9


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (64, 64)])
@pytest.mark.parametrize("value", [0, 128, 255])
def test_a_flat_image_has_no_nuclei_and_given_cells_get_finite_features(shape, value):
    photo = np.full((*shape, 3), value, np.uint8)
    unmix = unmixing(photo, True)
    assert find_nuclei(photo, unmix, 12, 0.05).shape == (0, 2)
    for count in (1, 2, 5):
        centres = np.full((count, 2), 0.5)
        labels = grow_nuclei(photo, unmix, centres, 12)
        assert np.isfinite(describe_cells(photo, unmix, labels, centres, 12)[1]).all()


def test_the_shape_and_stain_of_an_ellipse():
    mask = ellipses((32, 32, 10, 5))
    photo = stained(mask * 0.9)
    names, values = describe_cells(photo, unmixing(photo), mask.astype(np.int32), np.array([[32.0, 32]]), 12)
    found = dict(zip(names, values[0], strict=True))
    expected = {
        "shape.area": np.log(np.pi * 50 / 144),
        "shape.length": 20 / 12,
        "shape.width": 10 / 12,
        "shape.elongation": (100 - 25) / (100 + 25),
        "shape.ellipse_fill": 1,
        "stain.haematoxylin_nucleus": 0.9,
        "stain.eosin_far": 0.3,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.04)
    assert sum(found[f"texture.pattern{code}_fine_far"] ** 2 for code in range(10)) == pytest.approx(1)


def test_twice_the_magnification_gives_the_same_cells_at_twice_the_diameter():
    photo = generate(0.5, 2, side=160)[0]
    centres, _, features = analyse(photo)
    doubled, _, enlarged = analyse(np.asarray(Image.fromarray(photo).resize((320, 320))), 24)
    assert (cdist(centres, doubled / 2).min(axis=1) < 1.5).mean() > 0.95
    for name in ("shape.length", "crowding.spacing_5", "stain.haematoxylin_near"):
        assert enlarged[name].mean() == pytest.approx(features[name].mean(), rel=0.05)


def test_tiles_leave_no_seams(monkeypatch):
    photo = generate(0.5, 3, side=300)[0]
    centres, labels, features = analyse(photo)
    monkeypatch.setattr(tiles, "SIDE", 150)
    tiled = analyse(photo)
    np.testing.assert_array_equal(tiled[0], centres)
    np.testing.assert_array_equal(tiled[1], labels)
    for name, values in features.items():
        np.testing.assert_allclose(tiled[2][name], values, atol=1e-3, err_msg=name)
