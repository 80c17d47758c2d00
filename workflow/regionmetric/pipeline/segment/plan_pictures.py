"""The units that describe the pictures of a segment run, whatever their seeds."""

from collections.abc import Sequence
from functools import cache

from regionmetric.models.segment.learners import DESCRIBE_KEYS
from regionmetric.models.segment.methods import METHODS
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.segment import stages
from regionmetric.pipeline.segment.arguments import Described, Shot
from regionmetric.pipeline.segment.photos import Photo
from regionmetric.pipeline.study.pictures import Files, Pictures
from regionmetric.settings.run import Settings


class Shots(Pictures):
    """The pictures at one sweep point, held to a model's `channels`. Each is described only on demand."""

    def __init__(self, graph: Graph, settings: Settings, channels: Sequence[str] | None = ()) -> None:
        super().__init__(graph, settings)
        self.graph, self.settings, self.channels = graph, settings, channels
        self._features = Step(graph, stages.features, settings, "photos", *DESCRIBE_KEYS)
        self._graphs = Step(graph, stages.graphs)
        self._deep = None
        if settings.features != "handcrafted":
            self._deep = Step(graph, stages.segment_deep, settings, "photos", "features", "deep")
        self._described = cache(self._describe)

    def shot(self, photo: Photo, method: str, regions: bool) -> Shot:
        """The picture with its marks, and with its `regions` and what else the method builds on."""
        described = self._described(photo.id, photo.files, regions, "deep" in METHODS[method].builds_on)
        return Shot(self.argument(photo.files, self.channels), described, photo.marking)

    def _describe(self, name: str, files: Files, regions: bool, deep: bool) -> Described:
        photo = self.argument(files, self.channels)
        features = self._features.each(name, photo=photo) if regions else None
        seen = self._deep.each(name, photo=photo) if deep and self._deep else None
        return Described(features, self._graphs.each(name, features=features) if features else None, seen)
