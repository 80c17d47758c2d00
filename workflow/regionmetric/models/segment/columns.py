"""The regions that a metric is learned from, and the kernel columns for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.kernels import bandwidths, kernel_columns
from regionmetric.models.segment.records import Embedding
from regionmetric.models.segment.region_graph import RegionGraph
from regionmetric.models.segment.region_marks import (
    RegionMarks,
    guess_unpainted,
    mark_regions,
    steps_to_unmarked,
    thin_out,
)
from regionmetric.models.segment.superpixels import Regions
from regionmetric.regions.features import scale_features
from regionmetric.settings.run import Settings

_MOST_LANDMARKS = 400


@dataclass(frozen=True)
class Columns:
    """What a method needs of the n x n kernels: their columns at (at most 400 of) the training regions."""

    train: np.ndarray
    classes: np.ndarray
    """Of those regions, as positions in `seeds.classes`."""
    landmarks: np.ndarray
    kernels: dict[str, np.ndarray]
    """An (n, landmarks) float32 array for each kind."""


def learning_columns(graph: RegionGraph, seeds: Marks, kinds: Sequence[str], settings: Settings) -> Columns:
    regions, neighbours = graph.regions, graph.neighbours
    features = scaled_features(regions, graph.deep)
    marks = mark_regions(regions.labels, seeds)
    train, classes = training_regions(marks, features, neighbours, settings.segment.regions_per_class)
    landmarks = landmarks_among(train, _MOST_LANDMARKS)
    kernels: dict[str, np.ndarray] = {}
    if kinds:
        alphas = bandwidths(features, settings.kernels.bandwidth)
        stacked = kernel_columns(features, neighbours, landmarks, *alphas, kinds)
        kernels = dict(zip(kinds, stacked, strict=True))
    return Columns(train, classes, landmarks, kernels)


def scaled_features(regions: Regions, deep: Embedding | None) -> np.ndarray:
    """The (n, d) features that distances are taken on, scaled on all of the photo's regions."""
    if deep is None:
        return scale_features(regions.features)
    from regionmetric.models.segment.embedding import region_features

    return region_features(deep, regions.labels)


def training_regions(
    marks: RegionMarks, features: np.ndarray, neighbours: sparse.csr_array, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `limit` painted regions a class, as (regions, classes); of a trimap, those by the band."""
    one, other = neighbours.nonzero()
    lengths = np.square(features[one] - features[other]).sum(axis=1) + 1e-6
    paths = sparse.csr_array((lengths, (one, other)), shape=neighbours.shape)
    seeded = guess_unpainted(marks, paths, features)
    return thin_out(seeded, limit, steps_to_unmarked(marks, neighbours))


def landmarks_among(train: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` different regions, taken evenly from `train`."""
    return np.unique(train[np.linspace(0, len(train) - 1, min(limit, len(train))).round().astype(int)])
