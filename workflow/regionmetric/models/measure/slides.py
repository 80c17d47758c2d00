"""Measuring a whole slide in windows, so that every object is counted once.

A window answers for the objects whose centres lie in it. Its margin widens until it holds them whole, with
their rings and the neighbours that limit those. Two windows may outline an object on their seam a little
differently if a model finds it, so both report it, and the join keeps one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numba import njit

from regionmetric.models.measure.frames import counted_ids, joined
from regionmetric.models.measure.parts import Part, depth_in
from regionmetric.models.measure.records import Measurements
from regionmetric.models.measure.rows import Recipe, measure_part, taken_rows
from regionmetric.models.measure.sources import Labelled, Source
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.picture.slide import Box, SlideWindow
from regionmetric.regions.objects.measure import only
from regionmetric.regions.objects.parts import voxel_size

SIDE = 2048
_MARGINS = (64, 192, 512, 1024)
_CONTEXT = 64  # pixels around an object that a model or a description needs to see
_SLACK = 8  # pixels by which two windows may disagree on a centre


def all_windows(slide: Picture) -> list[SlideWindow]:
    kept = (tile.kept for tile in slide.windows(SIDE))
    return [SlideWindow((x.start, y.start, x.stop - x.start, y.stop - y.start)) for y, x in kept]


def measure_window(slide: Picture, box: Box, sources: Mapping[str, Source], recipe: Recipe) -> Measurements:
    reach = math.ceil(2 * (recipe.ring or 0) / min(voxel_size(slide)[1:])) + 1
    if recipe.describe or any(source.needs_context for source in sources.values()):
        reach = max(reach, _CONTEXT)
    slack = _SLACK if sources["objects"].needs_context and not sources["objects"].has_ids else 0
    if not _reaches_regions(box, recipe):
        return measure_nothing(slide, sources, recipe)
    for margin in _MARGINS:
        part = Part.of_slide(slide, box, margin + reach)
        kinds = {name: source.read(part) for name, source in sources.items()}
        cut = {name: _near_the_edge(part, kind, reach) for name, kind in kinds.items()}
        if not any(map(len, cut.values())):
            break
    else:
        kinds = {name: _without(kind, cut[name]) for name, kind in kinds.items()}
    return replace(measure_part(part, kinds, recipe, slack), counted_ids=counted_ids(sources))


def measure_nothing(slide: Picture, sources: Mapping[str, Source], recipe: Recipe) -> Measurements:
    """All columns without a row. No pixel is read."""
    part = Part.of_slide(slide, (0, 0, 2, 2), 0)
    labels = np.zeros((1, *part.picture.shape), np.int32)
    none = np.empty(0, np.int64)
    kinds = {
        name: Labelled(labels, none, classes=none if source.has_classes else None)
        for name, source in sources.items()
    }
    return replace(measure_part(part, kinds, recipe), counted_ids=counted_ids(sources))


def join_windows(slide: Picture, boxes: Sequence[Box], parts: Sequence[Measurements]) -> Measurements:
    """One result from those of the windows. Ids that were not given count through the slide."""
    parts = list(parts)
    if "objects" in parts[0].counted_ids:
        earlier = 0
        for place, rows in enumerate(_without_twins(slide, boxes, parts)):
            parts[place] = _renumbered(parts[place], rows, earlier)
            earlier += len(rows)
    result = joined(parts)
    if result.children is not None and "children" in result.counted_ids:
        numbers = np.arange(1, len(result.children["x"]) + 1)
        result = replace(result, children=result.children | {"object": numbers})
    return result


def _reaches_regions(box: Box, recipe: Recipe) -> bool:
    if recipe.regions is None:
        return True
    import shapely

    x, y, width, height = box
    outer = shapely.box(x - _SLACK, y - _SLACK, x + width + _SLACK, y + height + _SLACK)
    return bool(shapely.intersects(recipe.regions.areas, outer).any())


def _near_the_edge(part: Part, objects: Labelled, reach: int) -> np.ndarray:
    """The rows of objects that may belong to the part, and come within `reach` of where it cuts the slide."""
    assert part.box is not None
    plane = objects.labels[0]
    rows, columns = part.window
    height, width = part.whole.shape
    strips = (plane[:reach], plane[-reach:], plane[:, :reach], plane[:, -reach:])
    are_cuts = (rows.start > 0, rows.stop < height, columns.start > 0, columns.stop < width)
    is_near = np.zeros(len(objects.ids) + 1, bool)
    for strip, is_cut in zip(strips, are_cuts, strict=True):
        if is_cut:
            is_near[strip] = True
    is_near[0] = False
    x, y, box_width, box_height = np.subtract(part.box, (columns.start, rows.start, 0, 0))
    left, top, right, bottom = _extents(plane, is_near)[1:].T
    return np.flatnonzero((top < y + box_height) & (bottom >= y) & (left < x + box_width) & (right >= x))


@njit(cache=True, nogil=True)
def _extents(plane: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """The first and last x and y of each wanted label. Those of the others hold no pixel."""
    extents = np.full((len(is_wanted), 4), -1)
    extents[:, :2] = max(plane.shape)
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            label = plane[y, x]
            if is_wanted[label]:
                extents[label, 0] = min(extents[label, 0], x)
                extents[label, 1] = min(extents[label, 1], y)
                extents[label, 2] = max(extents[label, 2], x)
                extents[label, 3] = y
    return extents


def _without(objects: Labelled, rows: np.ndarray) -> Labelled:
    """Less the objects that no window holds whole."""
    if not len(rows):
        return objects
    count = len(objects.ids)
    kept = np.delete(np.arange(count), rows)
    detail = f"objects that reach more than {_MARGINS[-1]:,} pixels beyond a window of the slide are left out"
    parents = None
    if objects.parents is not None:
        parents = only(objects.parents[np.append(0, kept + 1)], kept, count)
    return replace(
        objects,
        labels=only(objects.labels, kept, count),
        ids=objects.ids[kept],
        centres=None if objects.centres is None else objects.centres[kept],
        classes=None if objects.classes is None else objects.classes[kept],
        parents=parents,
        warnings=(*objects.warnings, ResultWarning("size", detail)),
    )


def _without_twins(slide: Picture, boxes: Sequence[Box], parts: Sequence[Measurements]) -> list[np.ndarray]:
    """Each window's rows that are kept.

    Twins are objects of two windows that have nearly the same centre and area. Of those, the one that lies
    deepest in its window is kept. Any other object is kept if it lies in its window.
    """
    from scipy.spatial import KDTree

    x, y, area = (np.concatenate([part.objects[name] for part in parts]) for name in ("x", "y", "area"))
    counts = [len(part) for part in parts]
    windows = np.repeat(np.arange(len(parts)), counts)
    depths = (
        depth_in(box, slide.shape, part.objects["x"], part.objects["y"])
        for box, part in zip(boxes, parts, strict=True)
    )
    depth = np.concatenate(list(depths))
    is_kept = depth > 0
    on_seam = np.flatnonzero(depth < _SLACK)
    pairs = KDTree(np.column_stack([x, y])[on_seam]).query_pairs(_SLACK, output_type="ndarray")
    first, second = on_seam[pairs].T
    smaller, larger = np.sort([area[first], area[second]], axis=0)
    is_close = np.hypot(x[first] - x[second], y[first] - y[second]) < np.sqrt(smaller / np.pi) / 2
    are_twins = is_close & (2 * smaller > larger) & (windows[first] != windows[second])
    first, second = first[are_twins], second[are_twins]
    is_kept[first] = is_kept[second] = True
    is_kept[np.where(depth[first] >= depth[second], second, first)] = False
    return [np.flatnonzero(kept) for kept in np.split(is_kept, np.cumsum(counts)[:-1])]


def _renumbered(part: Measurements, rows: np.ndarray, earlier: int) -> Measurements:
    """Only these rows and their children, with ids that follow the `earlier` ones."""
    old = part.objects["object"][rows]
    new = np.arange(1, len(rows) + 1) + earlier
    objects = part.objects if len(rows) == len(part) else taken_rows(part.objects, rows)
    part = replace(part, objects=objects | {"object": new})
    if part.children is not None:
        known = np.append(0, old)
        children = taken_rows(part.children, np.isin(part.children["parent"], known))
        parents = np.append(0, new)[np.searchsorted(known, children["parent"])]
        part = replace(part, children=children | {"parent": parents})
    if part.description is not None:
        from regionmetric.models.measure.classes.describe import taken

        part = replace(part, description=taken(part.description, rows))
    return part
