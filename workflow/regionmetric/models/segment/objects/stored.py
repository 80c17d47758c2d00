"""Checking a stored object model before it is used."""

from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.shapes import within
from regionmetric.models.segment.objects.finder import GREATEST_ZOOM
from regionmetric.models.segment.objects.model import ObjectWeights
from regionmetric.models.segment.pixels.shapes import EXPOSURE_SHAPES
from regionmetric.regions.pixel_features import KINDS

# Each plane is seen with `reach` planes on both sides, and later stages also see the two maps of the last.
_FILTERS = f"{len(KINDS)}*scales"
_OF_THE_IMAGE = f"{_FILTERS}*channels+2*reach*{_FILTERS}*channels"
_FIRST_KERNEL = "4 4 channels+2*reach*channels _"
SHAPES = {
    "channels": "channels",
    "reach": "reach",
    **within("exposure", EXPOSURE_SHAPES),
    "flows/network/kernels/0": _FIRST_KERNEL,
    "depths/network/kernels/0": _FIRST_KERNEL,
    "depths/scales": "scales",
    "depths/stages/0": f"4 {_OF_THE_IMAGE}",
    **{f"depths/stages/{stage}": f"4 {_OF_THE_IMAGE}+2*{_FILTERS}" for stage in (1, 2)},
}


def check_finder(source: Path, weights: ObjectWeights) -> None:
    """Refuse weights that cannot give the maps from which objects are found."""
    flows, depths = weights.flows, weights.depths
    if flows:
        is_whole = flows.network.maps == 4 and 0 < flows.zoom <= GREATEST_ZOOM
        is_whole = is_whole and flows.views > 0 and flows.least_area > 0
    elif depths and depths.network:
        is_whole = depths.network.maps >= 2 and depths.views > 0
    else:
        is_whole = bool(depths and depths.stages)
    if not is_whole:
        raise InputError(f"{source}: damaged; its object model has no weights that find objects")
