"""What a model was trained to see. Planning imports this, so it needs no scientific library."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regionmetric.picture.picture import Picture


@dataclass(frozen=True)
class InputSpec:
    channels: tuple[str, ...] | None = None
    """The names that a picture must have. None: any picture that can be shown as colours."""
    pixel_size: float | None = None
    """In µm. Pictures that state another are resampled to it."""
    white: float | None = None
    """For a model of colours, the value that is white in pictures of more than 8 bits."""
    margin: int = 0
    """How many pixels around a window of a slide the model needs to see."""
    value_type: str | None = None
    """The number type of the training pictures, for a model that compares their values as they are."""

    def conform(self, picture: "Picture") -> "Picture":
        """A view of the picture as the model sees it, or an `InputError` that says why there is none."""
        from regionmetric.picture.channels import match_channels
        from regionmetric.picture.scale import at_scale

        if self.channels is not None:
            picture = match_channels(picture, self.channels)
        elif picture.planes > 1 or len(picture.shown.channels) > 3:
            picture = match_channels(picture, ("red", "green", "blue"))
        if self.white and not picture.white:
            picture = replace(picture, white=self.white)
        return at_scale(picture, self.pixel_size)
