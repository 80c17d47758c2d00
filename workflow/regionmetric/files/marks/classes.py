"""The classes of a mask, and the one decision of which are objects and which the ground.

The user's word comes first: `segment.object`, a box, a trimap, outlines or the legend's `keep`. Without it
the ids or the places of the strokes suggest an object, and the first masks check that.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.legend import BACKGROUND, OBJECT, Colour, Legend
from regionmetric.files.marks.seeds import Marks

_BORDER = 2 / 3  # the least share of the border that a background covers


@dataclass(frozen=True)
class Classes:
    ids: list[int]
    """In ascending order."""
    names: dict[int, str]
    colours: dict[int, Colour]
    object_id: int | None
    """The one class that is the object, if there is one."""
    keep: dict[int, bool]
    """The legend's word on which classes are objects; empty if it has none."""
    background: int | None
    """The class that a model takes for no object, if it can tell."""
    is_settled: bool
    """Whether the user gave the object, or masks have checked it."""

    @classmethod
    def of(cls, marks: Marks, chosen_object: int | None) -> Self:
        """The classes of one picture's marks. `chosen_object` is the setting `segment.object`."""
        if marks.outlines is not None:
            names = {OBJECT: "object", BACKGROUND: "background"}
            return cls([OBJECT, BACKGROUND], names, {}, OBJECT, {}, BACKGROUND, is_settled=True)
        ids, keep, object_id = marks.classes, marks.keep, marks.object_id
        kept = [key for key, is_kept in keep_among(keep, ids).items() if is_kept]
        if chosen_object in ids:
            object_id = chosen_object
        elif marks.ground_id and len(ids) > 2:
            keep = keep or {key: key != marks.ground_id for key in ids}
            object_id = kept[0] if len(kept) == 1 else None
        elif kept and len(ids) == 2 and not marks.box:
            object_id = kept[0]
        is_given = bool(chosen_object or keep or marks.box or marks.kind == "trimap")
        return cls(ids, marks.names, marks.colours, object_id, keep, None, is_given)

    @classmethod
    def pooled(cls, pictures: Sequence[Self], chosen_object: int | None) -> Self:
        """The classes of a model that learns from several pictures. Earlier names and colours win."""
        ids = sorted({key for classes in pictures for key in classes.ids})
        if len(ids) < 2:
            raise InputError(
                f"a model needs strokes of at least two classes, but the seeds have {ids or 'none'}"
            )
        names: dict[int, str] = {}
        colours: dict[int, Colour] = {}
        keep: dict[int, bool] = {}
        for classes in pictures:
            names = classes.names | names
            colours = classes.colours | colours
            keep |= classes.keep
        keep = {key: keep.get(key, True) for key in ids} if keep else {}
        if keep_among(keep, ids) and len(ids) == 2:
            object_id = max(keep, key=keep.__getitem__)
        elif chosen_object in ids:
            object_id = chosen_object
        elif len(ids) == 2:
            object_id = max(ids, key=Counter(classes.object_id for classes in pictures).__getitem__)
        else:
            object_id = None
        is_settled = any(classes.is_settled for classes in pictures)
        return cls(ids, names, colours, object_id, keep, None, is_settled)

    def named(self, legend: Legend) -> Self:
        """The classes with the legend's names and colours."""
        return replace(self, names=self.names | legend.names, colours=self.colours | legend.colours)

    def settled(self, planes: Iterable[np.ndarray]) -> Self:
        """The classes with the other one as the object, if the presumed one proves to be the ground.

        `planes` are (h, w) masks. They are read only if there is any doubt.
        """
        settled = replace(self, is_settled=True)
        presumed = self.object_id
        if self.is_settled or not presumed or len(self.ids) != 2 or self.background not in (presumed, None):
            return settled
        if not _lies_all_around(presumed, planes):
            return settled
        other = next(key for key in self.ids if key != presumed)
        warn(
            f"class {presumed} lies all around class {other}, so it is taken as the background. If it is the "
            f"object, set segment.object={presumed}."
        )
        return replace(settled, object_id=other)

    def kept(self, mask: np.ndarray) -> np.ndarray:
        """True for the pixels that are cut out, counted and measured.

        They are those of the classes that the legend keeps, or the object's, or all but those of the model's
        background or of the border's main class. What was not scanned is 0, and never kept.
        """
        if self.keep:
            dropped = [key for key, is_kept in self.keep.items() if not is_kept]
            return np.logical_and.reduce([mask != key for key in (0, *dropped)])
        if self.object_id:
            return mask == self.object_id
        return (mask != 0) & (mask != (self.background or border_counts(mask)[1:].argmax() + 1))


def border_counts(mask: np.ndarray) -> np.ndarray:
    """The number of pixels of each class along the border of the planes."""
    sides = [mask[..., [0, -1], :].ravel(), mask[..., [0, -1]].ravel()]
    return np.bincount(np.concatenate(sides), minlength=256)


def keep_among(keep: dict[int, bool], ids: list[int]) -> dict[int, bool]:
    """`keep` for these classes; empty if it leaves out all of them or none."""
    chosen = {key: keep.get(key, True) for key in ids}
    return chosen if len(set(chosen.values())) == 2 else {}


def _lies_all_around(key: int, planes: Iterable[np.ndarray]) -> bool:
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
