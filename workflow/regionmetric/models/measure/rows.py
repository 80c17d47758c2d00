"""A row for each object in one part of a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.models.measure.parts import Part
from regionmetric.models.measure.records import Columns, Description, Measurements
from regionmetric.models.measure.sources import Labelled
from regionmetric.picture.channel_names import are_unnamed
from regionmetric.picture.picture import COLOURS, Picture
from regionmetric.regions.objects.measure import (
    areas,
    calibrated_area,
    intensity_columns,
    only,
    shape_columns,
    time_columns,
)
from regionmetric.regions.objects.parts import voxel_size
from regionmetric.regions.objects.rings import grown, holders
from regionmetric.regions.stains import StainSeparation
from regionmetric.settings.run import Settings

if TYPE_CHECKING:
    from regionmetric.files.marks.annotations import Annotations

_WIDEST_RING = 200  # pixels


@dataclass(frozen=True)
class Recipe:
    """The settings, as they apply to one picture."""

    settings: Settings
    ring: float | None
    """In pixel widths."""
    stains: StainSeparation | None
    regions: "Annotations | None"
    describe: bool

    @classmethod
    def of(
        cls, settings: Settings, picture: Picture, regions: str | PathLike[str] | None, describe: bool
    ) -> Self:
        stains = settings.measure.stains
        separation = StainSeparation(stains, _glass(picture)) if stains else None
        drawn = None if regions is None else _read_regions(Path(regions), picture)
        return cls(settings, _ring_width(settings, picture), separation, drawn, describe)


def measure_part(part: Part, kinds: Mapping[str, Labelled], recipe: Recipe, slack: float = 0) -> Measurements:
    """The rows of the objects that the part answers for, or that lie within `slack` pixels of that.

    `kinds` has the `objects`, and perhaps `children` and `whole_cells`. Objects are left out last, so that
    they still limit the rings of their neighbours.
    """
    objects = kinds["objects"]
    table = _own_columns(part, objects, recipe)
    surround = _surround(part, objects, kinds.get("whole_cells"), recipe)
    if surround and part.gaps is not None:
        surround = replace(surround, labels=surround.labels * ~part.gaps)
    if surround:
        table |= _ring_columns(part, table, surround, recipe)
    if "children" in kinds:
        children = _own_columns(part, kinds["children"], recipe)
        parents = holders(kinds["children"].labels, len(children["x"]), objects.labels)
        table |= _children_columns(part, children, parents, len(objects.ids))
        if surround:
            rings = holders(kinds["children"].labels, len(parents), surround.labels)[parents == 0]
            table["ring_children"] = surround.by_object(areas(rings, surround.count), 0)

    is_wanted, names = _in_regions(part, recipe, table["x"], table["y"])
    table |= names
    is_own = part.owns(table["x"], table["y"])
    left_out = {}
    for reason, applies in _reasons(table, recipe.settings).items():
        left_out[reason] = int(np.count_nonzero(applies & is_wanted & is_own))
        is_wanted &= ~applies
    if objects.hidden is not None:
        x, y = objects.hidden.T
        left_out["without a pixel"] = int(np.sum(part.owns(x, y) & _in_regions(part, recipe, x, y)[0]))
    is_kept = is_wanted & part.owns(table["x"], table["y"], slack)
    rows = np.flatnonzero(is_kept)

    result = Measurements(
        taken_rows(table, rows),
        left_out={reason: count for reason, count in left_out.items() if count},
        warnings=tuple(warning for kind in kinds.values() for warning in kind.warnings),
        labels=None if part.box else only(objects.labels, rows, len(is_kept))[None],
    )
    if "children" in kinds:
        x, y = children["x"], children["y"]
        is_free = (parents == 0) & part.owns(x, y) & _in_regions(part, recipe, x, y)[0]
        parent_ids = np.concatenate([np.zeros(1, objects.ids.dtype), objects.ids])[parents]
        children = {"object": children["object"], "parent": parent_ids} | children
        result = replace(result, children=taken_rows(children, is_free | np.append(False, is_kept)[parents]))
    if recipe.describe:
        result = replace(result, description=_described(part, objects, table, is_wanted, is_kept, recipe))
    return result


def taken_rows(table: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in table.items()}


def _own_columns(part: Part, objects: Labelled, recipe: Recipe) -> Columns:
    count = len(objects.ids)
    picture = part.picture
    table: Columns = {"object": objects.ids}
    if objects.classes is not None:
        table["class"] = objects.classes
    table |= time_columns(picture, part.time, count)
    table |= shape_columns(objects.labels, count, picture, objects.parents, part.origin)
    if objects.centres is not None:
        table |= {"x": objects.centres[:, 0], "y": objects.centres[:, 1]}
        if picture.pixel_size:
            table |= {"x_um": table["x"] * picture.pixel_size[1], "y_um": table["y"] * picture.pixel_size[0]}
    is_cut = np.zeros(count, bool)
    for axis, size in zip("zyx", (picture.depth, *part.whole.shape), strict=True):
        if axis in table:
            is_cut |= (table[f"{axis}0"] == 0) | (table[f"{axis}1"] == size)
    if count and part.gaps is not None:
        from scipy.ndimage import maximum_filter

        is_cut |= areas(objects.labels[maximum_filter(part.gaps, (1, 3, 3))], count) > 0
    table["border"] = is_cut.astype(np.int8)
    return table | intensity_columns(objects.labels, count, picture, part.time, recipe.stains)


@dataclass(frozen=True)
class _Surround:
    """Rings, or whole cells without the objects in them."""

    labels: np.ndarray
    count: int
    of_objects: np.ndarray
    """The label that belongs to each object, or 0. The nuclei of one cell share it."""

    def by_object(self, values: np.ndarray, missing: float) -> np.ndarray:
        return np.concatenate([[missing], values])[self.of_objects]


def _surround(part: Part, objects: Labelled, cells: Labelled | None, recipe: Recipe) -> _Surround | None:
    count = len(objects.ids)
    if recipe.ring:
        rings = grown(objects.labels, recipe.ring, voxel_size(part.picture))
        rings -= objects.labels
        return _Surround(rings, count, np.arange(1, count + 1))
    if cells:
        cytoplasm = cells.labels * (objects.labels == 0)
        return _Surround(cytoplasm, len(cells.ids), holders(objects.labels, count, cells.labels))
    return None


def _ring_columns(part: Part, table: Columns, surround: _Surround, recipe: Recipe) -> Columns:
    area = surround.by_object(areas(surround.labels, surround.count), 0)
    columns = {"area": area} | calibrated_area(area, part.picture)
    measured = intensity_columns(surround.labels, surround.count, part.picture, part.time, recipe.stains)
    for name, values in measured.items():
        columns[name] = surround.by_object(values, 0 if name.startswith("total_") else np.nan)
    ratios = {
        name.replace("mean", "ratio", 1): _ratio(table[name], columns[name])
        for name in measured
        if name.startswith("mean_")
    }
    return {f"ring_{name}": values for name, values in columns.items()} | ratios


def _children_columns(part: Part, children: Columns, parents: np.ndarray, count: int) -> Columns:
    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(parents, values, count + 1)[1:].astype(values.dtype)

    area = summed(children["area"])
    columns = {"area": area} | calibrated_area(area, part.picture)
    for name, values in children.items():
        if name.startswith("total_"):
            total = summed(values)
            columns |= {name.replace("total", "mean", 1): _ratio(total, area), name: total}
    counts = {"children": areas(parents, count)}
    return counts | {f"children_{name}": values for name, values in columns.items()}


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(len(above), np.nan), where=below != 0)


def _reasons(table: Columns, settings: Settings) -> dict[str, np.ndarray]:
    """The objects that each reason leaves out. The first that applies is counted."""
    chosen = settings.measure
    return {
        "at the border": (table["border"] > 0) & (not chosen.border),
        "too small": table["area"] < (chosen.min_area or 0),
        "too large": table["area"] > (chosen.max_area or np.inf),
    }


def _in_regions(part: Part, recipe: Recipe, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Columns]:
    """Whether each centre counts, and the column `region` if there are regions."""
    if recipe.regions is None:
        return np.ones(len(x), bool), {}
    steps = np.divide(part.whole.levels[0], part.whole.shape)[::-1]
    numbers = recipe.regions.at((np.column_stack([x, y]) + 0.5) * steps) if len(x) else np.empty(0, int)
    return numbers >= 0, {"region": np.array(recipe.regions.names)[numbers]}


def _described(
    part: Part, objects: Labelled, table: Columns, is_wanted: np.ndarray, is_kept: np.ndarray, recipe: Recipe
) -> Description:
    """The objects in a window's margin are described too, since they are neighbours of the others."""
    from regionmetric.models.measure.classes.describe import describe_objects, taken

    rows = np.flatnonzero(is_wanted)
    top, left = part.origin
    columns = taken_rows(table, rows)
    columns |= {"x": columns["x"] - left, "y": columns["y"] - top}
    labels = only(objects.labels, rows, len(is_wanted))
    description = describe_objects(part.picture, part.time, labels, columns, recipe.settings)
    offset = np.multiply((left, top, 0), voxel_size(part.picture)[::-1])
    return taken(replace(description, centres=description.centres + offset), is_kept[rows])


