"""Whether calls are right as often as their confidence says."""

from typing import NamedTuple

import numpy as np

from regionmetric.report.plots import COLOURS, figure, plot_uri

_SURE = 0.9
_EDGES = (0.5, 0.6, 0.7, 0.8, _SURE, 0.97)


class Calibration(NamedTuple):
    plot: str
    sentence: str


def calibration(confidence: np.ndarray, right: np.ndarray) -> Calibration | None:
    """From each call's probability, and whether the call is right. None if there are no calls."""
    if not len(confidence):
        return None
    sure = confidence >= _SURE
    sentence = f"Of {len(right):,} {'calls' if len(right) > 1 else 'call'}, "
    if sure.any():
        sentence += f"{sure.sum():,} {_verb(sure.sum())} made at {_SURE:.0%} or more, "
        sentence += f"and {right[sure].sum():,} of those {_verb(right[sure].sum())} right."
    else:
        sentence += f"none was made at {_SURE:.0%} or more."
    sentence += (
        f" The mean confidence was {confidence.mean():.0%}, and {right.mean():.0%} of the calls were right."
    )
    return Calibration(_plot(confidence, right), sentence)


def _verb(count: int) -> str:
    return "was" if count == 1 else "were"


def _plot(confidence: np.ndarray, right: np.ndarray) -> str:
    drawn = figure(5.2, 3.8)
    panel = drawn.subplots()
    least = min(confidence.min(), 0.5)
    panel.plot([least, 1], [least, 1], color="#cccccc", linestyle="-", linewidth=1)
    bins = np.digitize(confidence, _EDGES)
    for place, number in enumerate(np.unique(bins)):
        members = bins == number
        point = confidence[members].mean(), right[members].mean()
        panel.scatter(*point, 20 + 160 * members.mean(), COLOURS[0], zorder=3)
        # Neighbours' counts lie on opposite sides, so that they do not overlap.
        offset = (0, -15) if place % 2 else (0, 9)
        count = f"{right[members].sum():,} of {members.sum():,}"
        panel.annotate(count, point, offset, textcoords="offset points", ha="center")
    panel.set(xlabel="confidence of the call", ylabel="calls that are right")
    panel.set(xlim=(least - 0.04, 1.04), ylim=(-0.1, 1.1))
    panel.xaxis.set_major_formatter("{x:.0%}")
    panel.yaxis.set_major_formatter("{x:.0%}")
    return plot_uri(drawn)
