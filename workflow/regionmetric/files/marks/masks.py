"""Write masks, seeds and cut-outs as PNG, and stacks of labels as TIFF."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from regionmetric.files.marks.legend import default_colour
from regionmetric.picture.picture import Picture

_DEFAULTS = np.array([default_colour(key) for key in range(256)], np.uint8)


def palette(colours: Mapping[int, Sequence[int]] | None = None) -> np.ndarray:
    """The (256, 3) uint8 colour of each class id: the given one, or else the default."""
    table = _DEFAULTS.copy()
    for key, colour in (colours or {}).items():
        table[key] = colour
    return table


def mask_png(labels: np.ndarray, colours: Mapping[int, Sequence[int]] | None = None) -> bytes:
    """A palette PNG whose indices are the (h, w) class ids. `read_strokes` reads it back."""
    image = Image.fromarray(np.asarray(labels, np.uint8))
    image.putpalette(palette(colours).tobytes())
    return _png(image)


def cutout_png(photo: np.ndarray, keep: np.ndarray) -> bytes:
    """The (h, w, 3) photo where the (h, w) boolean `keep` is set, on a transparent ground."""
    pixels = np.dstack([photo, np.full(keep.shape, 255, np.uint8)])
    pixels[~keep] = 0
    return _png(Image.fromarray(pixels))


def picture_cutout_png(picture: Picture, shown: np.ndarray, keep: np.ndarray) -> bytes:
    """The cut-out of a picture that is `shown` as (h, w, 3), with its own transparency and colour profile."""
    alpha = picture.opacity(0, np.s_[:, :]) if picture.opacity else None
    if alpha is None:
        alpha = np.full(keep.shape, 255, np.uint8)
    profile = picture.rgb_profile
    is_grey = len(picture.channels) == 1 and picture.palette is None
    if is_grey and picture.profile and picture.profile[16:20] == b"GRAY":
        # PNG allows a grey profile only in a grey image.
        shown = shown[..., :1]
        profile = picture.profile
    pixels = np.dstack([shown, alpha])
    pixels[~keep | (alpha == 0)] = 0
    return _png(Image.fromarray(pixels), profile)


def label_stack_tiff(
    planes: Iterable[np.ndarray],
    picture: Picture,
    colours: Mapping[int, Sequence[int]] | None = None,
    largest: int | None = None,
) -> bytes:
    """The file that `write_label_stack` writes."""
    buffer = io.BytesIO()
    write_label_stack(buffer, planes, picture, colours, largest)
    return buffer.getvalue()


def write_napari_labels(file: BinaryIO, planes: Iterable[np.ndarray], picture: Picture) -> None:
    """A `write_label_stack` of 32 bits: napari opens only integers of that width or more as labels."""
    write_label_stack(file, planes, picture, largest=2**32 - 1)


def write_label_stack(
    file: BinaryIO,
    planes: Iterable[np.ndarray],
    picture: Picture,
    colours: Mapping[int, Sequence[int]] | None = None,
    largest: int | None = None,
) -> None:
    """A compressed ImageJ TIFF of (h, w) ids for each of the picture's planes, with its axes and calibration.

    It has 8 bits and a colour table, 16 bits or 32: the fewest that hold `largest`, or else any value of
    the first plane's type. The planes are taken one at a time.
    """
    import tifffile

    planes = iter(planes)
    first = next(planes)
    top = largest if largest is not None else 1 if first.dtype == bool else int(np.iinfo(first.dtype).max)
    dtype = np.min_scalar_type(min(top, 2**32 - 1))

    def checked() -> Iterator[np.ndarray]:
        for plane in chain([first], planes):
            if plane.shape != picture.shape or plane.min() < 0 or int(plane.max()) > np.iinfo(dtype).max:
                raise ValueError(f"A plane of labels does not fit shape {picture.shape} and type {dtype}.")
            yield plane.astype(dtype, copy=False)

    calibration: dict[str, object] = {"finterval": picture.time_step, "spacing": picture.z_step}
    if picture.pixel_size:
        # Without `zunit`, ImageJ would take an unknown step for 1 µm.
        calibration |= {"unit": "um", "zunit": None if picture.z_step or picture.depth == 1 else "pixel"}
    elif picture.z_step:
        calibration |= {"unit": "pixel", "zunit": "um"}
    known: dict[str, Any] = {key: value for key, value in calibration.items() if value}
    shape = (picture.times, picture.depth, *picture.shape)
    # tifffile's own ImageJ mode refuses 32-bit integers, which ImageJ reads.
    tifffile.imwrite(
        file,
        checked(),
        shape=(picture.planes, *picture.shape),
        dtype=dtype,
        photometric="palette" if dtype == np.uint8 else "minisblack",
        colormap=palette(colours).T.astype(np.uint16) * 257 if dtype == np.uint8 else None,
        description=tifffile.imagej_description(shape, "TZYX", **known),
        metadata=None,
        resolution=tuple(1 / step for step in (picture.pixel_size or (1, 1))[::-1]),
        resolutionunit="none",
        compression="zlib",
        compressionargs={"level": 2},
        maxworkers=1,
    )


def _png(image: Image.Image, profile: bytes | None = None) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=2, icc_profile=profile)
    return buffer.getvalue()
