"""The NIME paper's pipeline and its controls: every superpixel is classified on its own, by a linear SVM."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.kernel_metric import fit_metric
from regionmetric.learn.linear_metric import fit_linear
from regionmetric.models.segment.columns import Columns, learning_columns, scaled_features
from regionmetric.models.segment.result import Result, confidence_of
from regionmetric.models.segment.scene import Scene
from regionmetric.settings.run import Settings

# An SVM's margin of 1 is shown as about this many log-odds.
_ODDS = 1.5
_SHOWN_DIMENSIONS = 10


def nime(
    scene: Scene, seeds: Marks, settings: Settings, kernels: Sequence[str], columns: Columns | None = None
) -> Result:
    """NIME on graph kernels; with the plain "rbf" it is LMCA."""
    columns = columns or learning_columns(scene, seeds, kernels, settings)
    stacked = np.stack([columns.kernels[kind] for kind in kernels])
    train, landmarks = stacked[:, columns.train], stacked[:, columns.landmarks]
    metric = fit_metric(train, landmarks, columns.classes, settings.nime, settings.seed)
    weights = dict(zip(kernels, metric.weights.tolist(), strict=True))
    return _classify(scene, seeds, metric, metric.transform(stacked), weights)


def lmnn(scene: Scene, seeds: Marks, settings: Settings) -> Result:
    """A linear map of each region's own features."""
    chosen = learning_columns(scene, seeds, (), settings)
    features = scaled_features(scene.regions, scene.deep)
    metric = fit_linear(features[chosen.train], chosen.classes, settings.nime, settings.seed)
    return _classify(scene, seeds, metric, metric.transform(features), {})


def _classify(
    scene: Scene, seeds: Marks, metric: Any, embedding: np.ndarray, weights: dict[str, float]
) -> Result:
    margins = metric.svm.decision(embedding)
    ids = np.array(seeds.classes, np.uint8)[metric.classes]
    if embedding.shape[1] > _SHOWN_DIMENSIONS:
        centred = embedding - embedding.mean(axis=0)
        embedding = centred @ np.linalg.eigh(centred.T @ centred)[1][:, : -_SHOWN_DIMENSIONS - 1 : -1]
    return Result(
        mask=ids[margins.argmax(axis=1)][scene.regions.labels],
        confidence=confidence_of(_ODDS * margins)[scene.regions.labels],
        embedding=embedding.astype(np.float32),
        objective=metric.objective,
        weights=weights,
        chosen={"nime.lambda": float(metric.lambda_)},
    )
