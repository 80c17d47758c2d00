"""Choosing among sweep points without bias, and the scores of every method, point, repeat and fold."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from regionmetric.pipeline.study.design import Design, Trial

Scores = dict[str, float | None]
Measure = Callable[[list[Trial]], Mapping[str, float | None]]
"""The scores pooled over some trials. All points are judged on the same items: one that a trial leaves out,
although another point has a result for it, must count as the worst result."""


@dataclass
class Row:
    repeat: int
    method: str
    fold: str
    """The fold "all" pools the others."""
    point: int
    scores: Scores


@dataclass
class Comparison:
    primary: str = ""
    """The score by which points are chosen; higher is better."""
    points: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    seeds: list[int] = field(default_factory=list)
    tried: list[Row] = field(default_factory=list)
    """Every point in every fold. The best of these is an optimistic estimate."""
    nested: list[Row] = field(default_factory=list)
    """Each fold with the point chosen without it. In the fold "all", `point` is the best over all folds."""
    given_folds: bool = False

    def choice(self, method: str) -> dict[str, int]:
        """The point of each fold in the first repeat; under "all", the one to use on new items."""
        return {row.fold: row.point for row in self.nested if row.method == method and row.repeat == 0}

    def headline(self) -> dict[str, Scores]:
        """Each method's pooled, nested scores in the first repeat."""
        return {row.method: row.scores for row in self.nested if row.fold == "all" and row.repeat == 0}

    def chosen(self, design: Design) -> dict[str, list[Trial]]:
        """Each method's trials in the first repeat that predict each item once; the final one comes last."""
        choices = {method: self.choice(method) for method in self.headline()}
        found: dict[str, list[Trial]] = {method: [] for method in choices}
        for trial in sorted(design.trials, key=lambda one: (one.role == "final", len(one.fold), one.fold)):
            point = choices.get(trial.method, {}).get(trial.fold or "all")
            if (trial.repeat, trial.point) == (0, point) and trial.role != "inner":
                found[trial.method].append(trial)
        return found


def compare(design: Design, primary: str, measure: Measure) -> Comparison:
    """Score a design. A point of which a fit failed is out, and ties go to the point listed first."""
    result = Comparison(primary, design.points, design.seeds, given_folds=design.given_folds)
    runs: dict[tuple[int, str], dict[int, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in design.trials:
        runs[trial.repeat, trial.method][trial.point].append(trial)
    for (repeat, method), by_point in runs.items():
        usable = {
            point: trials
            for point, trials in by_point.items()
            if not (all if trials[0].role == "own" else any)(trial.unit.failure for trial in trials)
        }
        if usable:
            tried, nested = _score(usable, primary, measure)
            result.tried += [Row(repeat, method, *row) for row in tried if row[0]]
            result.nested += [Row(repeat, method, *row) for row in nested if row[0]]
    return result


def _score(
    trials: dict[int, list[Trial]], primary: str, measure: Measure
) -> tuple[list[tuple[str, int, Scores]], list[tuple[str, int, Scores]]]:
    parts: dict[tuple[str, int, bool], list[Trial]] = defaultdict(list)
    for point, listed in trials.items():
        for trial in listed:
            if trial.role != "final":
                parts[trial.fold, point, trial.role == "inner"].append(trial)
    folds = sorted({fold for fold, _, _ in parts}, key=lambda name: (len(name), name))

    def finite(chosen: list[Trial]) -> Scores:
        return {k: v if v is not None and math.isfinite(v) else None for k, v in measure(chosen).items()}

    def pooled(points: Mapping[str, int]) -> Scores:
        return finite([trial for fold, point in points.items() for trial in parts[fold, point, False]])

    def merit(fold: str, point: int) -> float | None:
        """How good a point is, judged without the fold's items."""
        others = [trial for trial in trials[point] if trial.role == "own" and trial.fold != fold]
        judges = parts[fold, point, True] or others
        return finite(judges).get(primary) if judges else None

    scores = {(fold, point): pooled({fold: point}) for point in trials for fold in folds if fold}
    scores |= {("all", point): pooled(dict.fromkeys(folds, point)) for point in trials}
    best = _best({point: scores["all", point].get(primary) for point in trials})
    chosen, overall = dict.fromkeys(folds, best), scores["all", best]
    if len(trials) > 1:
        chosen = {fold: _best({point: merit(fold, point) for point in trials}) for fold in folds}
        overall = pooled(chosen)
    nested = [(fold, point, scores[fold, point]) for fold, point in chosen.items() if fold]
    return [(*at, found) for at, found in scores.items()], [("all", best, overall), *nested]


def _best(merits: Mapping[int, float | None]) -> int:
    known = {point: merit for point, merit in merits.items() if merit is not None}
    return max(known, key=known.__getitem__, default=next(iter(merits)))
