"""Settings for reading photos."""

import re
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, StringConstraints, field_validator

from regionmetric.settings.section import Section

_Name = Annotated[str, StringConstraints(min_length=1)]


class PhotoSettings(Section):
    """How image files are read."""

    page: int | None = Field(default=None, ge=0)
    """The one page or plane to read from files that have several, counting from 0. Empty: the whole stack."""
    series: int | None = Field(default=None, ge=0)
    """The image to read from files that have several (scenes, stage positions, wells), counting from 0.
    Empty: each is an item of its own."""
    axes: str | None = None
    """What the pages of a file are, if it does not say: Z (depth), T (time) or C (channels). Several
    letters, such as TZC, name several axes, outermost first; ZYXC has the channels last."""
    channels: tuple[NonNegativeInt | _Name, ...] | None = Field(default=None, min_length=1)
    """The channels to read, by name or by number from 0, such as [DAPI, GFP] or [0, 2]. Empty: all."""
    channel_names: tuple[_Name, ...] | None = Field(default=None, min_length=1)
    """Names for all the channels of a file, in its order, in place of those that it gives."""
    channel_files: tuple[_Name, ...] | None = Field(default=None, min_length=2)
    """For one file a channel: the parts of the file names that tell the channels apart, and name them.
    [d0, d1] joins x_d0.tif and x_d1.tif into the picture x."""
    level: int | None = Field(default=None, ge=0)
    """The pyramid level to read from a whole slide. Empty: 0, the largest."""
    pixel_size: float | None = Field(default=None, gt=0)
    """The side of a pixel in µm, at pyramid level 0. Empty: what the file says, if it is calibrated."""
    z_step: float | None = Field(default=None, gt=0)
    """The distance between the planes of a Z stack in µm. Empty: what the file says."""
    trust_files: bool = False
    """A file's own calibration comes before `pixel_size` and `z_step`. `predict` sets this if they come from
    the model."""
    white: float | None = Field(default=None, gt=0)
    """The pixel value that is white in images of more than 8 bits, such as 4095 for 12 bits. Empty: the
    smallest usual range that holds the brightest pixel of the images that share a model."""

    @field_validator("channels", "channel_names", "channel_files", mode="before")
    @classmethod
    def _one_or_listed(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [part.strip() for part in value.split(",")]
        return [value] if isinstance(value, int) else value

    @field_validator("channels")
    @classmethod
    def _digits_are_numbers(cls, value: tuple[int | str, ...] | None) -> tuple[int | str, ...] | None:
        if any(re.fullmatch(r"-\d+", str(one)) for one in value or ()):
            raise ValueError("channels count from 0")
        return value and tuple(int(one) if str(one).isdecimal() else one for one in value)

    @field_validator("channel_names", "channel_files")
    @classmethod
    def _distinct(cls, value: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if value and len({name.casefold() for name in value}) < len(value):
            raise ValueError("each channel needs a name of its own")
        return value

    @field_validator("axes")
    @classmethod
    def _axis_letters(cls, value: str | None) -> str | None:
        if value is None:
            return None
        letters = value.strip().upper()
        if not re.fullmatch("[TZC]+|[TZC]*YXC?", letters) or len(set(letters)) < len(letters):
            raise ValueError("give each of T, Z and C at most once, such as Z, TZC or ZYXC")
        return letters
