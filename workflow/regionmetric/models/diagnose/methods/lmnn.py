"""LMNN on cells."""

from dataclasses import dataclass, replace

from scipy.special import softmax

from regionmetric.learn.linear_metric import LinearMetric, fit_linear
from regionmetric.learn.svm import LinearSVM
from regionmetric.models.diagnose.classifiers import Floats, Indices, sample_classes
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings


@dataclass
class LinearCells:
    """LMNN, with the sampling of `KernelCells`."""

    metric: LinearMetric | None = None

    def prepare(self, cells: CellSet, rows: Indices, settings: Settings) -> None:
        """The features serve as they are."""

    def encode(self, cells: CellSet, rows: Indices) -> Floats:
        return cells.features[rows]

    def fit(self, encoded: Floats, y: Indices, groups: Indices, settings: Settings) -> None:
        few = sample_classes(y, settings.diagnose.metric_cells, settings.seed)
        given, nime = (encoded[few], y[few]), settings.nime
        # Lambda is chosen with a low-rank map, which is far cheaper; a refit on an inner fold keeps it.
        chosen = self.metric or fit_linear(*given, nime, settings.seed, groups[few], nime.components)
        metric = fit_linear(*given, nime.model_copy(update={"lambda_": chosen.lambda_}), settings.seed)
        self.metric = replace(metric, svm=LinearSVM.fit(metric.transform(encoded), y))

    def shares(self, encoded: Floats) -> Floats:
        assert self.metric is not None
        return softmax(self.metric.decision(encoded), axis=1)
