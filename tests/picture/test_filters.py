import numpy as np
import pytest
from scipy import ndimage

from regionmetric.picture.filters import smooth


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (40, 33)])
def test_smoothing_is_scipys(shape):
    plane = np.random.default_rng(0).random(shape, np.float32)
    assert np.allclose(smooth(plane, 2.3), ndimage.gaussian_filter(plane, 2.3, truncate=3), atol=1e-5)
