"""What the diagnose report shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.files.text import word_key
from regionmetric.jobs.diagnose.overlay import class_colours
from regionmetric.jobs.diagnose.stages.results import Results
from regionmetric.report.plots import figure, plot_uri

Item = Mapping[str, Any]
TEMPLATE = Path(__file__).with_suffix(".html")
_SHOWN = 24
_PANELS = 6


def worst_first(items: Sequence[Item]) -> list[Item]:
    """The images to show: wrong calls, the surest first, and then the others, the least sure first."""

    def rank(item: Item) -> tuple[bool, float]:
        wrong = bool(item["label"]) and word_key(item["label"]) != word_key(item["predicted"])
        return not wrong, -abs(item["score"]) if wrong else abs(item["score"])

    return sorted((item for item in items if item["score"] is not None), key=rank)[:_SHOWN]


def context(results: Results, shown: Sequence[Item]) -> dict[str, Any]:
    """The values that the template needs beyond the report's frame."""
    items, curves, main = results.items, results.curves, results.main
    learned = [fold for fold in results.learning[main].values() if fold]
    return {
        "main": main,
        "classes": results.classes,
        "trained": results.trained,
        "called": sum(item["score"] is not None for item in items),
        "cells": sum(item["cells"] or 0 for item in items),
        "without_cells": [item["id"] for item in items if item["cells"] == 0],
        "unlabelled": [item for item in items if not item["label"] and item["predicted"]],
        "tables": curves.get(main),
        "roc": _roc(curves, results.classes),
        "learning": _learning(learned) if learned else None,
        "shown": shown,
        "colours": class_colours(shown[0]["classes"] if shown else []),
    }


def _roc(curves: Mapping[str, Any], classes: Sequence[str]) -> str | None:
    codes = [1] if len(classes) == 2 else range(len(classes))
    defined = [code for code in codes if any(np.isfinite(one["roc"][code]).all() for one in curves.values())]
    if not (defined := defined[:_PANELS]):
        return None
    drawn = figure(min(3.8 * len(defined) + 1.8, 11), 3.8)
    for panel, code in zip(drawn.subplots(1, len(defined), squeeze=False)[0], defined, strict=True):
        panel.plot([0, 1], [0, 1], color="#cccccc", linestyle="-", linewidth=1)
        for number, (method, one) in enumerate(curves.items()):
            panel.plot(*one["roc"][code], label=method, linewidth=1.1 if number else 2.4, zorder=100 - number)
        panel.set(xlabel="1 - specificity", ylabel="sensitivity", title=classes[code], aspect="equal")
    drawn.legend(*panel.get_legend_handles_labels(), loc="outside right upper")
    return plot_uri(drawn)


def _learning(folds: Sequence[Mapping[str, Any]]) -> str:
    mixed = len(folds[0].get("weights", ())) > 1
    drawn = figure(8 if mixed else 4.5, 2.6)
    panels = drawn.subplots(1, 1 + mixed, squeeze=False)[0]
    for fold in folds:
        panels[0].plot(fold["objective"], color="#0072b2", linestyle="-", alpha=0.5, linewidth=1)
        if mixed:
            panels[1].plot(["DP", "HD", "MP"], fold["weights"], "o", color="#0072b2", alpha=0.5)
            panels[1].set(ylabel="kernel weight", ylim=(-0.05, 1.05), xmargin=0.3)
    panels[0].set(xlabel="iteration", ylabel="objective")
    return plot_uri(drawn)
