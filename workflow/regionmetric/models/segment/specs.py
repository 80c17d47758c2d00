"""What a model of segment sees, and the settings that it keeps. Planning imports this."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median_low
from typing import TypeVar

from regionmetric.models.method import Method
from regionmetric.picture.channel_names import commonest_channels
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.run import Settings

SUPERPIXEL_KEYS = ("superpixels", "segment.working_megapixels")
KEPT_SETTINGS = ("photos", "features", "deep.dinov2", "deep.sam2", "segment.split", *SUPERPIXEL_KEYS)
_MOST_UNMARKED = 40

_Item = TypeVar("_Item")


def unmarked_to_learn_from(line: Method, unmarked: Sequence[_Item]) -> list[_Item]:
    """Those of the pictures without marks that a method's model samples, evenly spread. Most sample none."""
    count = min(len(unmarked), _MOST_UNMARKED) if "unmarked" in line.builds_on else 0
    return [unmarked[place * len(unmarked) // count] for place in range(count)]


def common_spec(
    line: Method,
    settings: Settings,
    channels: Iterable[tuple[str, ...]],
    pixel_sizes: Iterable[float | None],
    white_levels: Callable[[], Iterable[float | None]],
) -> InputSpec:
    """The spec of a model whose marked pictures have these channels and pixel sizes.

    A model of regions sees colours at any scale, so the highest of all pictures' `white_levels` serves them
    all. No other model reads those.
    """
    shared = commonest_channels(channels) or None
    if "regions" in line.builds_on:
        return InputSpec(
            shared, white=settings.photos.white or max(filter(None, white_levels()), default=None)
        )
    known = [size for size in pixel_sizes if size]
    return InputSpec(shared, pixel_size=median_low(known) if known else None)
