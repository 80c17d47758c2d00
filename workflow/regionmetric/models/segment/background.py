"""Which of two classes is the background, where only their ids or the places of their strokes suggest it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from regionmetric.errors import warn
from regionmetric.files.marks.seeds import Seeds
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.learning import predict
from regionmetric.models.segment.records import Segmented, Trained
from regionmetric.settings.run import Settings

_BORDER = 2 / 3  # the least share of the border that a background covers
_MOST_PICTURES = 3


def object_is_given(seeds: Seeds, settings: Settings) -> bool:
    """Whether the user has said which class is the object."""
    return bool(settings.segment.object or seeds.keep or seeds.box or seeds.kind == "trimap")


def with_object_checked(segmented: Segmented) -> Segmented:
    """The result with the other class as its object, if the presumed one proves to be the background."""
    presumed = segmented.object_id
    if not presumed or len(segmented.classes) != 2 or segmented.legend.keep or segmented.objects is not None:
        return segmented
    if not _is_background(presumed, segmented.mask.reshape(-1, *segmented.mask.shape[-2:])):
        return segmented
    return replace(segmented, object_id=_other_class(presumed, segmented.classes))


def model_with_object_checked(trained: Trained, painted: Iterable[Frame], settings: Settings) -> Trained:
    """The same for a model, which settles it for all pictures by its masks of the first `painted` ones."""
    presumed, classes = trained.object, trained.model.ids.tolist()
    trained = replace(trained, object_is_settled=True)
    if not presumed or len(classes) != 2 or trained.model.background not in (presumed, None):
        return trained
    planes = []
    for frame in islice(painted, _MOST_PICTURES):
        if object_is_given(frame.seeds, settings) or frame.outlines is not None:
            return trained
        strokes = frame.seeds.labels.reshape(frame.picture.planes, -1)
        plane = int(np.count_nonzero(strokes, axis=1).argmax())
        planes.append(predict(trained, replace(frame, plane=plane)).mask)
    if not _is_background(presumed, planes):
        return trained
    return replace(trained, object=_other_class(presumed, classes))


def _is_background(key: int, planes: Iterable[np.ndarray]) -> bool:
    """Whether a class lines the planes' borders, and the rest is mostly islands in it."""
    from scipy import ndimage

    lined = border = islands = rest = 0
    for plane in planes:
        parts = ndimage.label(plane != key)[0]
        on_border = np.concatenate([parts[[0, -1]].ravel(), parts[:, [0, -1]].ravel()])
        lined += int(np.count_nonzero(on_border == 0))
        border += len(on_border)
        sizes = np.bincount(parts.ravel())
        rest += sizes[1:].sum()
        sizes[on_border] = 0
        islands += sizes[1:].sum()
    return lined > _BORDER * border and 2 * islands >= rest


def _other_class(background: int, classes: list[int]) -> int:
    other = next(key for key in classes if key != background)
    warn(
        f"class {background} lies all around class {other}, so it is taken as the background. If it is the "
        f"object, set segment.object={background}."
    )
    return other
