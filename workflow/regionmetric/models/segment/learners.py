"""Which model a method stands for, and the settings that go with it into model.h5."""

from collections.abc import Iterable
from statistics import median_low
from typing import Any

from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick

DESCRIBE_KEYS = ("superpixels", "segment.working_megapixels")


def learner_of(method: str, on_regions: bool) -> str:
    """The line of `METHODS` that has the method's model. Sequences and format 1 are `on_regions`."""
    return "nime-regions" if on_regions and method == "nime-plus" else method


def common_pixel_size(sizes: Iterable[float | None]) -> float | None:
    """The µm a pixel at which a model learns from pictures with these sizes, of which some may be unknown."""
    known = [size for size in sizes if size]
    return median_low(known) if known else None


def kept_settings(settings: Settings, method: str) -> dict[str, Any]:
    """The settings that a model passes on to `predict`."""
    keys = ("photos", "features", "deep.dinov2", "deep.sam2", "segment.split", *DESCRIBE_KEYS)
    return pick(settings, *keys) | {"methods": [method]}