def _ring_width(settings: Settings, picture: Picture) -> float | None:
    micrometres = settings.measure.ring_um
    if not micrometres:
        return settings.measure.ring
    if not picture.pixel_size or (picture.depth > 1 and not picture.z_step):
        missing = "z_step" if picture.pixel_size else "pixel_size"
        raise InputError(
            f"{picture.source}: measure.ring_um needs a calibration, which the file lacks. Set "
            f"photos.{missing}, or give measure.ring in pixels."
        )
    width = micrometres / picture.pixel_size[1]
    if not min(voxel_size(picture)[1:]) <= width <= _WIDEST_RING:
        raise InputError(
            f"{picture.source}: a ring of {micrometres:g} µm is {width:.3g} pixels wide, but it must be 1 to "
            f"{_WIDEST_RING}. Check measure.ring_um and the pixel size."
        )
    return width


def _glass(picture: Picture) -> float:
    """The value that has no optical density."""
    channels = picture.shown.channels
    if channels != COLOURS and not (len(channels) == 3 and are_unnamed(channels)):
        raise InputError(
            f"{picture.source}: measure.stains needs a brightfield image in red, green and blue, but this "
            f"has the channels {', '.join(channels)}."
        )
    if picture.dtype == np.uint8:
        return 255
    if not picture.white:
        # A white that is guessed from each image would let one hot pixel change all its densities.
        raise InputError(
            f"{picture.source}: measure.stains needs the value of white in an image of more than 8 bits. "
            "Set photos.white, such as 4095 for 12 bits."
        )
    return picture.white


def _read_regions(path: Path, picture: Picture) -> "Annotations":
    from regionmetric.files.marks.annotations import Annotations, region_fault

    if fault := region_fault(path, *picture.levels[0][::-1]):
        raise InputError(f"{path}: {fault}.")
    return Annotations.read(path)
