"""The model that trains a network on strokes, and on the unpainted pictures beside them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.marks.seeds import Marks
from regionmetric.files.shapes import within
from regionmetric.models.segment.deep_pixels import training
from regionmetric.models.segment.deep_pixels.examples import Examples, collect
from regionmetric.models.segment.deep_pixels.model import DeepPixelWeights
from regionmetric.models.segment.methods.pixel_models import painted_labels
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.pixels.shapes import EXPOSURE_SHAPES
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.segmenter import Features, Segmenter
from regionmetric.regions.networks import training_backend

_SHAPES = {
    "channels": "channels",
    "ids": "classes",
    "shares": "classes",
    "twins": "_ 2 < classes",
    "reach": "reach",
    **within("exposure", EXPOSURE_SHAPES),
    "network/kernels/0": "4 4 channels+2*reach*channels _",
}


class DeepPixelModel(Segmenter):
    """Finds all that looks like the strokes, with a U-Net. Give `fit` the unpainted pictures too."""

    weights: DeepPixelWeights
    shapes = _SHAPES

    def sample(self, features: Features, marks: Marks) -> Examples:
        return collect(features.picture, painted_labels(features, marks), self._options)

    def learn(self, examples: list[Examples]) -> DeepPixelWeights:
        backend = training_backend(self.settings.deep)
        return DeepPixelWeights.fit(
            examples, self._options, training.RECIPE, self.settings.seed, backend, self.progress
        )

    @property
    def _options(self) -> PixelOptions:
        return PixelOptions(absolute=self.settings.segment.absolute)

    def background(self) -> int:
        return self.weights.background

    def classify(self, features: Features, planes: Sequence[int]) -> Iterator[Result]:
        return self.weights.predict_planes(features.picture, planes)

    def check_weights(self, source: Path) -> None:
        if self.weights.network.maps < len(self.weights.ids):
            raise InputError(f"{source}: damaged; its network has fewer maps than there are classes")
