"""The photos of a segment run, each with its seeds and truth."""

from dataclasses import dataclass
from pathlib import Path

from regionmetric.engine.graph import Graph
from regionmetric.errors import InputError, warn
from regionmetric.files.legend import Legend, assign_colour_ids, read_legend
from regionmetric.files.listing import pair
from regionmetric.files.text import listed
from regionmetric.jobs.segment.arguments import Marking
from regionmetric.settings.run import Settings
from regionmetric.study.pictures import Files, Pictures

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
    seeds, trimaps = (pair(paths, s) if s else {} for s in (settings.seeds, settings.trimaps))
    outlines, truths = (pair(paths, s, _OUTLINES) if s else {} for s in (settings.objects, settings.truth))
    paired = (seeds, trimaps, outlines, truths) if settings.input.is_dir() else ()
    marks = {path for files in paired for path in files.values()}
    if settings.truth and not truths:
        raise InputError(f"{settings.truth}: no file has the name of a photo in {settings.input}")
    legend = read_legend(settings.seeds) if settings.seeds else Legend()
    brushes = graph.scanner("regionmetric.files.seeds:stroke_colours")
    found = {name: colours for name, path in seeds.items() if (colours := brushes(path))}
    colour_ids, colours = assign_colour_ids(found, legend)
    photos = []
    for name, path in paths.items():
        if path[0] not in marks:
            own = legend.colours | {key: colours[key] for key in colour_ids.get(name, {}).values()}
            marking = Marking(
                seeds.get(name),
                trimaps.get(name),
                colour_ids.get(name),
                legend.boxes.get(name),
                outlines.get(name),
            )
            photos.append(Photo(name, path, truths.get(name), marking, Legend(legend.names, own)))
    return photos


def warn_of(photos: list[Photo], what: str) -> None:
    """One warning that lists `photos`, if there are any."""
    if photos:
        warn(f"{what}: {listed([photo.id for photo in photos])}")
