"""Checking a stored object model before it is used."""

from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.records import Record
from regionmetric.files.shapes import check_numbers, check_shapes, within
from regionmetric.regions.pixel_features import KINDS

EXPOSURE_SHAPES = dict.fromkeys(["black", "span", "median", "blank"], "channels") | {"blocks": "_ channels 4"}

# Each plane is seen with `reach` planes on both sides, and later stages also see the two maps of the last.
_FILTERS = f"{len(KINDS)}*scales"
_OF_THE_IMAGE = f"{_FILTERS}*channels+2*reach*{_FILTERS}*channels"
_SHAPES = {
    "channels": "channels",
    "scales": "scales",
    "reach": "reach",
    **within("exposure", EXPOSURE_SHAPES),
    "stages/0": f"4 {_OF_THE_IMAGE}",
    **{f"stages/{stage}": f"4 {_OF_THE_IMAGE}+2*{_FILTERS}" for stage in (1, 2)},
}


def check_object_model(source: Path, record: Record) -> None:
    """Refuse the record of an `ObjectModel` whose arrays do not fit each other, or are not finite."""
    stored = {"objects": record}
    check_numbers(source, stored)
    check_shapes(source, stored, within("objects", _SHAPES))
    if record["network"]:
        from regionmetric.learn.unet import load_unet

        try:
            load_unet(record["network"], len(record["channels"]) * (2 * record["reach"] + 1))
        except (RuntimeError, LookupError, TypeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"{source}: damaged; its network's layers do not fit each other ({cause})"
            ) from None
    elif not record["stages"]:
        raise InputError(f"{source}: damaged; its object model has no weights")
