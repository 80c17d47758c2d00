"""One stroke file as the paint page sees it: what it holds, and how it is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.digests import digest_of
from regionmetric.files.marks.labels import values_in
from regionmetric.files.marks.legend import Colour
from regionmetric.files.marks.masks import cutout_png, label_stack_tiff, mask_png, palette
from regionmetric.files.marks.seeds import read_strokes, stroke_colours
from regionmetric.paint.files import stamp_of
from regionmetric.picture.picture import Picture


@dataclass(frozen=True)
class Survey:
    """What is remembered of a stroke file until it changes."""

    stamp: tuple[object, ...] = ()
    digest: str = ""
    ids: list[int] = field(default_factory=list)
    colours: dict[int, Colour] = field(default_factory=dict)
    """Those of a label image's own palette."""
    brushes: list[tuple[str, bool]] = field(default_factory=list)
    """Those of a coloured layer, which has no `ids`."""
    problem: str | None = None


def survey(path: Path, picture: Picture | None) -> Survey:
    """Read a stroke file that should fit `picture`."""
    stamp, digest = stamp_of(path), digest_of(path.read_bytes())
    try:
        strokes = read_strokes(path, picture)
    except InputError as error:
        return Survey(stamp, digest, problem=str(error))
    if strokes.coloured:
        return Survey(stamp, digest, brushes=stroke_colours(path))
    return Survey(stamp, digest, values_in(strokes.labels), strokes.colours)


def encode(labels: np.ndarray, picture: Picture, colours: Mapping[int, Colour], layer: bool = False) -> bytes:
    """A TIFF for a stack; otherwise a PNG of class ids, or a coloured `layer`."""
    if picture.planes > 1:
        return label_stack_tiff(labels, picture, colours)
    return cutout_png(palette(colours)[labels], labels > 0) if layer else mask_png(labels, colours)
