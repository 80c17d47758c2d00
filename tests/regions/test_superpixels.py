import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import color, data, measure

from regionmetric.regions.superpixels import superpixels
from regionmetric.settings.superpixels import SuperpixelSettings


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 200), st.integers(0, 255))
def test_regions_are_connected_and_numbered_without_gaps(height, width, count, brightest):
    photo = np.random.default_rng(count).integers(0, brightest + 1, (height, width, 3), np.uint8)
    labels = superpixels(photo, SuperpixelSettings(count=count))
    assert labels.shape == (height, width)
    assert len(np.unique(labels)) == labels.max() + 1 == measure.label(labels + 1, connectivity=1).max()


def test_no_region_crosses_a_clear_edge():
    inside = np.hypot(*(np.indices((90, 120)) - 44)) < 31
    labels = superpixels(
        np.where(inside[..., None], [200, 40, 40], 90).astype(np.uint8), SuperpixelSettings(count=80)
    )
    assert not set(labels[inside]) & set(labels[~inside])


@pytest.mark.parametrize("brightest", [0, 255])
def test_flat_photos_and_noise_give_about_the_count_asked_for(brightest):
    photo = np.random.default_rng(0).integers(0, brightest + 1, (100, 150, 3), np.uint8)
    assert 70 <= superpixels(photo, SuperpixelSettings(count=100)).max() + 1 <= 130


@pytest.mark.parametrize("photo", [data.astronaut, data.coffee])
def test_regions_are_as_even_in_colour_as_scikit_images(photo):
    photo = photo()[::2, ::2]
    lab = color.rgb2lab(photo).reshape(-1, 3)

    def spread(labels):
        means = (
            np.column_stack([np.bincount(labels, channel) for channel in lab.T])
            / np.bincount(labels)[:, None]
        )
        return np.square(lab - means[labels]).mean()

    reference = superpixels(photo, SuperpixelSettings(count=400, algorithm="scikit-image")).ravel()
    ours = superpixels(photo, SuperpixelSettings(count=int(reference.max()) + 1)).ravel()
    assert ours.max() < 1.2 * reference.max()
    assert spread(ours) < spread(reference)
