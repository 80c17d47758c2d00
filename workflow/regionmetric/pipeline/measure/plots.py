"""The plots in the report of the measure job."""

from collections.abc import Mapping, Sequence

import numpy as np

from regionmetric.pipeline.measure.conditions import Estimate
from regionmetric.pipeline.measure.sentences import name_of
from regionmetric.report.plots import COLOURS, figure, plot_uri
from regionmetric.text import word_key

_HISTOGRAMS = 12
_BINS = 40
_MOST_SHAPES = 500  # with more points than this, a panel holds them as pixels


def conditions(compared: Mapping[str, Sequence[Estimate]]) -> str:
    """A panel for each quantity, with each unit as a point."""
    widest = max(map(len, compared.values()))
    columns = 4 if widest <= 3 else 2 if widest <= 12 else 1
    rows = -(-len(compared) // columns)
    drawn = figure(10.5, 2.6 * rows)
    for number, (quantity, estimates) in enumerate(compared.items(), 1):
        axes = drawn.add_subplot(rows, columns, number, title=quantity, xlim=(-0.6, len(estimates) - 0.4))
        is_dense = sum(len(estimate.units) for estimate in estimates) > _MOST_SHAPES
        for place, estimate in enumerate(estimates):
            values = list(estimate.units.values())
            offsets = np.linspace(-0.25, 0.1, len(values) + 2)[1:-1]
            colour = COLOURS[estimate.difference is not None]
            axes.plot(
                place + offsets, values, "o", color=colour, alpha=0.7, markersize=4, rasterized=is_dense
            )
            axes.plot(place + 0.2, estimate.mean, "k_", markersize=9)
            if estimate.low is not None and estimate.high is not None:
                axes.plot([place + 0.2] * 2, [estimate.low, estimate.high], "k-", linewidth=1)
        # An axis that leaves out 0 makes any difference look large.
        axes.axhline(0, color="none")
        names = [name_of(estimate)[:30] for estimate in estimates]
        is_crowded = max(map(len, names)) * len(names) * columns > 110
        axes.set_xticks(range(len(names)), names, rotation=90 if is_crowded else 0)
    return plot_uri(drawn)


def histograms(
    samples: Mapping[str, Sequence[tuple[np.ndarray, int]]],
    classifying: str | None,
    thresholds: Sequence[float],
) -> str | None:
    """`samples` has each image's quantiles of a measurement, and its number of objects."""
    names = list(samples)[:_HISTOGRAMS]
    if not names:
        return None
    rows = -(-len(names) // 4)
    drawn = figure(10.5, 2.1 * rows)
    for number, name in enumerate(names, 1):
        values = np.concatenate([quantiles for quantiles, _ in samples[name]]).astype(float)
        weights = np.concatenate([np.full(len(part), count / len(part)) for part, count in samples[name]])
        low, high = np.quantile(values, [0.002, 0.998], method="nearest")
        is_count = name == "children" and high - low < 2 * _BINS
        bins = np.arange(low - 0.5, high + 1) if is_count else _BINS
        heights, edges = np.histogram(values.clip(low, high), bins, weights=weights)
        axes = drawn.add_subplot(rows, 4, number, title=name, ylabel="objects" if number % 4 == 1 else "")
        axes.stairs(heights, edges, fill=True, color=COLOURS[0])
        for threshold in thresholds if word_key(name) == word_key(classifying or "") else ():
            axes.axvline(threshold, color="black", linestyle="--", linewidth=1)
    return plot_uri(drawn)
