"""An image's pixel size, and where its pixels lie in its file."""

import math
from pathlib import Path
from typing import NamedTuple

from regionmetric.files.photos import open_picture
from regionmetric.files.picture import Picture
from regionmetric.settings.photos import PhotoSettings
from regionmetric.settings.run import Settings

_PRINTED = 20  # µm; a larger pixel is a printer's or a screen's, which an editor wrote into the file


class Header(NamedTuple):
    """Of the pyramid level that is read."""

    height: int = 0
    width: int = 0
    pixel_size: float | None = None
    """In µm."""
    down: float = 1
    across: float = 1
    """How many pixels of level 0 a pixel spans."""

    def known_size(self, in_sheet: float | None, settings: Settings) -> float | None:
        """µm a pixel: the sheet's word, which is for level 0, comes before the settings' and the file's."""
        if in_sheet:
            return in_sheet * self.across
        # A row without an image has no header that photos.pixel_size could have gone into.
        return settings.cells.pixel_size or (self.pixel_size if self.height else settings.photos.pixel_size)


def header_of(picture: Picture) -> Header:
    down, across = (float(full / side) for full, side in zip(picture.levels[0], picture.shape, strict=True))
    size = math.sqrt(math.prod(picture.pixel_size)) if picture.pixel_size else None
    height, width = map(int, picture.shape)
    return Header(height, width, size if size and size / across < _PRINTED else None, down, across)


def read_header(path: Path, settings: PhotoSettings) -> Header:
    return header_of(open_picture(path, settings))
