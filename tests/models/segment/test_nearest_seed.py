import numpy as np

from regionmetric.models.segment.methods.nearest_seed import nearest_seed


def test_each_pixel_takes_the_closest_seed():
    seeds = np.array([[5, 0, 0, 0], [0, 0, 0, 2]], np.uint8)
    assert nearest_seed(seeds).tolist() == [[5, 5, 2, 2], [5, 5, 2, 2]]
