"""Fiji's ROI sets and single ROIs, as the features of GeoJSON."""

import math
import re
import struct
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.cell_list import check_count
from regionmetric.files.marks.outline_files import Stack
from regionmetric.files.marks.roi_shapes import AREA_TYPES, area_geometry
from regionmetric.limits import MAX_GEOJSON_BYTES

_DAMAGED = (ValueError, TypeError, LookupError, EOFError, RuntimeError, struct.error, zlib.error)
_DECORATIONS = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)
_NAME_WITH_SLICE = re.compile(r"(\d{4,6})-\d{4,6}-\d{4,6}")


class _Shape(NamedTuple):
    roi: ImagejRoi
    geometry: dict[str, Any]
    label: str
    position: int
    """The slice of a plain stack, from 1; 0 if there is none."""


def roi_features(path: Path, stack: Stack) -> Iterator[dict[str, Any]]:
    """A feature for each area or group of points, in each plane in which Fiji shows it."""
    shapes = _shapes(path)
    planes = _planes(shapes, stack)
    check_count(path, sum(len(times) * len(slices) for times, slices in planes))
    for shape, (times, slices) in zip(shapes, planes, strict=True):
        for time, z in product(times, slices):
            yield {
                "id": shape.roi.name,
                "geometry": shape.geometry | {"plane": {"t": time, "z": z}},
                "properties": {"objectType": "roi", "classification": shape.label},
            }


def _shapes(path: Path) -> list[_Shape]:
    every_roi = _read(path)
    rois = [
        roi
        for roi in every_roi
        if roi.roitype in (*AREA_TYPES, ROI_TYPE.POINT) and roi.subtype not in _DECORATIONS
    ]
    if not rois:
        raise InputError(f"{path}: it holds no ROI with an area or points. Lines and text are not outlines.")
    if others := len(every_roi) - len(rois):
        warn(f"{path}: ROIs that are lines, angles or text, {others:,} here, are passed over.")
    shapes: list[_Shape] = []
    for roi, label in zip(rois, _classes(rois), strict=True):
        try:
            if roi.roitype == ROI_TYPE.POINT:
                shapes += _points(roi, label)
            else:
                shapes.append(_Shape(roi, area_geometry(roi), label, _position(roi)))
        except _DAMAGED as error:
            raise InputError(f"{path}: the ROI {roi.name!r} cannot be read ({error}).") from None
    return shapes


def _read(path: Path) -> list[ImagejRoi]:
    rois = []
    try:
        for name, content in _entries(path):
            roi = ImagejRoi.frombytes(content)
            roi.name = roi.name or PurePosixPath(name).stem
            rois.append(roi)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from error
    except (*_DAMAGED, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: the file is damaged, or holds no ROIs of ImageJ ({error}).") from None
    return rois


def _entries(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each ROI. Like ImageJ, this passes over the other files in an archive."""
    if path.suffix.lower() == ".roi":
        _check_size(path, path.stat().st_size)
        yield path.name, path.read_bytes()
        return
    with zipfile.ZipFile(path) as archive:
        entries = [
            entry
            for entry in archive.infolist()
            if entry.filename.lower().endswith(".roi") and not entry.filename.startswith("__MACOSX")
        ]
        check_count(path, len(entries))
        _check_size(path, sum(entry.file_size for entry in entries))
        for entry in entries:
            with archive.open(entry) as file:
                yield entry.filename, file.read(entry.file_size)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_GEOJSON_BYTES:
        raise InputError(f"{path}: {size:,} bytes of ROIs is over the limit of {MAX_GEOJSON_BYTES:,}.")


def _classes(rois: list[ImagejRoi]) -> list[str]:
    """Each ROI's class, or "". In a set with groups those decide, under the name that their ROIs share."""
    named = _class_names([roi.name for roi in rois])
    if not any(roi.group for roi in rois):
        return named
    names_by_group = defaultdict(set)
    for roi, name in zip(rois, named, strict=True):
        names_by_group[roi.group].add(name)
    uses = Counter(name for names in names_by_group.values() for name in names)
    classes = {}
    for group, (name, *others) in names_by_group.items():
        if name and not others and uses[name] == 1:
            classes[group] = name
        else:
            classes[group] = f"group {group}" if group else ""
    return [classes[roi.group] for roi in rois]


def _class_names(names: list[str]) -> list[str]:
    """The names that are words, or "". One that ends in a number is an id, unless several ROIs have it."""
    present = set(names)
    # The ROI Manager saves a second "tumour" as "tumour-1".
    stems = [re.sub(r"-\d+$", "", name) for name in names]
    names = [stem if stem in present else name for name, stem in zip(names, stems, strict=True)]
    counts = Counter(names)
    return [
        name if any(map(str.isalpha, name)) and (counts[name] > 1 or not name[-1].isdigit()) else ""
        for name in names
    ]


def _points(roi: ImagejRoi, label: str) -> Iterator[_Shape]:
    """The points by counter and slice. For a point, ImageJ's whole coordinates are the centres of pixels."""
    points = np.asarray(roi.coordinates(), float) + 0.5
    unset = np.zeros(len(points), int)
    counters = unset if roi.counters is None else roi.counters
    positions = unset if roi.counter_positions is None else roi.counter_positions
    groups = defaultdict(list)
    for point, counter, position in zip(points.tolist(), counters.tolist(), positions.tolist(), strict=True):
        groups[counter, position].append(point)
    has_counters = counters.any()
    for (counter, position), coordinates in groups.items():
        geometry = {"type": "MultiPoint", "coordinates": coordinates}
        yield _Shape(
            roi, geometry, f"counter {counter}" if has_counters else label, position or _position(roi)
        )


def _position(roi: ImagejRoi) -> int:
    """Older sets have the slice only in the name, as in 0003-0120-0045."""
    if roi.position > 0 or roi.c_position or roi.z_position or roi.t_position:
        return max(roi.position, 0)
    match = _NAME_WITH_SLICE.fullmatch(roi.name)
    return int(match[1]) if match else 0


def _planes(shapes: list[_Shape], stack: Stack) -> list[tuple[range, range]]:
    """The time points and the slices of each shape, from 0. Without a position on an axis, it has all."""
    positions = {shape.position for shape in shapes} - {0}
    # On a picture of one plane, a position is the channel that was showing.
    is_flat = stack.times * stack.depth == 1 and (len(positions) < 2 or max(positions) <= stack.channels)
    # ImageJ calls the frames of a film slices unless it is told otherwise.
    slices_are_times = stack.times > stack.depth == 1 and all(shape.roi.t_position < 2 for shape in shapes)
    slices_are_times = slices_are_times and any(shape.roi.z_position > 1 for shape in shapes)
    planes = []
    for shape in shapes:
        time, z = shape.roi.t_position, shape.roi.z_position
        if shape.position and not is_flat:
            # Only the points of a hyperstack count its channels too; a plain stack has none, or is RGB.
            counts_channels = shape.roi.counter_positions is not None and stack.channels > 1
            plane = math.ceil(shape.position / (stack.channels if counts_channels else 1)) - 1
            time, z = plane // stack.depth + 1, plane % stack.depth + 1
        elif slices_are_times:
            time, z = z, 0
        planes.append((_along(time, stack.times), _along(z, stack.depth)))
    return planes


def _along(position: int, size: int) -> range:
    return range(position - 1, position) if position > 0 else range(size)
