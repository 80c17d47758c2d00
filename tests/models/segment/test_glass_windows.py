"""Which windows of a slide count as glass."""

import numpy as np

from regionmetric.models.segment.slides import find_windows
from regionmetric.picture.picture import Picture


def test_a_window_with_only_a_few_small_objects_is_not_glass():
    pixels = np.random.default_rng(0).integers(238, 243, (2048, 4096, 3), dtype=np.uint8)
    pixels[640:644, 2688:2692] -= np.uint8([40, 60, 30])
    windows = find_windows(Picture.of(pixels), 2048)
    assert [(window.box[0], window.context["glass"]) for window in windows] == [(2048, False), (0, True)]
