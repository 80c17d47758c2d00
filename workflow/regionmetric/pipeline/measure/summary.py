"""The numbers that stand for an image in items.tsv."""

import re
from collections.abc import Sequence

import numpy as np

from regionmetric.models.measure.classes.thresholds import h_score
from regionmetric.models.measure.records import Columns, Measurements
from regionmetric.text import word_key

_SIZES = ("volume_um3", "area_um2", "area")
_MAIN = re.compile(r"children|(ratio|(ring_)?mean)_.*", re.DOTALL)
_QUANTILES = 200


def main_measurements(objects: Columns, classifying: str | None) -> dict[str, np.ndarray]:
    """The finite values of the classifying column, the children, the ratios, the means and the size."""
    size = [name for name in _SIZES if name in objects][:1]
    names = [name for name in objects if _MAIN.fullmatch(name)]
    names.sort(key=lambda name: not name.startswith(("children", "ratio")))
    first = [name for name in objects if word_key(name) == word_key(classifying or "")][:1]
    return {name: objects[name][np.isfinite(objects[name])] for name in (*first, *names, *size)}


def quantiles_of(values: np.ndarray) -> np.ndarray:
    count = min(len(values), _QUANTILES)
    return np.sort(values)[((np.arange(count) + 0.5) * len(values) / max(count, 1)).astype(int)]


def summarise(
    measurements: Measurements, classes: Sequence[str], main: Columns, has_h_score: bool
) -> dict[str, float | None]:
    """An image without objects has counts of 0, and neither shares nor medians."""
    summary: dict[str, float | None] = {
        "count": len(measurements),
        "left_out": sum(measurements.left_out.values()),
    }
    if classes:
        predicted = measurements.objects["predicted"]
        counts = {name: int(np.count_nonzero(predicted == name)) for name in classes}
        total = sum(counts.values())
        summary |= {f"count_{name}": count for name, count in counts.items()}
        summary |= {f"share_{name}": count / total if total else None for name, count in counts.items()}
        if has_h_score:
            summary["h_score"] = h_score(predicted) if total else None
    if "children" in main:
        summary["mean_children"] = float(main["children"].mean()) if len(main["children"]) else None
    for name, values in main.items():
        summary[f"median_{name}"] = float(np.median(values)) if len(values) else None
    return summary
