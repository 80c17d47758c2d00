"""The segment job's part of the report."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from regionmetric.models.segment.methods import METHODS
from regionmetric.pipeline.segment.records import ClassKey, Drawn, Learned, Simulated, Sketch
from regionmetric.pipeline.segment.stages.results import Results
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.report.findings import FAILED, fates
from regionmetric.report.plots import figure, plot_uri
from regionmetric.text import counted

# The page stays small however many photos there are; items.tsv lists them all.
_MOST_PICTURES = 400
_MOST_PLOTS = 6
_MOST_CURVES = 100
_MOST_HISTOGRAMS = 15
_MOST_NAMED = 10
Methods = dict[str, Learned]
TEMPLATE = Path(__file__).with_suffix(".html")


def context(results: Results, load: Callable[[str], Drawn]) -> dict[str, Any]:
    """What the template shows. `load` gives a photo's pictures."""
    photos, methods, main = results.photos, results.methods, results.methods[0]
    done = {photo: found for photo, found in photos.items() if main in found}
    warned = {item["id"]: item["warning"] for item in results.items if item.get("warning")}
    ranked = sorted(done, key=lambda photo: (photo not in warned, _merit(done[photo][main])))
    shown = []
    for rank, photo in enumerate(ranked[: _MOST_PICTURES // (len(methods) + 2)]):
        drawn = load(photo)
        plot = _spaces(drawn.sketches) if rank < _MOST_PLOTS else None
        shown.append({"id": photo, "methods": done[photo], "plot": plot, **vars(drawn)})
    scored = any(found[main].scores for found in done.values())
    seen = {item["id"] for item in results.items if item.get(SEEN)}
    unseen = {photo: learned for photo, learned in done.items() if photo not in seen}
    scored_unseen = any(learned[main].scores for learned in unseen.values())
    empty = sum(item["status"] == "empty" for item in results.items)
    return {
        "methods": [main, *(name for name in methods[1:] if any(name in found for found in done.values()))],
        "done": len(done) - empty,
        "empty": empty,
        "warned": warned,
        "items": [
            item | _others(photos.get(item["id"], {}), methods) | {SEEN: "yes" if item.get(SEEN) else ""}
            for item in results.items
        ],
        "data": _data(results, len(done)),
        "uses_features": "deep" in METHODS[main].builds_on,
        "tally": _tally(results),
        "scored": scored,
        "shown": shown,
        "seen": seen,
        "spread": _spread(unseen, methods) if scored_unseen and len(unseen) > 1 else None,
        "series": _series(results.series) if results.series else None,
        "frames": {photo: len(rows) for photo, rows in results.series.items()},
        "learning": _learning(done, methods),
        "simulation": _simulation(results.simulation),
        "counts": results.counts,
        "key": dict(sorted(results.key.items())),
        "by_class": {item["id"]: _by_class([item], results.key) for item in results.items},
        "objects": _objects(results) if len(results.measures["class"]) > 2 * len(done) else None,
    }


def _data(results: Results, done: int) -> str:
    statuses = Counter(item["status"] for item in results.items)
    outcomes = {
        "segmented": done,
        "passed over for want of seeds": statuses["no seeds"],
        FAILED: statuses["failed"],
    }
    data = fates(counted(len(results.items), "picture"), outcomes)
    if scored := results.certainty.items:
        return f"{data} The scores come from the true masks of {counted(scored, 'picture')}."
    return data


def _tally(results: Results) -> str:
    """The objects in all pictures that have a count, which a slide has not."""
    if not (counts := list(results.counts.values())):
        return ""
    text = f"Found: {counted(round(sum(counts)), 'object')} in {counted(len(counts), 'picture')}"
    if by_class := _by_class(results.items, results.key):
        text += f" ({by_class})"
    if min(counts) < max(counts):
        text += f", from {round(min(counts), 1):,} to {round(max(counts), 1):,} in each"
    if results.series:
        text += ". A time series counts as its mean frame"
    return f"{text}."


def _by_class(items: list[dict[str, Any]], key: dict[int, ClassKey]) -> str:
    """The number of each class's objects in these pictures, for the classes of which the run found any."""
    parts = []
    for class_id, shown in sorted(key.items()):
        if counts := [item[column] for item in items if (column := f"count_{class_id}") in item]:
            parts.append(f"{shown.name}: {round(sum(counts), 1):,}")
    return ", ".join(parts)


def _others(found: Methods, methods: list[str]) -> dict[str, float | None]:
    return {method: found[method].scores.get("iou") for method in methods[1:] if method in found}


def _merit(found: Learned) -> tuple[float, float]:
    iou = found.scores.get("iou")
    return 2.0 if iou is None else iou, found.confidence or 0.0


def _spread(photos: dict[str, Methods], methods: list[str]) -> str:
    drawn = figure(9, 2.8)
    axis = drawn.subplots()
    for method in methods:
        scores = [found[method].scores.get("iou") for found in photos.values() if method in found]
        ordered = sorted(score for score in scores if score is not None)
        axis.plot(range(1, len(ordered) + 1), ordered, label=method, marker="." if len(ordered) < 80 else "")
    axis.set(xlabel="photos, from each method's worst to its best", ylabel="IoU", ylim=(0, 1.02))
    axis.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    drawn.legend(loc="outside right upper")
    return plot_uri(drawn)


def _series(series: dict[str, np.ndarray]) -> str:
    """Each time series' count in each frame, against seconds if all of them have a time step."""
    drawn = figure(9, 2.8)
    axis = drawn.subplots()
    in_seconds = all(np.isfinite(rows[:, 1]).all() for rows in series.values())
    lines = []
    for rows in list(series.values())[:_MOST_CURVES]:
        frames, seconds, counts = rows.T
        lines += axis.plot(seconds if in_seconds else frames, counts, marker="." if len(rows) < 80 else "")
    axis.set(xlabel="seconds" if in_seconds else "frame", ylabel="objects")
    axis.set_ylim(0, 1.08 * max(axis.dataLim.ymax, 1))
    axis.locator_params(integer=True)
    if len(series) <= _MOST_NAMED:
        for text in drawn.legend(lines, list(series), loc="outside right upper").get_texts():
            text.set_parse_math(False)
    return plot_uri(drawn)


def _objects(results: Results) -> str:
    """Histograms of the counts, and of each class's sizes, shapes and mean intensities."""
    measures = dict(results.measures)
    classes = measures.pop("class")
    if any(np.isfinite(measures[name]).all() for name in {"area_um2", "volume_um3"} & measures.keys()):
        del measures["area"]
    names = list(measures)[:_MOST_HISTOGRAMS]
    rows = len(names) // 4 + 1
    drawn = figure(10.8, 2.2 * rows)
    first, *axes = (drawn.add_subplot(rows, 4, place + 1) for place in range(len(names) + 1))
    first.hist(list(results.counts.values()), "sturges", color="#777777", rwidth=0.9)
    first.set(xlabel="objects in a frame" if results.series else "objects in a picture", ylabel="pictures")
    first.locator_params(integer=True)
    for name, axis in zip(names, axes, strict=True):
        known = np.isfinite(measures[name])
        values = np.minimum(measures[name], np.quantile(measures[name][known], 0.995) if known.any() else 0)
        edges = np.histogram_bin_edges(values[known], 30).tolist()
        for key in np.unique(classes):
            shown = results.key[int(key)]
            style: dict[str, Any] = {
                "color": shown.colour,
                "edgecolor": "#555555",
                "linewidth": 0.3,
                "alpha": 0.7,
            }
            axis.hist(values[known & (classes == key)], edges, **style)
        axis.set(xlabel=name, ylabel="objects")
    if len(np.unique(classes)) > 1:
        keys = [results.key[int(key)] for key in np.unique(classes)]
        patches = [Patch(facecolor=key.colour, edgecolor="#555555") for key in keys]
        drawn.legend(patches, [key.name for key in keys], loc="outside upper center", ncols=6)
    return plot_uri(drawn)


def _learning(photos: dict[str, Methods], methods: list[str]) -> str | None:
    """The objective of every photo and method, and the kernel weights where they were learned."""
    fits = {method: [found[method] for found in photos.values() if method in found] for method in methods}
    curves, weights = {}, {}
    for method, learned in fits.items():
        if found := [fit.objective for fit in learned if fit.objective is not None and len(fit.objective)]:
            curves[method] = found
        if mixed := [fit.weights for fit in learned if len(fit.weights) > 1]:
            weights[method] = mixed
    count = len(curves) + len(weights)
    if not count:
        return None
    drawn = figure(2.7 * min(count, 4), 2.3 * -(-count // 4))
    axes = (drawn.add_subplot(-(-count // 4), min(count, 4), place + 1) for place in range(count))
    for (method, listed), axis in zip(curves.items(), axes, strict=False):
        alpha = max(0.2, 1 / len(listed))
        for curve in listed[:_MOST_CURVES]:
            axis.plot(curve / (curve[0] or 1), color="C0", linestyle="-", linewidth=0.8, alpha=alpha)
        axis.set(title=method, xlabel="iteration", ylabel="objective, of its start", ylim=(0, None))
    for (method, shares), axis in zip(weights.items(), axes, strict=False):
        _weights(axis, method, shares)
    return plot_uri(drawn)


def _weights(axis: Axes, method: str, listed: list[dict[str, float]]) -> None:
    values = np.array([list(weights.values()) for weights in listed])
    places = np.arange(values.shape[1])
    axis.bar(places, values.mean(axis=0), color="#cfe3f0", tick_label=[name.upper() for name in listed[0]])
    shown = values[:_MOST_CURVES]
    offsets = np.linspace(-0.25, 0.25, len(shown) + 2)[1:-1, None]
    axis.scatter(places + offsets, shown, s=6, color="C0", zorder=2)
    axis.set(title=method, ylabel="kernel weight", ylim=(0, 1.03))


def _spaces(sketches: dict[str, Sketch]) -> str | None:
    planes = {name: (one.plane, one.colours / 255) for name, one in sketches.items() if one.plane is not None}
    if not planes:
        return None
    drawn = figure(2.2 * len(planes), 2)
    axes = drawn.subplots(1, len(planes), squeeze=False)[0]
    for (method, (plane, colours)), axis in zip(planes.items(), axes, strict=True):
        # The darker rim keeps a white or pale class visible.
        axis.scatter(*plane.T, c=colours, edgecolors=0.6 * colours, s=7, linewidths=0.4, rasterized=True)
        axis.set(title=method, xticks=[], yticks=[])
    return plot_uri(drawn)


def _simulation(simulated: Simulated) -> str | None:
    """Each method's mean IoU, and the middle half of the photos, by the strokes added."""
    curves: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _, method, strokes, iou in simulated.rows:
        if iou is not None:
            curves[method][strokes].append(iou)
    if not curves:
        return None
    drawn = figure(6.5, 3.2)
    axes = drawn.subplots()
    for method, ious in curves.items():
        counts = sorted(ious)
        (line,) = axes.plot(counts, [np.mean(ious[count]) for count in counts], marker=".", label=method)
        low, high = np.transpose([np.percentile(ious[count], (25, 75)) for count in counts])
        axes.fill_between(counts, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(xlabel="Strokes added to the seeds", ylabel="IoU")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="lower right")
    return plot_uri(drawn)
