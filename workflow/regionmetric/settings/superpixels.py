"""Settings of the regions that segment and tag work on."""

from typing import Literal

from pydantic import Field

from regionmetric.settings.section import Section


class SuperpixelSettings(Section):
    """The regions of a photo."""

    count: int = Field(1000, ge=2, le=10_000)
    """Segment: about how many superpixels a photo is cut into."""
    compactness: float = Field(10.0, gt=0, le=1000)
    """SLIC's weight of position against Lab colour. Higher gives squarer regions."""
    algorithm: Literal["builtin", "scikit-image"] = "builtin"
    """Whose SLIC to run. scikit-image's is the slower reference."""
