"""The report of the diagnose job."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.models.diagnose.labels import NO_CELLS, UNDECIDED
from regionmetric.models.diagnose.overlay import class_colours
from regionmetric.pipeline.diagnose.ranking import Item, is_wrong, rank, shown_ids
from regionmetric.pipeline.diagnose.records import Drawn, Sketch, Specimen
from regionmetric.pipeline.diagnose.stages.results import Results
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.report.calibration import calibration
from regionmetric.report.findings import FAILED, fates
from regionmetric.report.page import publish_page
from regionmetric.report.plots import figure, plot_uri
from regionmetric.text import counted, joined

_SPECIMENS = 8
_PANELS = 6
_NEEDED = [field.name for field in fields(Results) if field.name != "scored"]


def diagnose_report(
    task: Task, results: Unit[Results], drawn: list[Unit[Drawn]], files: dict[str, str]
) -> None:
    if (outcome := results.get(Results, *_NEEDED)) is None:
        return publish_page(task, None)
    chunks = filter(None, (unit.get(Drawn) for unit in drawn))
    sketches = (pair for chunk in chunks for pair in chunk.sketches.items())
    return publish_page(
        task, outcome, Path(__file__).with_suffix(".html"), files=files, **_context(outcome, sketches)
    )


def _context(results: Results, sketches: Iterable[tuple[str, Sketch]]) -> dict[str, Any]:
    """What the template needs beyond the report's frame. Only the sketches that it shows are kept."""
    curves, main = results.curves, results.main
    items = {item["id"]: _judged(item, results.others) for item in results.items}
    ranked = sorted((item for item in items.values() if item["status"] != "failed"), key=rank)
    slides = [item for item in ranked if item["tiles"] is not None]
    images = [item for item in ranked if item["tiles"] is None]
    shown = shown_ids(results.items)
    specimens: dict[str, list[tuple[str, Specimen]]] = defaultdict(list)
    for name, sketch in sketches:
        if name in shown:
            items[name]["sketch"] = sketch
        for cell in () if sketch.mask else sketch.specimens:
            # A typical cell comes from an image that gives no cause for doubt.
            if not (cell.kind and (items[name]["wrong"] or items[name]["warning"])):
                both = [*specimens[cell.kind], (name, cell)]
                specimens[cell.kind] = sorted(both, key=lambda pair: -pair[1].merit)[:_SPECIMENS]
    learned = [fold for fold in results.learning[main].values() if fold]
    pictured = [item for item in images if "sketch" in item]
    counts = Counter(item["label"] for item in items.values() if item["label"])
    labels = ", ".join(f"{count:,} {label}" for label, count in sorted(counts.items()))
    unlabelled = len(items) - counts.total()
    called = [item for item in ranked if item["score"] is not None]
    statuses = Counter(item["status"] for item in items.values())
    data = _kinds(list(items.values()))
    if labels:
        data += f" ({labels}, {unlabelled:,} unlabelled)" if unlabelled else f" ({labels})"
    outcomes = {
        "called from the cells": len(called),
        "undecided": statuses[UNDECIDED],
        "without cells": statuses[NO_CELLS],
        FAILED: statuses["failed"],
    }
    return {
        "main": main,
        "methods": [main, *results.others],
        "data": fates(data, outcomes),
        "title": f"{_kinds(called)} called from {counted(sum(item['cells'] for item in called), 'cell')}",
        "tally": _tally(results),
        "classes": results.classes,
        "trained": results.trained,
        "adapted": _adaptation(results),
        "items": ranked + [item for item in items.values() if item["status"] == "failed"],
        "warned": sum(item["score"] is not None and bool(item["warning"]) for item in ranked),
        "without_cells": [item["id"] for item in items.values() if item["status"] == NO_CELLS],
        "undecided_slides": any(item["status"] == UNDECIDED for item in slides),
        "undecided_images": any(item["status"] == UNDECIDED for item in images),
        "seen": sum(bool(item[SEEN]) for item in ranked),
        "tables": curves.get(main),
        "roc": _roc(curves, results.classes),
        "calibration": calibration(**curves[main]["calibration"]) if main in curves else None,
        "learning": _learning(learned) if learned else None,
        "drivers": [driver for driver in results.drivers if driver.effect > 0],
        "specimens": dict(sorted(specimens.items(), key=lambda pair: (not pair[0], pair[0]))),
        "shown": pictured,
        "pictured": bool(specimens or slides),
        "slides": [item for item in slides if "sketch" in item],
        "order": "Wrong, then doubtful first" if results.certainty.items else "The most doubtful first",
        "image_count": len(images),
        "slide_count": len(slides),
        "colours": class_colours(pictured[0]["sketch"].classes if pictured else []),
        "tile_colours": class_colours(results.classes),
    }


def _tally(results: Results) -> str:
    """How many items got each call, and how many none."""
    calls = Counter(item["predicted"] or item["status"] for item in results.items)
    parts = [f"{calls[label]:,} {label}" for label in results.classes]
    others = {UNDECIDED: "undecided", NO_CELLS: "without cells", "failed": "failed"}
    parts += [f"{calls[status]:,} {words}" for status, words in others.items() if calls[status]]
    return f"Calls: {joined(parts)}."


def _kinds(items: Sequence[Item]) -> str:
    """How many of the items are images, and how many slides."""
    kinds = Counter("image" if item["tiles"] is None else "slide" for item in items)
    return joined([counted(count, kind) for kind, count in sorted(kinds.items())]) or "0 images"


def _adaptation(results: Results) -> str:
    """A sentence on the model that the run adapted, if it did."""
    settings = results.about.settings
    if settings["job"] != "adapt":
        return ""
    counts = Counter(item["label"] for item in results.items if item["label"] and item["cells"])
    labels = ", ".join(f"{count:,} {label}" for label, count in sorted(counts.items()))
    checksum = results.about.inputs[settings["model"]][:12]
    return (
        f"It was adapted from {Path(settings['model']).name}, whose SHA-256 begins with {checksum}, "
        f"with the labelled images of {Path(settings['input']).name} ({labels})."
    )


def _judged(item: Item, others: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    """The item with whether its call is wrong, and with the other methods' calls."""
    scored = bool(item["label"]) and item["score"] is not None
    calls = {method: by_id[item["id"]] for method, by_id in others.items() if item["id"] in by_id}
    result = "wrong" if is_wrong(item, item["predicted"]) else "right"
    other_calls = [(method, predicted, is_wrong(item, predicted)) for method, predicted in calls.items()]
    judged = {"wrong": result == "wrong", "result": result if scored else "", "others": other_calls}
    return {**item, **calls, **judged, SEEN: "yes" if item[SEEN] else ""}


def _roc(curves: Mapping[str, Any], classes: Sequence[str]) -> str | None:
    codes = [1] if len(classes) == 2 else range(len(classes))
    rocs = {method: curve["roc"] for method, curve in curves.items()}
    defined = [code for code in codes if any(np.isfinite(roc[code]).all() for roc in rocs.values())][:_PANELS]
    if not defined:
        return None
    drawn = figure(min(3.8 * len(defined) + 1.8, 11), 3.8)
    for panel, code in zip(drawn.subplots(1, len(defined), squeeze=False)[0], defined, strict=True):
        panel.plot([0, 1], [0, 1], color="#cccccc", linestyle="-", linewidth=1)
        for number, (method, roc) in enumerate(rocs.items()):
            panel.plot(*roc[code], label=method, linewidth=1.1 if number else 2.4, zorder=100 - number)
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
