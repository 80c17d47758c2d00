"""Nikon ND2, through the package nd2."""

from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import Raster, Series, step_in
from regionmetric.picture.picture import COLOURS, Window


def nd2_series(path: Path) -> list[Series]:
    """The file's one image; stage positions are an axis of it. A frame holds all channels."""
    import nd2

    with nd2.ND2File(path) as file:
        if file.is_legacy:
            raise InputError(f"{path}: the old, JPEG 2000 form of ND2 is not read. Export it as OME-TIFF.")
        sizes = {axis: size for axis, size in file.sizes.items() if axis not in "CYXS"}
        height, width, count = (file.sizes.get(axis, 1) for axis in "YXC")
        colour, dtype = "S" in file.sizes, file.dtype
        channels: Any = file.metadata.channels or []
        loops: dict[str, Any] = {loop.type: loop.parameters for loop in file.experiment}
    steps: dict[str, float | None] = {}
    if channels:
        volume = channels[0].volume
        # An axis without calibration has the step 1.
        for axis, step, known in zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True):
            steps[axis] = step_in(axis, step, "um") if known else None
    periods = [loops["TimeLoop"]] if "TimeLoop" in loops else getattr(loops.get("NETimeLoop"), "periods", [])
    # The period that was asked for is 0 for "as fast as possible", and the camera may not have kept it.
    intervals = [period.periodDiff.avg or period.periodMs for period in periods]
    if len({period.periodMs for period in periods}) == 1 and np.allclose(intervals, intervals[0], rtol=0.05):
        steps["T"] = step_in("T", np.mean(intervals), "ms")
    positions = tuple(point.name or "" for point in getattr(loops.get("XYPosLoop"), "points", []))

    def frame(number: int, window: Window) -> Raster:
        with nd2.ND2File(path) as file:
            # A view of the mapped file, with colours in the order blue, green, red.
            pixels = file.read_frame(number).reshape(count, height, width, -1)[:, *window, ::-1]
            pixels = np.moveaxis(pixels, 0, 2).copy()
        return Raster(pixels.reshape(*pixels.shape[:2], -1))

    samples = COLOURS if colour and count == 1 else ("",) * count * (3 if colour else 1)
    names = tuple(one.channel.name for one in channels)
    axes = "".join(sizes)
    return [
        Series(
            axes,
            tuple(sizes.values()),
            (height, width),
            samples,
            dtype,
            frame,
            names,
            steps=steps,
            positions=positions,
        )
    ]
