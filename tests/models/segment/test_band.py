import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.models.segment.cut_out import make_scene
from regionmetric.models.segment.methods.plus.band import cut_band
from regionmetric.models.segment.methods.plus.colour_models import RegionColours, colour_bins, histogram_costs
from regionmetric.models.segment.methods.plus.enlarge import enlarge
from regionmetric.picture.resize import resample, shrink
from regionmetric.regions.colour import to_lab
from regionmetric.settings.run import Settings


@given(st.integers(0, 10**6))
def test_the_band_gets_the_labels_of_least_energy(seed):
    random = np.random.default_rng(seed)
    lab, labels = random.normal(0, 2, (3, 3, 4)).astype(np.float32), random.integers(0, 2, (3, 4))
    at, costs = np.sort(random.choice(12, 5, replace=False)), random.random((5, 2)) * 3

    def energy(choice):
        image = labels.copy()
        image.flat[at] = choice
        total = costs[np.arange(5), choice].sum()
        for p, q in itertools.combinations(np.ndindex(3, 4), 2):
            if (distance := np.hypot(*np.subtract(p, q))) < 1.5 and image[p] != image[q]:
                total += 1.5 * np.exp(-np.square(lab[:, *p] - lab[:, *q]).sum() / 20) / distance
        return total

    result = cut_band(lab, labels, at, costs, 1.5, 20.0)
    assert energy(result.flat[at]) == pytest.approx(min(map(energy, itertools.product((0, 1), repeat=5))))
    assert (np.delete(result, at) == np.delete(labels, at)).all()


def test_a_colour_costs_least_in_the_class_that_has_it_whatever_the_class_sizes():
    photo = np.array([[[200, 0, 0]] + [[0, 0, 200]] * 99], np.uint8)
    costs = histogram_costs(colour_bins(to_lab(photo)), np.array([[0] + [1] * 99]), 2, np.array([0, 50]))
    assert costs == pytest.approx(-np.log([[1.02, 0.02], [0.02, 1.02]]), abs=1e-3)


def test_region_colours_equal_their_formula():
    photo = np.random.default_rng(0).integers(90, 140, (24, 30, 3), np.uint8)
    scene = make_scene(photo, Settings(superpixels={"count": 12}))
    labels, colours = scene.regions.labels, scene.lab.transpose(1, 2, 0).astype(float)
    count = labels.max() + 1
    shares = np.random.default_rng(1).dirichlet([1, 1, 1], count)
    density = np.zeros(3)
    for region in range(count):
        inside = labels == region
        covariance = np.cov(colours[inside].T, bias=True) + np.diag([6, 2, 2])
        step = colours[10, 7] - colours[inside].mean(axis=0)
        away = np.square(np.argwhere(inside).mean(axis=0) - (10, 7)).sum() / (2.5**2 * labels.size / count)
        fall = (1 + step @ np.linalg.solve(covariance, step) / 5) ** 4 * (1 + away) ** 2
        density += (shares[region] ** 2 + 0.002) * inside.sum() / np.sqrt(np.linalg.det(covariance)) / fall
    costs = RegionColours.of(scene).costs(scene, shares, np.array([10 * 30 + 7]))
    assert costs[0] == pytest.approx(-np.log(density / density.sum() + 0.01), abs=1e-3)


def test_enlarging_recovers_borders_finer_than_the_working_size_across_tiles():
    y, x = np.indices((503, 701))
    truth = np.where(np.hypot(y - 250, x - 330) < 200 + 9 * np.sin(x / 7), 7, np.where(x > 611, 9, 3))
    colours = np.random.default_rng(0).integers(0, 230, (10, 3))
    photo = (colours[truth] + np.random.default_rng(1).integers(0, 12, (503, 701, 3))).astype(np.uint8)
    small = resample(truth.astype(np.uint8), (100, 140))
    assert shrink(photo, small.shape).shape == (100, 140, 3)
    assert (resample(small, truth.shape) != truth).sum() > 1500
    assert (enlarge(photo, small) != truth).sum() < 20
