"""Checking a stored object model before it is used."""

from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.shapes import within
from regionmetric.models.segment.objects.model import ObjectWeights, require_torch
from regionmetric.models.segment.pixels.shapes import EXPOSURE_SHAPES
from regionmetric.regions.pixel_features import KINDS

# Each plane is seen with `reach` planes on both sides, and later stages also see the two maps of the last.
_FILTERS = f"{len(KINDS)}*scales"
_OF_THE_IMAGE = f"{_FILTERS}*channels+2*reach*{_FILTERS}*channels"
SHAPES = {
    "channels": "channels",
    "scales": "scales",
    "reach": "reach",
    **within("exposure", EXPOSURE_SHAPES),
    "stages/0": f"4 {_OF_THE_IMAGE}",
    **{f"stages/{stage}": f"4 {_OF_THE_IMAGE}+2*{_FILTERS}" for stage in (1, 2)},
}


def check_learners(source: Path, weights: ObjectWeights) -> None:
    """Refuse weights without perceptrons or a network, and a network whose layers do not fit each other."""
    if weights.network:
        require_torch()
        from regionmetric.learn.unet import load_unet

        try:
            load_unet(weights.network, len(weights.channels) * (2 * weights.reach + 1))
        except (RuntimeError, LookupError, TypeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"{source}: damaged; its network's layers do not fit each other ({cause})"
            ) from None
    elif not weights.stages:
        raise InputError(f"{source}: damaged; its object model has no weights")
