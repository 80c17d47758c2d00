"""The slides of scanners whose tiles only OpenSlide can put in their places."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import Raster, Series, chosen, step_in
from regionmetric.files.pictures.suffixes import DICOM_ADVICE, OPENSLIDE_SUFFIXES, suffix_of
from regionmetric.picture.picture import COLOURS, Window


def is_for_openslide(path: Path) -> bool:
    """Whether OpenSlide alone reads this slide or TIFF rightly or, if it is installed, faster."""
    suffix = suffix_of(path.name)
    if suffix in OPENSLIDE_SUFFIXES or (suffix == ".ndpi" and find_spec("openslide")):
        return True
    with path.open("rb") as stream, tifffile.TiffFile(stream, is_ome=False, is_lsm=False) as file:
        first = file.pages.first
        # Ventana's and Trestle's tiles overlap. Leica's regions have places on the glass, but OpenSlide
        # passes over those in fluorescence.
        is_brightfield_leica = first.is_scn and ">fluorescence<" not in first.description
        is_trestle = first.software.startswith("MedScan") and first.is_tiled
        return bool((first.is_bif and not first.is_ome) or is_trestle or is_brightfield_leica)


def openslide_series(path: Path, level: int) -> list[Series]:
    """One level of the scanned bounds, whose corner is 0, 0 as in QuPath. Gaps are transparent, and white."""
    with _open(path) as slide:
        level = chosen(path, slide.level_count, level, "level", "levels")
        left, top = (int(slide.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
        levels = _level_shapes(slide)
        down = slide.level_downsamples[level]
        steps = {
            axis: step_in(axis, slide.properties.get(f"openslide.mpp-{axis.lower()}"), "um") for axis in "XY"
        }
    opened: list[Any] = []

    def frame(_: int, window: Window) -> Raster:
        rows, columns = (range(size)[part] for size, part in zip(levels[level], window, strict=True))
        # After an error, a handle refuses every further window.
        slide = opened.pop() if opened else _open(path)
        corner = left + round(columns.start * down), top + round(rows.start * down)
        pixels = np.array(slide.read_region(corner, level, (len(columns), len(rows))))
        opened.append(slide)
        pixels[pixels[..., 3] == 0, :3] = 255
        return Raster(pixels[..., :3], pixels[..., 3], lossy=True)

    return [
        Series(
            "",
            (),
            levels[level],
            COLOURS,
            np.dtype("u1"),
            frame,
            numbered=False,
            tiled=True,
            levels=levels,
            steps=steps,
            from_scanner=True,
        )
    ]


def _open(path: Path) -> Any:
    is_dicom = suffix_of(path.name) in (".dcm", ".dicom")
    if not find_spec("openslide"):
        others = f" {DICOM_ADVICE}" if is_dicom else ""
        raise InputError(
            f'{path}: reading this slide needs the extra `slides`. Run pip install ".[slides]" in '
            f"regionmetric's folder, or export the slide as OME-TIFF.{others}"
        )
    import openslide

    try:
        return openslide.OpenSlide(path)
    except openslide.OpenSlideError as error:
        advice = DICOM_ADVICE if is_dicom else "Copy all its files again, or export it as OME-TIFF."
        raise InputError(f"{path}: OpenSlide cannot open it as a slide ({error}). {advice}") from None


def _level_shapes(slide: Any) -> tuple[tuple[int, int], ...]:
    if "openslide.bounds-width" not in slide.properties:
        return tuple((height, width) for width, height in slide.level_dimensions)
    height, width = (int(slide.properties[f"openslide.bounds-{side}"]) for side in ("height", "width"))
    return tuple(
        (max(round(height / down), 1), max(round(width / down), 1)) for down in slide.level_downsamples
    )
