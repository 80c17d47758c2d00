"""Where each picture's marks are, and what a seeds folder says of them all. Planning imports this."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from regionmetric.files.marks.legend import Box, Colour, Legend, assign_colour_ids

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

    def __bool__(self) -> bool:
        return bool(self.seeds or self.trimap or self.box or self.outlines)


def stroke_files(
    paths: Mapping[str, Path],
    boxes: Mapping[str, Box],
    legend: Legend,
    chosen_object: int | None,
    stroke_colours: Callable[[Path], Iterable[tuple[str, bool]]],
    border_colour: Callable[[Path], str | None],
) -> dict[str, tuple[MarkFiles, dict[int, Colour]]]:
    """For each picture with strokes or a box, how to read them, and the colours of its classes.

    The two functions are those of the same name in seeds.py, whose results a plan remembers.
    """
    brushes = {name: colours for name, path in paths.items() if (colours := stroke_colours(path))}
    colour_ids, all_colours = assign_colour_ids(brushes, legend)
    keep = keep_if_boxed = {} if chosen_object else legend.keeping()
    if boxes and not chosen_object:
        keep_if_boxed = keep_in_boxes(legend, colour_ids, lambda name: border_colour(paths[name]))
    located = {}
    for name in {**paths, **boxes}:
        box = boxes.get(name)
        ids = colour_ids.get(name)
        kept = keep_if_boxed if box else keep
        painted = {key: all_colours[key] for key in (ids or {}).values()}
        files = MarkFiles(paths.get(name), colour_ids=ids, box=box, keep=kept or None)
        located[name] = files, all_colours if box else legend.colours | painted
    return located


def keep_in_boxes(
    legend: Legend, colour_ids: Mapping[str, Mapping[str, int]], ground: Callable[[str], str | None]
) -> dict[int, bool]:
    """As `Legend.keeping`, for photos with a box, whose own strokes are too few to tell.

    Where the legend does not say, the folder's other photos do: the background is the colour that usually
    lines the layers' borders or, without layers, the higher of two ids. `ground` gives `border_colour` for a
    photo of `colour_ids`.
    """
    if chosen := legend.keeping():
        return chosen
    ids = {*legend.names, *legend.colours, *(key for own in colour_ids.values() for key in own.values())}
    if not colour_ids:
        return {key: key == min(ids) for key in sorted(ids)} if len(ids) == 2 else {}
    pairs = sorted((name in legend.boxes, name) for name, own in colour_ids.items() if len(own) == 2)
    asked = islice((name for boxed, name in pairs if boxed == pairs[0][0]), _MOST_LAYERS)
    votes = Counter(colour_ids[name][colour] for name in asked if (colour := ground(name)))
    return {key: key != votes.most_common()[0][0] for key in sorted(ids)} if votes else {}
