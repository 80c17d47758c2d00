"""Cutting a time series into runs of frames that are worked on at once."""

import math
from collections.abc import Sequence

from regionmetric.limits import MAX_PIXELS

Span = tuple[int, int]
"""The first of some time points, and the one after the last."""

_PIXELS = 2**23
_FEWEST_PLANES = 8  # since the frames before and after a span are classified too, for their votes


def spans_of(times: int, depth: int, shape: Sequence[int]) -> list[Span]:
    """Runs of about equal length that cover the time points. They depend on nothing but the shape."""
    pixels = max(math.prod(shape), 1)
    planes = max(_PIXELS // pixels, min(_FEWEST_PLANES, MAX_PIXELS // pixels))
    count = math.ceil(times / max(planes // depth, 1))
    return [(times * number // count, times * (number + 1) // count) for number in range(count)]
