"""NIME as published (Shi et al. 2017): kernels that compare objects together with their neighbours."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import softmax

from regionmetric.files.shapes import within
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.learn.stored_shapes import LANDMARKS, METRIC
from regionmetric.models.diagnose.classifiers import sample_classes
from regionmetric.models.measure.classes.objects import Objects, Training
from regionmetric.settings.run import Settings

_MOST_CLICKS = 1000  # the loss is quadratic in their number


@dataclass(frozen=True)
class Nime:
    """The clicked objects are the landmarks."""

    SHAPES: ClassVar[dict[str, str]] = (
        within("landmarks", LANDMARKS) | within("metric", METRIC) | {"metric/classes": "classes"}
    )

    neighbours: int
    landmarks: Landmarks
    alphas: tuple[float, float]
    metric: KernelMetric

    @classmethod
    def fit(cls, training: Training, settings: Settings) -> Self:
        count = settings.cells.neighbours
        clicked = Landmarks.join([_with_neighbours(*picture, count) for picture in training.each_clicked()])
        kept = sample_classes(training.y, _MOST_CLICKS, settings.seed)
        landmarks = clicked.subset(kept)
        alphas = bandwidths(landmarks.features[: len(landmarks)], settings.kernels.bandwidth)
        kernels = kernels_between(landmarks, landmarks, *alphas)
        metric = fit_metric(kernels, kernels, training.y[kept], settings.nime, settings.seed)
        return cls(count, landmarks, alphas, metric)

    def chances(self, objects: Objects) -> np.ndarray:
        blocks = (_with_neighbours(objects, rows, self.neighbours) for rows in objects.blocks())
        margins = [self.metric.decision(kernels_between(x, self.landmarks, *self.alphas)) for x in blocks]
        return softmax(np.concatenate(margins), axis=1)


def _with_neighbours(objects: Objects, rows: np.ndarray, count: int) -> Landmarks:
    nearest = objects.neighbours.of(rows, count).ravel()
    needed = np.concatenate([rows, np.setdiff1d(nearest, rows)])
    order = np.argsort(needed)
    members = order[np.searchsorted(needed, nearest, sorter=order)]
    return Landmarks(objects.features(needed), np.arange(len(rows) + 1) * count, members)
