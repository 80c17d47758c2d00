"""The scores of each method on the clicks that it did not see."""

from collections.abc import Mapping

import numpy as np

from regionmetric.pipeline.measure.records import Fit
from regionmetric.pipeline.study.certainty import Sample, group_numbers
from regionmetric.pipeline.study.comparison import Comparison, Row, Scores
from regionmetric.pipeline.study.intervals import mean_of


def confusion(fit: Fit) -> np.ndarray:
    """(classes, classes) counts, with a row for each clicked class."""
    table = np.zeros((len(fit.classes),) * 2, np.int64)
    for true, predicted in zip(fit.true, fit.predicted, strict=True):
        table[fit.classes.index(true), fit.classes.index(predicted)] += 1
    return table


def score_fits(fits: Mapping[str, Fit], seed: int) -> tuple[Comparison, Sample]:
    """Only folds of whole images give the accuracy an interval."""
    comparison = Comparison("macro_f1", seeds=[seed])
    estimates = {}
    groups: list[str] = []
    for method, fit in fits.items():
        if not fit.true:
            continue
        table = confusion(fit)
        clicked = table.sum(axis=1) > 0
        f1 = 2 * table.diagonal() / np.maximum(table.sum(axis=0) + table.sum(axis=1), 1)
        scores: Scores = {
            "macro_f1": float(f1[clicked].mean()),
            "accuracy": float(table.trace() / table.sum()),
        }
        comparison.nested.append(Row(0, method, "all", 0, scores))
        if fit.whole_images:
            groups = fit.groups
            right = np.array(fit.true) == np.array(fit.predicted)
            estimates[method] = {"accuracy": mean_of(right, group_numbers(groups))}
    comparison.tried = comparison.nested
    return comparison, Sample(groups, estimates)
