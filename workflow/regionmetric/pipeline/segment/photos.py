"""The photos of a segment run, each with its seeds and truth."""

from dataclasses import dataclass
from pathlib import Path

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.keeping import keep_in_boxes
from regionmetric.files.marks.legend import Legend, assign_colour_ids, read_legend
from regionmetric.files.marks.owners import find_marks
from regionmetric.files.pictures.listing import pair
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.segment.arguments import Marking
from regionmetric.pipeline.study.pictures import Files, Pictures
from regionmetric.settings.run import Settings
from regionmetric.text import listed

_OUTLINES = (".geojson", ".json")


@dataclass
class Photo:
    id: str
    files: Files
    truth: Path | None
    marking: Marking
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
    outlines, truths = (pair(paths, s, _OUTLINES) if s else {} for s in (settings.objects, settings.truth))
    paired = (seeds, trimaps, outlines, truths) if settings.input.is_dir() else ()
    marks = {path for files in paired for path in files.values()}
    if settings.truth and not truths:
        raise InputError(f"{settings.truth}: no file has the name of a photo in {settings.input}")
    legend = read_legend(settings.seeds) if settings.seeds else Legend()
    brushes = graph.scanner("regionmetric.files.marks.seeds:stroke_colours")
    found = {name: colours for name, path in seeds.items() if (colours := brushes(path))}
    colour_ids, colours = assign_colour_ids(found, legend)
    boxes = {name: legend.boxes[one.name] for name, one in filed.items() if one.name in legend.boxes}
    keep = boxed = {} if settings.segment.object else legend.keeping()
    if boxes and not settings.segment.object:
        ground = graph.scanner("regionmetric.files.marks.seeds:border_colour")
        boxed = keep_in_boxes(legend, colour_ids, lambda name: ground(seeds[name]))
    photos = []
    for name, path in paths.items():
        if path[0] not in marks:
            box, ids = boxes.get(name), colour_ids.get(name)
            own = colours if box else legend.colours | {key: colours[key] for key in (ids or {}).values()}
            kept = (boxed if box else keep) or None
            marking = Marking(seeds.get(name), trimaps.get(name), ids, box, outlines.get(name), kept)
            photos.append(Photo(name, path, truths.get(name), marking, Legend(legend.names, own, keep=keep)))
    return photos


def warn_of(photos: list[Photo], what: str) -> None:
    """One warning that lists `photos`, if there are any."""
    if photos:
        warn(f"{what}: {listed([photo.id for photo in photos])}")
