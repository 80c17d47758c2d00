"""NIME as published (Shi et al. 2017): kernels that compare objects together with their neighbours."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import softmax

from regionmetric.files.shapes import within
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.learn.stored_shapes import LANDMARKS, METRIC
from regionmetric.models.measure.classes.objects import Objects, Training
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Nime:
    """The clicked objects are the landmarks."""

    SHAPES: ClassVar[dict[str, str]] = {
        **within("landmarks", LANDMARKS | {"features": "landmark_rows features"}),
        **within("metric", METRIC | {"classes": "classes", "weights": "3"}),
    }

    neighbours: int
    landmarks: Landmarks
    alphas: tuple[float, float]
    metric: KernelMetric

    @classmethod
    def fit(cls, training: Training, settings: Settings) -> Self:
        count = settings.cells.neighbours
        landmarks = Landmarks.join([_with_neighbours(*picture, count) for picture in training.each_clicked()])
        alphas = bandwidths(landmarks.features[: len(landmarks)], settings.kernels.bandwidth)
        kernels = kernels_between(landmarks, landmarks, *alphas)
        metric = fit_metric(kernels, kernels, training.y, settings.nime, settings.seed)
        return cls(count, landmarks, alphas, metric)

    def chances(self, objects: Objects, rows: np.ndarray) -> np.ndarray:
        samples = _with_neighbours(objects, rows, self.neighbours)
        return softmax(self.metric.decision(kernels_between(samples, self.landmarks, *self.alphas)), axis=1)


def _with_neighbours(objects: Objects, rows: np.ndarray, count: int) -> Landmarks:
    nearest = objects.neighbours.of(rows, count).ravel()
    needed = np.concatenate([rows, np.setdiff1d(nearest, rows)])
    order = np.argsort(needed)
    members = order[np.searchsorted(needed, nearest, sorter=order)]
    return Landmarks(objects.features(needed), np.arange(len(rows) + 1) * count, members)
