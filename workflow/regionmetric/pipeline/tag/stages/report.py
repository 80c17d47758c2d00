"""The report of the tag job."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.learn.ranking import evenly
from regionmetric.pipeline.engine.task import Published, Task, Unit
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.pipeline.tag.scores import PRIMARY
from regionmetric.pipeline.tag.stages.results import Results
from regionmetric.pipeline.tag.tables import ITEM_COLUMNS, LABEL_COLUMNS
from regionmetric.report.findings import FAILED, fates
from regionmetric.report.page import publish_page
from regionmetric.report.plots import figure, plot_uri
from regionmetric.text import counted, listed

# The page stays small however large the run; the tables beside it list everything.
_MOST_LABELS = 40
_MOST_EXAMPLES = 60
_MOST_SUSPECTS = 100


def tag_report(task: Task, results: Unit[Results], drawn: list[Unit[Any]], files: dict[str, str]) -> None:
    if (outcome := results.get(Results)) is None:
        return publish_page(task, None)
    shown = context(outcome)
    paths = {f"overlays/{item['id']}.jpg": item for item in shown["examples"]} if outcome.shared else {}
    for shard in filter(None, (unit.get(Published) for unit in drawn)):
        for path in paths.keys() & shard.published.keys():
            paths[path]["picture"] = shard.published[path]
    shown["pictured"] = any(item["picture"] for item in paths.values())
    return publish_page(task, outcome, Path(__file__).with_suffix(".html"), files=files, **shown)


def context(results: Results) -> dict[str, Any]:
    """What the template shows. The caller adds each example's `picture`."""
    evidence = defaultdict(list)
    for name, *row in results.evidence:
        evidence[name].append(row)
    by_method = defaultdict(list)
    for row in results.items:
        item = dict(zip(ITEM_COLUMNS, row, strict=True))
        by_method[item["method"]].append(item)
    items = by_method[results.main]
    for place, item in enumerate(items):
        differs = set(item["labels"].split("|")) != set(item["tags"].split("|"))
        item["wrong"] = item[PRIMARY] is not None and differs
        item |= {method: rows[place]["tags"].replace("|", ", ") for method, rows in by_method.items()}
        item |= {
            "labels": item["labels"].replace("|", ", "),
            "evidence": evidence[item["id"]],
            "picture": None,
            SEEN: "yes" if item[SEEN] else "",
        }
    done = [item for item in items if item["status"] == "done"]
    by_id = {item["id"]: item for item in items}
    doubts = defaultdict(list)
    for name, label, kind, _ in results.suspects:
        doubts[name].append(f"{label} may be {kind}")
    per_label = [dict(zip(LABEL_COLUMNS, row, strict=True)) for row in results.per_label]
    frequent = np.argsort(-results.counts, kind="stable")[:_MOST_LABELS]
    names = [results.labels[label][:24] for label in frequent]
    learned = {m: [fit for fit in fits if fit["metrics"]] for m, fits in results.fits.items()}
    learned = {method: fits for method, fits in learned.items() if fits}
    return {
        "methods": list(results.fits),
        "data": _data(items, len(results.labels)),
        "tally": _tally(per_label),
        "done": len(done),
        "seen": sum(bool(item[SEEN]) for item in done),
        "labels": results.labels,
        "per_label": per_label,
        "correlations": _correlations(results.correlations[np.ix_(frequent, frequent)], names),
        "weights": {m: _weights(fits, frequent, names, results.features) for m, fits in learned.items()},
        "examples": _examples(done),
        "scored": any(item[PRIMARY] is not None for item in done),
        "to_check": [(by_id[name], photo) for name, photo in results.suspect_photos if photo],
        "doubts": doubts,
        "items": items,
        "explained": bool(results.evidence),
        "is_prediction": results.about.settings["job"] == "predict",
        "training_shown": results.about.settings["job"] != "predict" or bool(results.evidence),
        "suspects": results.suspects[:_MOST_SUSPECTS],
        "suspect_count": len(results.suspects),
    }


def _examples(done: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The worst of the scored items, and then a sample of the others, of which the unscored come last."""
    scored = [item for item in done if item[PRIMARY] is not None]
    scored.sort(key=lambda item: (item[PRIMARY], not item["wrong"]))
    worst = scored[: _MOST_EXAMPLES // 2]
    rest = scored[len(worst) :] + [item for item in done if item[PRIMARY] is None]
    if not rest:
        return worst
    return worst + [rest[place] for place in evenly(len(rest), _MOST_EXAMPLES - len(worst))]


def _tally(per_label: list[dict[str, Any]]) -> str:
    """How many items were given each tag, the commonest first."""
    counts = Counter({row["label"]: row["predicted"] for row in per_label if row["predicted"]})
    parts = [f"{label} on {counted(count, 'item')}" for label, count in counts.most_common()]
    return f"Tags: {listed(parts) or 'none'}."


def _data(items: list[dict[str, Any]], label_count: int) -> str:
    statuses = Counter(item["status"] for item in items)
    labelled = sum(bool(item["labels"]) for item in items)
    outcomes = {
        "tagged": statuses["done"],
        "only learned from": statuses["training"],
        FAILED: statuses["failed"],
    }
    data = fates(f"{counted(len(items), 'item')} ({labelled or 'none'} labelled)", outcomes)
    return f"{data} The model knows {counted(label_count, 'label')}."


def _correlations(correlations: np.ndarray, names: list[str]) -> str:
    side = 2.2 + 0.13 * len(names)
    drawn = figure(side + 0.8, side)
    axis = drawn.subplots()
    others = np.ma.masked_array(correlations, np.eye(len(names), dtype=bool))
    shown = axis.imshow(others, cmap="viridis", vmin=0, vmax=max(others.max(), 0.1))
    axis.set_xticks(range(len(names)), names, rotation=90)
    axis.set_yticks(range(len(names)), names)
    drawn.colorbar(shown, shrink=0.7, label="both, as a share of either")
    return plot_uri(drawn)


def _weights(
    fits: list[dict[str, Any]], labels: np.ndarray, names: list[str], features: list[str] | None
) -> str:
    """The weights of the last fit, which saw the most bags, and the objective of each."""
    weights = fits[-1]["metrics"]["weights"][labels]
    drawn = figure(10, max(2.6, 1.3 + 0.14 * len(names)))
    axis, curves = drawn.subplots(1, 2, width_ratios=(4, 1))
    extent = (0.5, weights.shape[1] + 0.5, len(names) - 0.5, -0.5)
    shown = axis.imshow(weights, "viridis", aspect="auto", vmin=0, interpolation="nearest", extent=extent)
    axis.set_yticks(range(len(names)), names)
    axis.set(xlabel="feature")
    if features and len(features) <= 60:
        axis.set_xticks(range(1, len(features) + 1), [name[:16] for name in features], rotation=90)
    drawn.colorbar(shown, ax=axis, label="weight", pad=0.01)
    for fit in fits:
        curves.plot(fit["metrics"]["objective"], color="C0", linestyle="-", linewidth=0.8, alpha=0.6)
    curves.set(xlabel="iteration", ylabel="objective, a line a fold", ylim=(0, None))
    return plot_uri(drawn)
