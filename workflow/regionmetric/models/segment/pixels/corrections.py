"""Pictures that only correct a model, as against those that show it what the collection looks like.

The user corrects the result that was shown. If a few strokes made their picture part of the reference for
exposure, that picture and all like it would be read anew, and would change far from the strokes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regionmetric.models.segment.pixels.examples import PixelExamples

_FEW = 0.25  # of the painted pixels of another picture


def set_apart(examples: Sequence[PixelExamples]) -> tuple[list[PixelExamples], list[PixelExamples]]:
    """The pictures that stand for the collection, and the corrections, of which only the strokes are kept."""
    typical, corrections = [], []
    for part, is_correction in zip(examples, _are_corrections(examples), strict=True):
        if is_correction:
            corrections.append(replace(part, pixels=part.pixels.take(part.pixels.ids > 0)))
        else:
            typical.append(part)
    return typical, corrections


def _are_corrections(examples: Sequence[PixelExamples]) -> list[bool]:
    """Whether each picture has only a few strokes, of classes that another picture shows far more of."""
    painted = [part.pixels.ids[part.pixels.ids > 0] for part in examples]
    kinds = [frozenset(np.unique(ids).tolist()) for ids in painted]
    # Of three classes, two may differ in brightness alone. A picture that lacks one then shows its own level.
    by_brightness = len(frozenset.union(*kinds)) > 2 and not examples[0].surveys[0].colour

    def corrects(place: int, other: int) -> bool:
        covered = kinds[place] == kinds[other] if by_brightness else kinds[place] <= kinds[other]
        return covered and len(painted[place]) < _FEW * len(painted[other])

    places = range(len(examples))
    return [any(corrects(place, other) for other in places) for place in places]
