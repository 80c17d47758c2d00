"""Making sense of the arrays and calibrations that a program passes for a picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.errors import InputError

AXES = "TZYXC"


def checked_axes(shape: tuple[int, ...], axes: str | None) -> str:
    """The letters of an array's axes. Without any, it must plainly be (h, w) or (h, w, c)."""
    if axes is None:
        if len(shape) == 2 or (len(shape) == 3 and (shape[2] <= 4 or shape[2] < min(shape[:2]))):
            return "YXC"[: len(shape)]
        raise InputError(
            f"An array of shape {shape} is not (h, w) or (h, w, c). Name its axes, as in "
            'Picture.from_array(array, axes="ZYX") or axes="CYX".'
        )
    letters = str(axes).upper()
    if len(letters) != len(shape) or len(set(letters)) < len(letters) or not {*"YX"} <= {*letters} <= {*AXES}:
        raise InputError(
            f"axes is {axes!r}, but an array of shape {shape} needs {len(shape)} different letters: "
            "Y and X, and any of T, Z and C."
        )
    return letters


def in_order(array: np.ndarray, axes: str) -> np.ndarray:
    """A view of the array with all five `AXES`."""
    missing = "".join(axis for axis in AXES if axis not in axes)
    whole = array[(..., *[None] * len(missing))]
    return whole.transpose([(axes + missing).index(axis) for axis in AXES])


def is_opaque_rgba(array: np.ndarray) -> bool:
    """Whether the last of four channels is an alpha that hides nothing, as in a PNG that was read whole."""
    if array.shape[-1] != 4 or not array.size or array.dtype.kind not in "uf":
        return False
    return bool((array[..., 3] == (1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max)).all())


def checked_names(channels: Sequence[str] | str) -> list[str]:
    names = [channels] if isinstance(channels, str) else [str(name) for name in channels]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"Each channel needs a name of its own, but they are {names}.")
    return names


def checked_sizes(name: str, value: ArrayLike, count: int) -> list[float]:
    """`count` positive numbers, for all of which a single one may stand."""
    try:
        sizes = np.broadcast_to(np.asarray(value, float), count)
    except (TypeError, ValueError):
        sizes = np.zeros(count)
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(f"{name} must be a number above 0, but is {value!r}.")
    return sizes.tolist()
