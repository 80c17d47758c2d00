"""Settings of the segment job."""

from typing import Literal

from pydantic import Field

from regionmetric.settings.section import Section


class SegmentSettings(Section):
    """Segmenting photos from seeds."""

    working_megapixels: float = Field(0.4, ge=0.01, le=25)
    """Larger photos are shrunk to this size for describing and learning. Masks have the photo's own size."""
    regions_per_class: int = Field(150, ge=2, le=2000)
    """The most painted regions of a class that the paper's methods learn from."""
    connected: bool = True
    """`nime-plus` grows each class from its strokes. False also finds look-alikes that no stroke touches."""
    object: int | None = Field(None, ge=1, le=255)
    """The class id of the object. Empty: of two classes the lower id, or for coloured strokes the class that
    covers less of the border; but not a class that the mask shows to lie all around the other."""
    truth: Literal["auto", "object", "classes", "instances"] = "auto"
    """What the truth files hold: an object mask (0 and 255, with 128 ignored; or 0 and 1), class ids with
    0 ignored, or an id for each object (a label image or outlines). `auto` tells by their values."""
    simulate: int = Field(0, ge=0, le=100)
    """Strokes that a simulated user adds to each photo's seeds, each in the largest wrong area. Needs
    `truth`; gives IoU against the number of strokes, for every method."""
    kind: Literal["auto", "photo", "micrograph"] = "auto"
    """Without `segment.model`, `nime-plus` cuts the painted objects out of a photo, and gives a micrograph a
    pixel model, which finds all that looks like the strokes. `auto` tells by each file."""
    model: bool = False
    """Fit one model on all painted photos, apply it to every photo, and save it as `model.h5`."""
    absolute: bool = False
    """All images have one exposure: a model of pixels or objects takes their values as they are."""
    split: bool = False
    """Separate touching objects, and write `objects/` with an id for each."""
    sequence: bool = False
    """The photos are frames, in the natural order of their names. The first painted frame is carried through
    them, and later painted frames correct it."""
    time_neighbours: bool = True
    """In a sequence, regions also have neighbours in the adjacent frames."""
