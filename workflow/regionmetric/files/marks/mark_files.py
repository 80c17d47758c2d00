"""Where each picture's marks are, and what a seeds folder says of them all. Planning imports this."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from regionmetric.files.marks.legend import Box, BoxClasses, Colour, Legend, assign_colour_ids

_MOST_LAYERS = 15


@dataclass(frozen=True)
class MarkFiles:
    """Where one picture's marks come from. An edit of another picture's box does not reach it."""

    seeds: Path | None = None
    trimap: Path | None = None
    colour_ids: dict[str, int] | None = None
    box: Box | None = None
    outlines: Path | None = None
    keep: dict[int, bool] | None = None
    ground: int | None = None
    known_ids: tuple[int, ...] = ()
    box_classes: BoxClasses | None = None

    def __bool__(self) -> bool:
        return bool(self.seeds or self.trimap or self.box or self.outlines)


def stroke_files(
    paths: Mapping[str, Path],
    entries: Mapping[str, str],
    legend: Legend,
    chosen_object: int | None,
    stroke_colours: Callable[[Path], Iterable[tuple[str, bool]]],
    border_colour: Callable[[Path], str | None],
) -> dict[str, tuple[MarkFiles, dict[int, Colour]]]:
    """For each picture with strokes or a box, how to read them, and the colours of its classes.

    `entries` has each picture's name among the legend's boxes. The two functions are those of the same name
    in seeds.py, whose results a plan remembers.
    """
    brushes = {name: colours for name, path in paths.items() if (colours := stroke_colours(path))}
    colour_ids, all_colours = assign_colour_ids(brushes, legend)
    keep = {} if chosen_object else legend.keeping()
    boxes = {name: legend.boxes[entry] for name, entry in entries.items() if entry in legend.boxes}
    ground = legend.background
    if legend.boxes.keys() - legend.box_classes.keys():
        ground = legend.unticked_ground or folder_ground(
            legend, colour_ids, lambda name: border_colour(paths[name])
        )
    located = {}
    for name in {**paths, **boxes}:
        box = boxes.get(name)
        ids = colour_ids.get(name)
        painted = {key: all_colours[key] for key in (ids or {}).values()}
        files = MarkFiles(
            paths.get(name), colour_ids=ids, box=box, keep=keep or None, ground=legend.background
        )
        if box and entries[name] in legend.box_classes:
            files = replace(files, box_classes=legend.box_classes[entries[name]])
        elif box:
            files = replace(files, ground=ground, known_ids=tuple(sorted({*legend.names, *all_colours})))
        located[name] = files, all_colours if box else legend.colours | painted
    return located


def folder_ground(
    legend: Legend, colour_ids: Mapping[str, Mapping[str, int]], border: Callable[[str], str | None]
) -> int | None:
    """The class called "background", or else the colour that usually lines the borders of the layers.

    `border` gives `border_colour` for a photo of `colour_ids`.
    """
    if legend.background:
        return legend.background
    pairs = sorted((name in legend.boxes, name) for name, own in colour_ids.items() if len(own) == 2)
    asked = islice((name for boxed, name in pairs if boxed == pairs[0][0]), _MOST_LAYERS)
    votes = Counter(colour_ids[name][colour] for name in asked if (colour := border(name)))
    return votes.most_common()[0][0] if votes else None
