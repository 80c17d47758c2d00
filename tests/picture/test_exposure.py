import numpy as np
import pytest
from scipy import ndimage

from regionmetric.picture.exposure import ExposureOptions, Reference
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import survey
from tests.blobs import scattered


def surveyed_stack(seed, gain):
    """Nuclei that fade over many planes, on a ground that the exposure does not change."""
    nuclei = scattered((30, 128, 128), 30, 8, seed, aspect=2) > 0
    light = gain * ndimage.gaussian_filter(400.0 * nuclei, (3, 1, 1))
    pixels = np.random.default_rng(seed).normal(100 + light, 10)
    return survey(Picture.from_array(pixels, "ZYX"), 0, 1.0)


@pytest.mark.parametrize("gain", [0.35, 0.5, 1, 2])
def test_the_dim_ends_of_painted_objects_do_not_hide_a_short_exposure(gain):
    reference, _ = Reference.of([surveyed_stack(0, 1)], [0], ExposureOptions())
    exposure = reference.exposure(surveyed_stack(1, gain), ExposureOptions())
    assert exposure.span / reference.span == pytest.approx(gain, rel=0.2)
