import numpy as np
import pytest
from scipy import ndimage

from regionmetric.picture.filters import blur
from regionmetric.regions.pixel_features import KINDS, margin, pixel_features, stride


def texture(shape, sigma=2):
    plane = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), sigma)
    return (plane / plane.std()).astype(np.float32)


def reference(plane, sigma):
    def gauss(image, scale, order=0):
        return ndimage.gaussian_filter(image.astype(float), scale, order, truncate=6)

    def eigenvalues(yy, xy, xx):
        return np.linalg.eigvalsh(np.moveaxis([[yy, xy], [xy, xx]], (0, 1), (2, 3))).transpose(2, 0, 1)[::-1]

    down, across = (sigma * gauss(plane, sigma / 2, order) for order in ((1, 0), (0, 1)))
    return [
        gauss(plane, sigma),
        sigma * np.hypot(gauss(plane, sigma, (1, 0)), gauss(plane, sigma, (0, 1))),
        *eigenvalues(*(sigma**2 * gauss(plane, sigma, order) for order in ((2, 0), (1, 1), (0, 2)))),
        *np.sqrt(eigenvalues(*(gauss(p, sigma) for p in (down**2, down * across, across**2)))),
    ]


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (40, 33)])
def test_the_smallest_pictures_have_finite_features(shape):
    plane = np.random.default_rng(0).random(shape, np.float32)
    assert np.isfinite(pixel_features(plane[..., None])).all()


@pytest.mark.parametrize("sigma", [1.6, 2.5, 3.2, 12.8])
def test_filters_are_near_the_exact_derivatives(sigma):
    plane = texture((250, 261), 1.5 * sigma)
    maps = pixel_features(plane[..., None], [sigma])
    for kind, ours, exact in zip(KINDS, maps, reference(plane, sigma), strict=True):
        assert np.abs(ours - exact)[40:-40, 40:-40].mean() < 0.1 * np.abs(exact).mean(), kind
    assert np.array_equal(blur(plane, sigma), maps[0])


@pytest.mark.parametrize("scales", [(0.7,), (2.9,), (1, 5.9), (0.8, 12.8), (23,)])
def test_a_window_with_its_margin_has_the_features_of_the_whole(scales):
    start, reach = 3 * stride(scales), margin(scales)
    end = start + 2 * reach + 20
    picture = np.dstack([texture((end + 37, end + 30)), texture((end + 37, end + 30), 5)])
    whole = pixel_features(picture, scales)[:, start:end, start:end]
    part = pixel_features(picture[start:end, start:end], scales)
    assert np.array_equal(part[:, reach:-reach, reach:-reach], whole[:, reach:-reach, reach:-reach])
