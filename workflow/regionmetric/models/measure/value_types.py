"""Intensities are in the files' own units, so only pictures of one number type can be compared.

Planning imports this, so it needs no scientific library.
"""

import re
from collections import Counter
from collections.abc import Iterable

from regionmetric.settings.measure import MeasureSettings

_INTENSITY = re.compile(r"(ring_|children_)?(mean|median|deviation|max\w*|total)_", re.IGNORECASE)


def usual_type(types: Iterable[str]) -> str | None:
    return next((name for name, _ in Counter(types).most_common(1)), None)


def thresholds_intensity(settings: MeasureSettings) -> bool:
    return bool(settings.thresholds and _INTENSITY.match(settings.classify or ""))


def type_fault(value_type: str, usual: str | None) -> str | None:
    """Why a picture's values cannot be compared with those of the `usual` type, if they cannot."""
    if usual is None or _scale(value_type) == _scale(usual):
        return None
    return (
        f"its pixels are {value_type}, but those that it is compared with are {usual}, so their intensities "
        "are on another scale. Give all images as the instrument stored them"
    )


def _scale(value_type: str) -> str:
    return "float" if value_type.startswith("float") else value_type.removeprefix("u")
