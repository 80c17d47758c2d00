"""A picture's marks, from the files that a plan names or from what a program gives."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.labels import Size, box_as_stored, label_shape
from regionmetric.files.marks.legend import Colour, Legend, read_legend
from regionmetric.files.marks.mark_files import MarkFiles, stroke_files
from regionmetric.files.marks.objects import labelled_objects, read_objects
from regionmetric.files.marks.seeds import (
    Marks,
    Strokes,
    border_colour,
    make_seeds,
    read_strokes,
    read_trimap,
    stroke_colours,
)
from regionmetric.limits import MAX_CLASSES
from regionmetric.picture.picture import Picture

MarksLike = Marks | np.ndarray | str | PathLike[str] | None


def read_marks(files: MarkFiles, shape: Size, chosen_object: int | None, need_two: bool) -> Marks:
    """`chosen_object` is the setting `segment.object`. With `need_two`, fewer classes are refused."""
    if files.trimap:
        return read_trimap(files.trimap, shape)
    if files.outlines:
        return Marks(np.zeros(label_shape(shape), np.uint8), outlines=read_objects(files.outlines, shape))
    if files.seeds:
        strokes = read_strokes(files.seeds, shape, files.colour_ids)
    else:
        strokes = Strokes(np.zeros(label_shape(shape), np.uint8))
    source = str(files.seeds or "The seeds")
    box = box_as_stored(files.box, files.seeds, shape)
    return make_seeds(
        strokes,
        source,
        chosen_object,
        box,
        need_two=need_two,
        keep=files.keep,
        ground=files.ground,
        known_ids=files.known_ids,
        box_classes=files.box_classes,
    )


def as_strokes(
    given: Sequence[MarksLike],
    pictures: Sequence[Picture],
    chosen_object: int | None,
    known_colours: dict[int, Colour] | None = None,
) -> list[Marks | None]:
    """Each picture's strokes, checked. Files are read as the command reads them, with their legend.json.

    Strokes in the `known_colours` of a model get its ids.
    """
    paths = {str(place): Path(path) for place, path in enumerate(given) if isinstance(path, str | PathLike)}
    legend = _legend_of(paths)
    legend.colours = legend.colours | (known_colours or {})
    located = stroke_files(
        paths, {key: key for key in paths}, legend, chosen_object, stroke_colours, border_colour
    )
    checked: list[Marks | None] = []
    for place, (strokes, picture) in enumerate(zip(given, pictures, strict=True)):
        if strokes is None:
            checked.append(None)
        elif isinstance(strokes, str | PathLike):
            files, colours = located[str(place)]
            marks = read_marks(files, picture, chosen_object, need_two=False)
            checked.append(replace(marks, names=legend.names, colours=marks.colours | colours))
        else:
            marks = strokes if isinstance(strokes, Marks) else Marks(strokes)
            checked.append(_checked(marks, picture, chosen_object))
    return checked


def as_outlines(given: MarksLike, picture: Picture) -> Marks | None:
    """The marks of a picture in which every object has an id: in an array, a label image or outlines."""
    if given is None:
        return None
    if isinstance(given, str | PathLike):
        return read_marks(MarkFiles(outlines=Path(given)), picture, None, need_two=False)
    ids = checked_ids(given.outlines if isinstance(given, Marks) else given, picture, "outlines", 2**31 - 1)
    objects = labelled_objects(ids.reshape(picture.times, picture.depth, *picture.shape))
    return Marks(np.zeros(ids.shape, np.uint8), outlines=objects.reshape(ids.shape))


def _legend_of(paths: dict[str, Path]) -> Legend:
    """The legends beside the stroke files as one, with the boxes under the keys of `paths`."""
    legends = {folder: read_legend(folder) for folder in {path.parent for path in paths.values()}}
    joined = Legend()
    for key, path in paths.items():
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        legend = legends[path.parent]
        joined.names = legend.names | joined.names
        joined.colours = legend.colours | joined.colours
        joined.keep = legend.keep | joined.keep
        if path.stem in legend.boxes:
            joined.boxes[key] = legend.boxes[path.stem]
        if path.stem in legend.box_classes:
            joined.box_classes[key] = legend.box_classes[path.stem]
    return joined


def _checked(marks: Marks, picture: Picture, chosen_object: int | None) -> Marks:
    labels = checked_ids(marks.labels, picture, "strokes", MAX_CLASSES).astype(np.uint8, copy=False)
    if marks.kind == "trimap":
        return replace(marks, labels=labels)
    legend = Legend(marks.names, marks.colours, keep=marks.keep)
    keep = {} if chosen_object else legend.keeping()
    object_id = chosen_object or marks.object_id
    made = make_seeds(
        Strokes(labels),
        picture.source,
        object_id,
        marks.box,
        marks.names,
        marks.colours,
        False,
        keep,
        marks.ground_id or legend.background,
        marks.names,
    )
    # A named object is the user's word, so no mask may overrule it.
    if marks.object_id and made.object_id:
        return replace(made, keep={key: key == made.object_id for key in made.classes})
    return made


def checked_ids(given: object, picture: Picture, what: str, largest: int) -> np.ndarray:
    """Whole numbers from 0 to `largest`, as (h, w) or (planes, h, w). Time and depth may be two axes."""
    ids = np.asarray(given)
    shape = label_shape(picture)
    if ids.dtype.kind not in "biuf":
        raise InputError(f"{picture.source}: the {what} must be an array of numbers, a file or Marks")
    if ids.shape[-2:] != picture.shape or ids.size != np.prod(shape):
        raise InputError(f"{picture.source} has the shape {shape}, but its {what} have {ids.shape}")
    if not 0 <= ids.min() <= ids.max() <= largest or (ids.dtype.kind == "f" and (ids % 1).any()):
        raise InputError(
            f"{picture.source}: the {what} must be whole numbers from 0 (unmarked) to {largest}, "
            f"but run from {ids.min()} to {ids.max()}"
        )
    return ids.reshape(shape)
