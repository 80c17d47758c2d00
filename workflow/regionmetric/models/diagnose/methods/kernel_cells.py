"""The paper's methods on cells: kernels against landmark cells, a learned metric, and a linear SVM."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.learn.svm import LinearSVM
from regionmetric.models.diagnose.classifiers import Floats, Indices, sample, sample_classes
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings


@dataclass
class KernelCells:
    """NIME with the graph kernels `kinds`; with the plain "rbf" it is LMCA."""

    kinds: tuple[str, ...] = ("rbf",)
    landmarks: Landmarks = field(init=False)
    alphas: tuple[float, float] = field(init=False)
    metric: KernelMetric | None = None

    def prepare(self, cells: CellSet, rows: Indices, settings: Settings) -> None:
        self.landmarks = self.take(cells, rows[sample(len(rows), settings.diagnose.landmarks, settings.seed)])
        self.alphas = bandwidths(self.landmarks.features[: len(self.landmarks)], settings.kernels.bandwidth)
        self.among_landmarks = kernels_between(self.landmarks, self.landmarks, *self.alphas, self.kinds)

    def take(self, cells: CellSet, rows: Indices) -> Landmarks:
        if self.kinds == ("rbf",):
            return Landmarks.take(cells.features[rows], None)
        # Cutting the graph down first keeps a block's cost independent of the number of cells.
        needed = np.union1d(rows, cells.neighbours[rows].indices)
        graph = cells.neighbours[needed][:, needed]
        return Landmarks.take(cells.features[needed], graph, np.searchsorted(needed, rows))

    def encode(self, cells: CellSet, rows: Indices) -> Floats:
        columns = kernels_between(self.take(cells, rows), self.landmarks, *self.alphas, self.kinds)
        return columns.swapaxes(0, 1)

    def fit(self, encoded: Floats, y: Indices, groups: Indices, settings: Settings) -> None:
        """The metric comes from a sample, whose loss is quadratic in its size; the SVM from all cells."""
        few = sample_classes(y, settings.diagnose.metric_cells, settings.seed)
        columns = encoded.swapaxes(0, 1)
        kernels = columns[:, few], self.among_landmarks
        if self.metric is None:
            metric = fit_metric(*kernels, y[few], settings.nime, settings.seed, groups[few])
        else:
            # A refit on an inner fold keeps the lambda and the kernel weights of the whole training set.
            weights = self.metric.weights
            nime = settings.nime.model_copy(update={"lambda_": self.metric.lambda_})
            train, among = (np.tensordot(weights, each, 1)[None].astype(np.float32) for each in kernels)
            metric = replace(fit_metric(train, among, y[few], nime, settings.seed), weights=weights)
        self.metric = replace(metric, svm=LinearSVM.fit(metric.transform(columns), y))

    def shares(self, encoded: Floats) -> Floats:
        assert self.metric is not None
        return softmax(self.metric.decision(encoded.swapaxes(0, 1)), axis=1)
