"""The report's view of a comparison: scores against each swept setting."""

from collections import defaultdict
from typing import Any

import numpy as np

from regionmetric.pipeline.study.comparison import Comparison, Row
from regionmetric.report.plots import figure, metric_title, plot_uri

_Samples = dict[tuple[int, str], float]
"""The primary score by repeat and fold."""


def view(comparison: Comparison) -> dict[str, Any] | None:
    """A plot for each swept setting, each method's best point, and the table of all points."""
    if len(comparison.points) < 2 or not comparison.tried:
        return None
    methods, winners = list(comparison.headline()), []
    for method in methods:
        choice, keys = comparison.choice(method), _effective(comparison, method)
        best = comparison.points[choice.pop("all")]
        alike = sum(
            all(comparison.points[point][key] == best[key] for key in keys) for point in choice.values()
        )
        values = [_shown(value) if key in keys else "no effect" for key, value in best.items()]
        winners.append((method, values, f"{alike} of {len(choice)} folds" * bool(keys)))
    pooled = {
        (row.point, row.method): row.scores
        for row in comparison.tried
        if (row.fold, row.repeat) == ("all", 0)
    }
    points = [
        (
            [*map(_shown, values.values())],
            [pooled.get((point, one), {}).get(comparison.primary) for one in methods],
        )
        for point, values in enumerate(comparison.points)
    ]
    return {
        "plots": [(key, _plot(comparison, key)) for key in comparison.points[0]],
        "winners": winners,
        "points": points,
    }


def _effective(comparison: Comparison, method: str) -> list[str]:
    """The swept settings that change any score of the method."""
    scores: dict[int, list[Any]] = defaultdict(list)
    for row in comparison.tried:
        if row.method == method:
            scores[row.point].append(row.scores)
    found = []
    for key in comparison.points[0]:
        others = [repr(values | {key: None}) for values in comparison.points]
        if len({(rest, repr(scores[point])) for point, rest in enumerate(others)}) > len(set(others)):
            found.append(key)
    return found


def _shown(value: Any) -> str:
    return "automatic" if value is None else str(value)


def _plot(comparison: Comparison, key: str) -> str:
    """The other settings are averaged over."""
    of_point = [point[key] for point in comparison.points]
    values = list(dict.fromkeys(map(str, of_point)))
    if all(type(value) in (int, float) for value in of_point):
        values.sort(key=float)
    tried = [[row for row in comparison.tried if str(of_point[row.point]) == value] for value in values]
    at_value = [_samples(rows, comparison.primary) for rows in tried]
    marks = {"marker": "o", "markersize": 4, "capsize": 2}
    methods = list(comparison.headline())
    drawn = figure(10 if len(methods) > 1 else 5.5, 3)
    axes = drawn.subplots(1, 1 + (len(methods) > 1), squeeze=False)[0]
    for order, method in enumerate(methods):
        x = np.arange(len(values)) + 0.04 * (order - (len(methods) - 1) / 2)
        scores = [np.array(list(samples[method].values())) for samples in at_value]
        line = axes[0].errorbar(x, *_spread(scores), label=method, **marks)
        if order:
            gaps = [_gaps(samples[methods[0]], samples[method]) for samples in at_value]
            axes[1].errorbar(x, *_spread(gaps), color=line[0].get_color(), **marks)
    for axis in axes:
        axis.set_xticks(range(len(values)), ["automatic" if value == "None" else value for value in values])
        axis.set_xlabel(key)
    axes[0].set_ylabel(metric_title(comparison.primary))
    if len(methods) > 1:
        axes[1].axhline(0, color="#999999", linewidth=0.8)
        axes[1].set_ylabel(f"lead of {methods[0]}, paired by fold")
    drawn.legend(loc="outside right upper")
    return plot_uri(drawn)


def _samples(rows: list[Row], primary: str) -> dict[str, _Samples]:
    found: dict[str, dict[tuple[int, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.fold != "all" and (score := row.scores.get(primary)) is not None:
            found[row.method][row.repeat, row.fold].append(score)
    means = {method: {at: float(np.mean(v)) for at, v in by.items()} for method, by in found.items()}
    return defaultdict(dict, means)


def _gaps(first: _Samples, second: _Samples) -> np.ndarray:
    return np.array([score - second[at] for at, score in first.items() if at in second])


def _spread(samples: list[np.ndarray]) -> tuple[list[float], list[float]]:
    means = [float(sample.mean()) if len(sample) else np.nan for sample in samples]
    return means, [float(sample.std(ddof=1)) if len(sample) > 1 else 0.0 for sample in samples]
