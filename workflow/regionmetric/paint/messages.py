"""What the page sends. A photo's marks travel whole, so a repeated request does no harm."""

import math
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from regionmetric.errors import InputError
from regionmetric.files.marks.legend import BoxClasses
from regionmetric.limits import MAX_CLASSES, MAX_PIXELS
from regionmetric.picture.picture import Picture

_Pixels = Annotated[int, Field(ge=0, le=MAX_PIXELS)]
_ClassId = Annotated[int, Field(ge=1, le=MAX_CLASSES)]
_Coordinate = Annotated[float, Field(gt=-(2**31), lt=2**31)]


class PaintedMarks(BaseModel):
    """One photo's strokes and box."""

    model_config = ConfigDict(extra="forbid", strict=True)

    runs: list[_Pixels]
    """Class id, length, class id, length and so on, row by row and plane by plane."""
    box: tuple[_Pixels, _Pixels, _Pixels, _Pixels] | None = None
    box_classes: tuple[_ClassId, _ClassId] | None = Field(default=None, alias="boxClasses")
    """The box's object and its ground."""
    base: str | None = None
    """The revision that these marks were painted on; None overwrites whatever is saved."""
    keep_copy: bool = False
    """Whether what is saved now is copied to the originals first, as it is for Clear."""

    def classes_of_box(self) -> BoxClasses | None:
        """None if there is no box, or if it names no classes."""
        if not (self.box and self.box_classes):
            return None
        if self.box_classes[0] == self.box_classes[1]:
            raise InputError("A box's object and its ground must be different classes.")
        return BoxClasses(*self.box_classes)

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        """The (h, w) or (planes, h, w) uint8 class ids, once runs and box are known to fit."""
        ids, lengths = np.array(self.runs[::2], np.int64), np.array(self.runs[1::2], np.int64)
        if len(ids) != len(lengths) or lengths.sum() != math.prod(shape) or ids.max() > MAX_CLASSES:
            raise InputError("The strokes do not fit the photo. Reload the page.")
        if self.box and not (
            self.box[0] < self.box[2] <= shape[-1] and self.box[1] < self.box[3] <= shape[-2]
        ):
            raise InputError("The box does not fit the photo. Reload the page.")
        return np.repeat(ids.astype(np.uint8), lengths).reshape(shape)


class Click(BaseModel):
    """A point and the id of its class. The server finds its object anew, whichever the page names."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    x: _Coordinate
    y: _Coordinate
    z: _Coordinate = 0
    time: _Coordinate = 0
    id: int = Field(ge=1, le=MAX_CLASSES)


class ClickedMarks(BaseModel):
    """One photo's clicks."""

    model_config = ConfigDict(extra="forbid", strict=True)

    clicks: list[Click]
    base: str | None = None
    """The revision that these clicks were added to; None overwrites whatever is saved."""
    keep_copy: bool = False
    """Whether what is saved now is copied to the originals first, as it is for Clear."""

    @property
    def points(self) -> np.ndarray:
        """(k, 4) x, y, z and time."""
        return np.array([(click.x, click.y, click.z, click.time) for click in self.clicks], float).reshape(
            -1, 4
        )


class ClassChange(BaseModel):
    """A class that is renamed, recoloured, kept or left out; without an id, a new one."""

    model_config = ConfigDict(extra="forbid", strict=True)

    id: int | None = Field(default=None, ge=1, le=MAX_CLASSES)
    name: str | None = Field(default=None, min_length=1, max_length=200)
    colour: str | None = None
    keep: bool | None = None


class Viewing(BaseModel):
    """How the page wants a result."""

    model_config = ConfigDict(allow_inf_nan=False)

    model: bool = False
    split: bool = False
    view: str = "overlay"
    plane: int = Field(default=0, ge=0)
    draft: bool = False
    revision: str | None = None
    """Of the marks that a download must come from."""

    def plane_of(self, picture: Picture) -> int | None:
        """None unless the picture is a stack."""
        return min(self.plane, picture.planes - 1) if picture.planes > 1 else None


def runs_of(labels: np.ndarray) -> list[int]:
    """The inverse of `PaintedMarks.labels`."""
    flat = labels.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    return np.stack([flat[starts], np.diff(starts, append=flat.size)], axis=1).ravel().tolist()
