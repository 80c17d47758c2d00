"""Sizes, channel names and calibration in the dialects of TIFF. Resolution tags alone are only a dpi."""

import math
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from regionmetric.errors import InputError
from regionmetric.files.pictures.formats.ome import names_and_steps, parsed
from regionmetric.files.pictures.raster import step_in
from regionmetric.limits import MAX_FRAMES

Steps = dict[str, float | None]
_NOT_A_NAME = re.compile(r"\bc:\d+/\d+|\.[a-z]\w{2,3}\b|\n|.{41}", re.IGNORECASE)


def check_declared_planes(path: Path, file: Any, ome: Element | None) -> None:
    """Refuse a header with too many planes before tifffile lists them, which it does one by one."""
    counts = [0]
    if ome is not None:
        counts.append(sum(_ome_pages(file, pixels) for pixels in ome.iterfind("{*}Image/{*}Pixels")))
        counts += [_modulo_steps(element) for element in ome.iterfind(".//*[@Start][@End]")]
    if file.is_imagej:
        counts.append(
            math.prod(int(file.imagej_metadata.get(key, 1)) for key in ("channels", "slices", "frames"))
        )
    if file.is_mmstack:
        summary = file.micromanager_metadata.get("Summary", {})
        counts.append(
            math.prod(int(summary.get(key, 1)) for key in ("Channels", "Slices", "Frames", "Positions"))
        )
    if max(counts) > MAX_FRAMES:
        raise InputError(
            f"{path}: its header declares {max(counts):,} planes, which is over the limit of "
            f"{MAX_FRAMES:,} planes x channels."
        )


def _ome_pages(file: Any, pixels: Element) -> int:
    """How many pages an image's `Pixels` element asks for; 0 if it refers to none."""
    runs = pixels.findall("{*}TiffData")
    if not runs:
        return 0
    width, height, *others = (abs(int(pixels.get(f"Size{axis}", 1))) for axis in "XYZCT")
    planes = math.prod(others)
    # tifffile takes a plane that is declared larger than its page for several pages.
    first = int(runs[0].get("IFD", 0))
    page = file.pages[first] if 0 < first < len(file.pages) else file.pages.first
    longest = max(int(run.get("PlaneCount", run.get("NumPlanes", 0))) for run in runs)
    return max(planes, planes * width * height // max(page.size, 1), longest)


def _modulo_steps(along: Element) -> int:
    """The length of a further axis that a `ModuloAlong` annotation folds into Z, C or T."""
    if "ModuloAlong" not in along.tag:
        return 0
    return int((float(along.attrib["End"]) - float(along.attrib["Start"])) / float(along.get("Step", 1)))


def described(file: Any, number: int, ome: Element | None) -> tuple[tuple[str, ...], Steps]:
    """The channel names and the steps of a file's series."""
    series = file.series[number]
    if ome is not None and series.kind in ("ome", "mmstack"):
        images = [one for one in ome.iterfind("{*}Image") if one.find("{*}Pixels/{*}TiffData") is not None]
        if len(images) != len(file.series):
            images, number = [one for one in images if one.get("Name") == series.name] or images, 0
        if images:
            return names_and_steps(images[number].findall("{*}Pixels")[0])
    if file.is_imagej:
        return _imagej(file.imagej_metadata, file.pages.first)
    if series.kind == "lsm":
        steps = {axis: step_in(axis, file.lsm_metadata.get(f"VoxelSize{axis}"), "m") for axis in "XYZ"}
        names = tuple((file.lsm_metadata.get("ChannelColors") or {}).get("ColorNames", ()))
        return names, steps | {"T": step_in("T", file.lsm_metadata.get("TimeIntervall"), "s")}
    if file.is_svs and (found := re.search(r"\|\s*MPP = ([\d.,]+)", file.pages.first.description)):
        return (), dict.fromkeys("XY", step_in("X", found[1].replace(",", "."), "um"))
    if file.is_metaseries:
        return _metaseries(file.metaseries_metadata.get("PlaneInfo", {}), series)
    if file.is_stk:
        return (), _stk(file.stk_metadata)
    if file.is_philips:
        return (), _philips(file.philips_metadata)
    names = _qptiff_names(series) if series.kind == "qpi" else ()
    if series.kind in ("ndpi", "qpi", "scn") and series.keyframe.resolutionunit == 3:
        return names, _resolution(series.keyframe, "cm", "cm")
    return names, {}


def _qptiff_names(series: Any) -> tuple[str, ...]:
    """Each page names its marker, which tells cycles of one dye apart, or else its dye."""
    if series.keyframe.samplesperpixel > 1:
        return ()
    pages = [parsed(re.sub(r"^<\?xml.*?\?>", "", page.aspage().description)) for page in series]
    return tuple(
        "" if page is None else page.findtext("Biomarker", "").strip() or page.findtext("Name", "")
        for page in pages
    )


def _metaseries(plane: dict[str, Any], series: Any) -> tuple[tuple[str, ...], Steps]:
    """The TIFFs of MetaMorph and of ImageXpress. A channel is named after its illumination."""
    names = (str(plane.get("_IllumSetting_", "")),) if series.keyframe.samplesperpixel == 1 else ()
    unit = plane.get("spatial-calibration-units") if plane.get("spatial-calibration-state") else None
    return names, {
        axis: step_in(axis, plane.get(f"spatial-calibration-{axis.lower()}"), unit) for axis in "XY"
    }


def _stk(metadata: dict[str, Any]) -> Steps:
    """MetaMorph's stacks, and its older TIFFs."""
    unit = metadata.get("CalibrationUnits") if metadata.get("SpatialCalibration") else None
    steps = {axis: step_in(axis, metadata.get(f"{axis}Calibration"), unit) for axis in "XY"}
    return steps | {"Z": step_in("Z", next(iter(metadata.get("ZDistance", ())), None), unit)}


def _philips(xml: str) -> Steps:
    """The first level's spacing of rows and of columns."""
    place = ".//DataObject[@ObjectType='PixelDataRepresentation']/Attribute[@Name='DICOM_PIXEL_SPACING']"
    root = parsed(xml)
    spacings = [] if root is None else root.findtext(place, "").replace('"', " ").split()
    return {axis: step_in(axis, spacing, "mm") for axis, spacing in zip("YX", spacings, strict=False)}


def _imagej(metadata: dict[str, Any], page: Any) -> tuple[tuple[str, ...], Steps]:
    unit = metadata.get("unit")
    steps = _resolution(page, unit, metadata.get("yunit", unit))
    # ImageJ leaves out a spacing of 1.
    steps["Z"] = step_in("Z", metadata.get("spacing", 1), metadata.get("zunit", unit))
    steps["T"] = step_in("T", metadata.get("finterval"), metadata.get("tunit", "s"))
    labels, count = metadata.get("Labels", []), metadata.get("channels", 1)
    labels = [labels] if isinstance(labels, str) else list(labels)
    # Labels belong to slices, and often hold a file's name or a slice's position.
    named = count > 1 and labels == labels[:count] * (len(labels) // count)
    return tuple(labels[:count]) if named and not any(map(_NOT_A_NAME.search, labels)) else (), steps


def _resolution(page: Any, x_unit: object, y_unit: object) -> Steps:
    x, y = (page.tags.valueof(tag, (0, 1)) for tag in ("XResolution", "YResolution"))
    return {"X": step_in("X", x[0] and x[1] / x[0], x_unit), "Y": step_in("Y", y[0] and y[1] / y[0], y_unit)}
