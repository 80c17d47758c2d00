"""Classes by fixed thresholds on one measurement, and the H-score."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_GRADES = ("negative", "1+", "2+", "3+")


def class_names(thresholds: Sequence[float]) -> list[str]:
    """The classes that up to three thresholds give, from the lowest."""
    if not thresholds:
        return []
    return ["negative", "positive"] if len(thresholds) == 1 else list(_GRADES[: len(thresholds) + 1])


def classes_by_threshold(values: "np.ndarray", thresholds: Sequence[float]) -> "np.ndarray":
    """The name of each value's class. A value at a threshold is above it, and a missing one has no class."""
    import numpy as np

    names = np.array(class_names(thresholds))[np.searchsorted(thresholds, values, side="right")]
    return np.where(np.isnan(values), "", names)


def h_score(predicted: "Sequence[str] | np.ndarray") -> float:
    """The percentage of `1+`, twice that of `2+` and three times that of `3+`: 0 to 300. NaN without any."""
    import numpy as np

    names = np.asarray(predicted, str)
    counts = [int(np.count_nonzero(names == grade)) for grade in _GRADES]
    if not sum(counts):
        return float("nan")
    return 100 * sum(grade * count for grade, count in enumerate(counts)) / sum(counts)
