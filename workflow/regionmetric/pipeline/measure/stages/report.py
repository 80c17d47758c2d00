"""The report of the measure job."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.measure import plots, sentences
from regionmetric.pipeline.measure.conditions import Estimate
from regionmetric.pipeline.measure.drawing import class_colours
from regionmetric.pipeline.measure.records import Classified, Results
from regionmetric.pipeline.measure.scores import confusion
from regionmetric.report.page import publish_page

T = TypeVar("T")
_IMAGES = 24
_POOLED = 200  # images behind the histograms
_SPECIMENS = 8
_CLASSES = 20
_QUANTITIES = 8
_CONDITIONS = 100
_LISTED = 5000


def measure_report(
    task: Task, results: Unit[Results], classified: list[Unit[Classified]], files: dict[str, str]
) -> None:
    if (outcome := results.get(Results)) is None:
        return publish_page(task, None)
    units = {item["id"]: unit for item, unit in zip(outcome.items, classified, strict=True)}
    done = [item for item in outcome.items if item["status"] == "done"]
    warned = [item for item in done if item["warning"]][: _IMAGES // 2]
    others = _spread([item for item in done if item not in warned], _IMAGES - len(warned))
    shown = [
        item | {"thumbnail": units[item["id"]].load(Classified, "thumbnail").thumbnail}
        for item in warned + others
    ]

    specimens = {}
    for name in outcome.classes[:_CLASSES] or [""]:
        having = _spread([item for item in done if item[f"count_{name}" if name else "count"]], _SPECIMENS)
        ranked = []
        for item in having:
            cells = units[item["id"]].load(Classified, "specimens").specimens
            of_class = [cell for cell in cells if cell.class_name == name]
            ranked += [(rank, item["id"], cell) for rank, cell in enumerate(of_class)]
        ranked.sort(key=lambda entry: entry[0])
        specimens[name] = [(image, cell) for _, image, cell in ranked[:_SPECIMENS]]

    pooled = _spread(done, _POOLED)
    samples: dict[str, list[tuple[np.ndarray, int]]] = defaultdict(list)
    for item in pooled:
        for name, values in units[item["id"]].load(Classified, "quantiles").quantiles.items():
            if len(values):
                samples[name].append((values, item["count"]))

    by_quantity: dict[str, list[Estimate]] = defaultdict(list)
    for estimate in outcome.estimates:
        # Of two classes, one share says it all.
        if len(outcome.classes) != 2 or estimate.quantity != f"share_{outcome.classes[0]}":
            by_quantity[estimate.quantity].append(estimate)
    counts = by_quantity["count"]
    quantities = [*[name for name in by_quantity if name != "count"][: _QUANTITIES - 1], "count"]
    compared = {name: by_quantity[name][:_CONDITIONS] for name in quantities}
    settings = outcome.about.settings
    return publish_page(
        task,
        outcome,
        Path(__file__).with_suffix(".html"),
        files=files,
        methods=outcome.methods,
        data=sentences.procedure(outcome),
        title=sentences.title(done),
        lead=sentences.lead(outcome, done),
        comparing=sentences.comparing(outcome, counts),
        answers=sentences.answers(compared, outcome.unit_kind),
        amount=sentences.amount,
        compared=compared,
        is_abridged=len(by_quantity) > len(compared) or len(counts) > _CONDITIONS,
        conditions_plot=plots.conditions(compared),
        histograms=plots.histograms(samples, settings["measure.classify"], settings["measure.thresholds"]),
        pooled=len(pooled),
        done=len(done),
        confusion=confusion(outcome.fit).tolist() if outcome.fit and outcome.fit.true else None,
        colours=class_colours(outcome.classes),
        specimens=specimens,
        shown=shown,
        listed=outcome.items[:_LISTED],
        columns=["id", *outcome.by, "count", "left_out", *quantities[:-1], "status", "warning"],
    )


def _spread(items: Sequence[T], most: int) -> list[T]:
    """All the items, or `most` of them at even steps."""
    count = min(len(items), most)
    return [items[step * len(items) // count] for step in range(count)]
