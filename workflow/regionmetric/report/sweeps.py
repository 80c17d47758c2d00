"""The report's view of a comparison: scores against each swept setting, and differences between methods."""

from collections import defaultdict
from typing import Any

import numpy as np

from regionmetric.report.plots import figure, metric_title, plot_uri
from regionmetric.study.comparison import Comparison, Row

_Samples = dict[tuple[int, str], float]
"""The primary score by repeat and fold."""


def differences(comparison: Comparison) -> list[dict[str, Any]]:
    """How far the main method is ahead of each other one, fold by fold."""
    samples = _samples(comparison.nested, comparison.primary)
    main, *others = samples or [""]
    rows = []
    for method in others:
        if len(gap := _gaps(samples[main], samples[method])) > 1:
            lead = {"mean": gap.mean(), "spread": gap.std(ddof=1), "wins": int((gap > 0).sum())}
            rows.append({"method": method, **lead, "of": len(gap)})
    return rows


def plots(comparison: Comparison) -> list[tuple[str, str]]:
    """For each swept setting, its key and a plot. The other settings are averaged over."""
    keys = comparison.points[0] if len(comparison.points) > 1 and comparison.tried else {}
    return [(key, _plot(comparison, key)) for key in keys]


def _plot(comparison: Comparison, key: str) -> str:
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
