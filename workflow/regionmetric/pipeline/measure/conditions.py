"""Comparing conditions. The unit is an image, a well or a group, and never a cell."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from regionmetric.files.pictures.listing import natural_order
from regionmetric.pipeline.measure.arguments import Experiment

Summary = Mapping[str, float | None]
Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class Estimate:
    """One quantity in one condition. The bounds are those of 95% intervals."""

    quantity: str
    condition: list[str]
    units: dict[str, float]
    """The value of each unit that has one."""
    mean: float
    low: float | None
    high: float | None
    difference: float | None = None
    """From the control. The control itself has none."""
    difference_low: float | None = None
    difference_high: float | None = None
    paired: bool = False
    """Whether it has the same units as the control, so that each is compared with itself."""


def compare_conditions(
    experiment: Experiment, summaries: Mapping[str, Summary], quantities: Sequence[str]
) -> list[Estimate]:
    """By quantity, and with the control first. `summaries` has the images that did not fail, by id."""
    grouped: dict[tuple[str, ...], dict[str, list[Summary]]] = defaultdict(lambda: defaultdict(list))
    for item in experiment.items:
        if item.id in summaries:
            grouped[tuple(item.columns[name] for name in experiment.by)][item.unit].append(summaries[item.id])
    control = tuple(experiment.control)
    conditions = sorted(grouped, key=lambda values: (values != control, [*map(_order, values)]))
    estimates = []
    for quantity in quantities:
        values = {condition: _unit_values(grouped[condition], quantity) for condition in conditions}
        for condition, units in values.items():
            if units:
                against = {} if condition == control else values.get(control, {})
                estimates.append(_estimate(quantity, list(condition), units, against))
    return estimates


def _order(value: str) -> tuple[float, object]:
    """Doses go by their size, and other text in natural order."""
    try:
        return float(value), ()
    except ValueError:
        return math.inf, natural_order(value)


def _unit_values(units: Mapping[str, Sequence[Summary]], quantity: str) -> dict[str, float]:
    """A count is the mean of a unit's frames. For all else, its images weigh as much as they have objects."""
    values = {}
    for unit, images in units.items():
        known = [image for image in images if image.get(quantity) is not None]
        numbers = np.array([[image[key] for key in (quantity, "count", "frames")] for image in known], float)
        if quantity == "count":
            values[unit] = float(numbers[:, 1].sum() / numbers[:, 2].sum())
        elif known:
            values[unit] = float(np.average(numbers[:, 0], weights=numbers[:, 1]))
    return values


def _estimate(
    quantity: str, condition: list[str], units: dict[str, float], control: Mapping[str, float]
) -> Estimate:
    values = np.array(list(units.values()))
    mean = float(values.mean())
    low, high = _interval(mean, [values])
    if low is not None and high is not None and (most := _greatest(quantity)):
        low, high = max(low, 0), min(high, most)
    if not control:
        return Estimate(quantity, condition, units, mean, low, high)
    paired = len(units) > 1 and units.keys() == control.keys()
    control_values = np.array([control[unit] for unit in (units if paired else control)])
    difference = mean - float(control_values.mean())
    bounds = _interval(difference, [values - control_values] if paired else [values, control_values])
    return Estimate(quantity, condition, units, mean, low, high, difference, *bounds, paired)


def _greatest(quantity: str) -> float | None:
    """The upper limit of a quantity that starts at 0."""
    if quantity.startswith("share_"):
        return 1
    return {"h_score": 300, "count": math.inf, "mean_children": math.inf}.get(quantity)


def _interval(value: float, samples: Sequence[np.ndarray]) -> Interval:
    """Student's interval for the mean of one sample, and Welch's for the difference of two.

    A single unit says nothing of how units vary, and neither do units that are all equal.
    """
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2 or not any(np.ptp(sample) for sample in samples):
        return None, None
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return value - margin, value + margin
