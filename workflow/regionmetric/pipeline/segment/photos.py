"""The photos of a segment run, each with its marks and truth, and the units that describe them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.legend import Legend, read_legend
from regionmetric.files.marks.mark_files import MarkFiles, stroke_files
from regionmetric.files.marks.outline_files import OUTLINE_SUFFIXES
from regionmetric.files.marks.owners import find_marks
from regionmetric.files.pictures.listing import pair
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.specs import SUPERPIXEL_KEYS
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.graph import NETWORK_THREADS, Graph, Step
from regionmetric.pipeline.segment import stages
from regionmetric.pipeline.segment.arguments import DescriptionUnits, PictureInputs
from regionmetric.pipeline.study.pictures import Files, Pictures
from regionmetric.settings.run import Settings
from regionmetric.text import listed


@dataclass
class Photo:
    id: str
    files: Files
    truth: Path | None
    marking: MarkFiles
    legend: Legend
    """The names and colours of its classes."""


def find_photos(graph: Graph, settings: Settings) -> list[Photo]:
    """All photos of `settings.input`, in the order of their ids, whether or not they have seeds."""
    assert settings.input is not None
    paths = Pictures(graph, settings).listed(
        settings.input, [settings.seeds, settings.trimaps, settings.objects, settings.truth, settings.out]
    )
    trimaps = pair(paths, settings.trimaps) if settings.trimaps else {}
    filed = find_marks(paths, settings.seeds) if settings.seeds else {}
    seeds = {name: one.path for name, one in filed.items() if one.path}
    outlines, truths = (
        pair(paths, s, OUTLINE_SUFFIXES) if s else {} for s in (settings.objects, settings.truth)
    )
    paired = (seeds, trimaps, outlines, truths) if settings.input.is_dir() else ()
    marks = {path for files in paired for path in files.values()}
    if settings.truth and not truths:
        raise InputError(f"{settings.truth}: no file has the name of a photo in {settings.input}")
    legend = read_legend(settings.seeds) if settings.seeds else Legend()
    entries = {name: file.name for name, file in filed.items() if file.name}
    brushes = graph.scanner("regionmetric.files.marks.seeds:stroke_colours")
    border = graph.scanner("regionmetric.files.marks.seeds:border_colour")
    strokes = stroke_files(seeds, entries, legend, settings.segment.object, brushes, border)
    keep = {} if settings.segment.object else legend.keeping()
    photos = []
    for name, files in paths.items():
        if files[0] not in marks:
            unpainted = MarkFiles(trimap=trimaps.get(name), outlines=outlines.get(name)), legend.colours
            marking, colours = strokes.get(name, unpainted)
            photos.append(
                Photo(name, files, truths.get(name), marking, Legend(legend.names, colours, keep=keep))
            )
    return photos


def warn_of(photos: list[Photo], what: str) -> None:
    """One warning that lists `photos`, if there are any."""
    if photos:
        warn(f"{what}: {listed([photo.id for photo in photos])}")


class PictureSteps(Pictures):
    """The pictures at one sweep point, as a model with this `spec` sees them, described on demand."""

    def __init__(self, graph: Graph, settings: Settings, spec: InputSpec | None = None) -> None:
        """Without a `spec`, each picture is seen as it is."""
        super().__init__(graph, settings)
        self.graph = graph
        self.settings = settings
        self.spec = spec
        self._features = Step(graph, stages.features, settings, "photos", *SUPERPIXEL_KEYS)
        self._graphs = Step(graph, stages.graphs)
        self._deep = None
        if settings.features != "handcrafted":
            self._deep = Step(
                graph, stages.segment_deep, settings, "photos", "features", "deep", threads=NETWORK_THREADS
            )
        self._described = cache(self._describe)

    def inputs(self, photo: Photo, method: str, regions: bool) -> PictureInputs:
        """The picture with its marks, and with its `regions` and what else the method builds on."""
        described = self._described(photo.id, photo.files, regions, "deep" in METHODS[method].builds_on)
        # A network's features and a model that learns from unmarked pixels need all frames.
        needs_all = described.deep or "unmarked" in METHODS[method].builds_on
        marked = None if needs_all else self._marked_times(photo)
        return PictureInputs(self.argument(photo.files), described, photo.marking, marked_times=marked)

    def _marked_times(self, photo: Photo) -> list[int] | None:
        """A box and a trimap mark every frame. The stage that reads a refused file names the fault."""
        path = photo.marking.seeds or photo.marking.outlines
        if not path or photo.marking.box or not self.spans(photo.files):
            return None
        header = self.outline(photo.files)
        extent = header.times, header.planes // header.times, header.shape, len(header.channels)
        return self.graph.scanner("regionmetric.files.marks.times:marked_times", *extent)(path)

    def spec_for(self, files: Files) -> InputSpec:
        """The part of the spec that changes this picture's description, so that other runs can share that."""
        header = self.outline(files)
        if self.spec is None:
            return InputSpec(header.channels)
        return InputSpec(self.spec.channels, white=None if header.dtype == "uint8" else self.spec.white)

    def _describe(self, name: str, files: Files, regions: bool, deep: bool) -> DescriptionUnits:
        photo = PictureFiles(files)
        spec = self.spec_for(files)
        features = self._features.each(name, photo=photo, spec=spec) if regions else None
        graphs = self._graphs.each(name, features=features) if features else None
        embeddings = self._deep.each(name, photo=photo, spec=spec) if deep and self._deep else None
        return DescriptionUnits(features, graphs, embeddings)
