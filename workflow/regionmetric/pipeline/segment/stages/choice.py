"""Scores over all photos, with each photo's sweep point chosen on the photos of the other folds."""

import numpy as np

from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.records import Scored
from regionmetric.pipeline.segment.scores import METRICS, OBJECT_METRICS
from regionmetric.pipeline.study.certainty import Sample
from regionmetric.pipeline.study.comparison import Comparison, Scores, compare
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.intervals import mean_of

_FAILED: Scores = {name: float("error" in name) for name in (*METRICS, *OBJECT_METRICS)}


def segment_choice(task: Task, design: Design) -> Comparison:
    return compare_photos(design, load_scores(design))


def load_scores(design: Design) -> dict[str, Scores]:
    """By the key of each trial's unit that did not fail."""
    return {t.unit.key: t.unit.load(Scored, "scores").scores for t in design.trials if not t.unit.failure}


def compare_photos(design: Design, scores: dict[str, Scores]) -> Comparison:
    possible = {(trial.method, *trial.test) for trial in design.trials if trial.unit.key in scores}
    counted = any("object_f1" in row for row in scores.values())
    names = (*METRICS, *OBJECT_METRICS) if counted else METRICS

    def measure(trials: list[Trial]) -> Scores:
        rows = [scores.get(t.unit.key, _FAILED) for t in trials if (t.method, *t.test) in possible]
        values = {name: [v for row in rows if (v := row.get(name)) is not None] for name in names if rows}
        return {name: sum(v) / len(v) if v else None for name, v in values.items()} | {"photos": len(rows)}

    return compare(design, "panoptic_quality" if counted else "iou", measure)


def sample_of(design: Design, comparison: Comparison, scores: dict[str, Scores]) -> Sample:
    """Each method's scores of the same photos, with NaN where it has none."""
    rows = {
        method: {trial.test[0]: scores.get(trial.unit.key, {}) for trial in trials}
        for method, trials in comparison.chosen(design).items()
    }
    places = sorted({place for own in rows.values() for place, row in own.items() if row})
    estimates = {
        method: {
            name: mean_of(
                np.array([own.get(place, {}).get(name) for place in places], float), np.arange(len(places))
            )
            for name in (*METRICS, *OBJECT_METRICS[:2])
            if name in comparison.headline()[method]
        }
        for method, own in rows.items()
    }
    return Sample([None] * len(places), estimates)
