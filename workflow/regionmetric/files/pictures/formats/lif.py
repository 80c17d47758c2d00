"""Leica LIF, through liffile."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import Raster, Series, kept, step_in, unreadable
from regionmetric.picture.picture import COLOURS

_AXIS_IDS = {"X": 1, "Y": 2, "Z": 3, "T": 4}


def lif_series(path: Path) -> list[Series]:
    """The project's images, in the file's order. The tiles of a mosaic stay apart."""
    import liffile

    with liffile.LifFile(path) as file:
        if file.type != liffile.LifFileType.LIF:
            raise InputError(f"{path}: this only refers to other files. Export the images as OME-TIFF.")
        return [_series_or_fault(path, number, image) for number, image in enumerate(file.images)]


def _series_or_fault(path: Path, place: int, image: Any) -> Series:
    try:
        if image.is_flim:
            fault = "holds lifetimes, which are not read"
        elif "X" not in image.sizes or not {"Y", "Z"} & set(image.sizes):
            fault = "is a scan of a line or a point, and no picture"
        else:
            return replace(_series(path, place, image), title=image.path, names=_channel_names(image))
    except (ValueError, NotImplementedError) as error:
        fault = f"is damaged, or of a kind that is not read ({error})"
    return unreadable(f"the image {image.path!r} {fault}.", image.path)


def _channel_names(image: Any) -> tuple[str, ...]:
    """The dyes, from the channels themselves or else from the settings of a confocal or a camera."""
    element = image.xml_element
    own = [
        channel.findtext("ChannelProperty[Key='DyeName']/Value", "")
        for channel in element.iterfind("Data/Image/ImageDescription/Channels/ChannelDescription")
    ]
    scans = element.findall("Data/Image/Attachment//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    main = element.findall("Data/Image/Attachment/ATLConfocalSettingDefinition")
    confocal = []
    for scan in scans or main:
        bands = [band for setting in (*main, scan) for band in setting.iterfind("Spectro/MultiBand")]
        dyes = {band.get("Channel"): band.get("DyeName", "") for band in bands}
        detectors = scan.iterfind("DetectorList/Detector[@IsActive='1']")
        confocal += [dyes.get(detector.get("Channel"), "") for detector in detectors]
    camera = [
        channel.get("UserDefName", "")
        for channel in element.iterfind(
            "Data/Image/Attachment/ATLCameraSettingDefinition//WideFieldChannelInfo"
        )
    ]
    count = image.sizes.get("C", 1)
    return next((tuple(names) for names in (own, confocal, camera) if len(names) == count and any(names)), ())


def _series(path: Path, place: int, image: Any) -> Series:
    import liffile

    # The rows of a vertical section run along Z.
    in_frame = ("Y" if "Y" in image.sizes else "Z", "X", "S")
    sizes = {axis: size for axis, size in image.sizes.items() if axis not in in_frame}
    height, width, count = (image.sizes.get(axis, 1) for axis in in_frame)
    order = [axis for axis in image.sizes if axis not in sizes]
    steps: dict[str, float | None] = {}
    for axis, number in _AXIS_IDS.items():
        found = image.xml_element.find(f"Data/Image/*/Dimensions/DimensionDescription[@DimID='{number}']")
        if len(places := image.coords.get(axis, ())) > 1:
            steps[axis] = step_in(axis, places[1] - places[0], found.get("Unit"))
    steps["Y"] = steps.pop(in_frame[0], None)

    def decode(number: int) -> Raster:
        at = dict(zip(sizes, map(int, np.unravel_index(number, tuple(sizes.values()))), strict=True))
        with liffile.LifFile(path) as file:
            image: Any = file.images[place]
            index = tuple(at.get(axis, slice(None)) for axis in image.sizes)
            # `frame` does not know of the padding after rows of colour, nor of channels between rows.
            if image.memory_block.size > image.nbytes or list(image.frames.frame_sizes) != order:
                pixels = np.array(image.asarray(mode="c", out="memmap")[index])
            else:
                pixels = image.frame(**at)
        return Raster(
            np.atleast_3d(pixels.transpose([order.index(axis) for axis in in_frame if axis in order]))
        )

    # Spectral steps are channels too.
    axes = "".join("C" if axis[0] in "λΛ" else axis[0] for axis in sizes)
    frame = kept(decode, height * width * count * image.dtype.itemsize, sizes.get("C", 1))
    samples = COLOURS if count == 3 else ("",) * count
    return Series(axes, tuple(sizes.values()), (height, width), samples, image.dtype, frame, steps=steps)
