"""Whether a picture that is segmented alone is cut out or gets a pixel model, and how a run says so."""

from collections.abc import Mapping

from regionmetric.models.segment.methods import METHODS
from regionmetric.pipeline.study.pictures import Outline
from regionmetric.settings.run import Settings
from regionmetric.text import listed

CUT_OUT, PIXEL_MODEL = "cut-out", "pixel model"
_COLOURS = {"red", "green", "blue", "alpha", "grey"}


def is_micrograph(picture: Outline) -> bool:
    """Whether it is calibrated, in an instrument's format, a stack, or has channels that are no colours."""
    coloured = _COLOURS.issuperset(picture.channels)
    return bool(picture.pixel_size) or picture.from_instrument or picture.planes > 1 or not coloured


def algorithm_of(method: str, picture: Outline, boxed: bool, settings: Settings) -> str:
    """`PIXEL_MODEL` for a model of the picture's own strokes, or `CUT_OUT` for the method's function."""
    line, kind = METHODS[method], settings.segment.kind
    if not line.model or "regions" in line.builds_on:
        return CUT_OUT
    if not line.function or picture.planes > 1:
        return PIXEL_MODEL
    if kind == "auto":
        # A box asks for the one object in it.
        return PIXEL_MODEL if is_micrograph(picture) and not boxed else CUT_OUT
    return PIXEL_MODEL if kind == "micrograph" else CUT_OUT


def has_both_algorithms(method: str) -> bool:
    line = METHODS[method]
    return bool(line.function and line.model) and "regions" not in line.builds_on


def remarks_on(algorithms: Mapping[str, str]) -> list[str]:
    """Sentences on which pictures, given by id, got which algorithm, and how to get the other."""
    sentences = {
        CUT_OUT: "The cut-out, which grows each class from its strokes, segmented {}. To find all that looks "
        "like the strokes, set segment.kind=micrograph.",
        PIXEL_MODEL: "The pixel model, which finds all that looks like the strokes, segmented {}. To cut out "
        "only what is painted in a single plane, set segment.kind=photo.",
    }
    remarks = []
    for algorithm, sentence in sentences.items():
        if ids := [name for name, used in algorithms.items() if used == algorithm]:
            remarks.append(sentence.format(listed(ids, 3)))
    return remarks
