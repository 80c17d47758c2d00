"""The distances of all parts of a plane at once are those of each part on its own."""

import numpy as np
import pytest
from scipy import ndimage

from regionmetric.regions.objects.distance import distances, smooth_each_part


@pytest.mark.parametrize("steps", [(1.0, 1.0), (0.7, 1.4)])
def test_distances_and_their_smoothing_are_scipys(steps):
    steps = np.array(steps)
    inside = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 90)), 2) > 0.02
    inside[:, 40] = True
    parts, count = ndimage.label(inside, np.ones((3, 3)))
    smooth = np.zeros(parts.shape, np.float32)
    smooth_each_part(distances(parts, steps), parts, 1 / steps, smooth)
    assert count > 5 and not smooth[~inside].any()
    for part in (parts == number for number in range(1, count + 1)):
        alone = ndimage.distance_transform_edt(part, steps)
        expected = ndimage.gaussian_filter(alone, 1 / steps, mode="nearest")
        np.testing.assert_allclose(smooth[part], expected[part], rtol=1e-6)
