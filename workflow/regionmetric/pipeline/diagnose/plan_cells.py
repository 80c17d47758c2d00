"""The units that find and describe the cells of a run's images and slides."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.limits import MAX_PIXELS
from regionmetric.models.diagnose.scale import Scale
from regionmetric.pipeline.diagnose import stages
from regionmetric.pipeline.diagnose.arguments import Reading, Source
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.pictures import Outline, Pictures, slide_batch
from regionmetric.settings.run import Settings
from regionmetric.text import listed

if TYPE_CHECKING:
    from regionmetric.pipeline.diagnose.records import Part

TILE = (512, 512)
"""A tile's height and width at the model's scale, if it learned from no ordinary image."""

_SCALE_KEYS = ("cells.diameter", "cells.diameter_um", "cells.pixel_size")
_CELL_KEYS = (*_SCALE_KEYS, "cells.contrast", "cells.normalise_stains", "cells.measurements", "cells.labels")
_PRINTED = 20  # µm; a larger pixel is a printer's or a screen's, which an editor wrote into the file
_SMALLEST_TO_LEARN = 4e6  # pixels; a smaller pyramid in a sheet is an exported tile
_SIDES = (128, 2048)
_PART = 2400  # the side, at the model's scale, of the square whose tiles are one unit


@dataclass(frozen=True)
class Sight:
    """What a model keeps of how it saw its images."""

    scale: Scale
    tile: tuple[int, int]
    detector: Path | None


class CellPlan:
    """The cells of each row under one choice of settings. Without a model's `sight`, the rows decide it."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        rows: Sequence[SheetRow],
        sight: Sight | None = None,
        columns: list[str] | None = None,
    ) -> None:
        self.graph, self.rows, self._training = graph, rows, sight is None
        pictures = Pictures(graph, settings)
        self.images = [pictures.argument(pictures.files(row.image)) if row.image else None for row in rows]
        outlines = [pictures.outline(image.paths) if image else Outline() for image in self.images]
        # A model of format 1 called such a picture whole, and still does.
        least = _SMALLEST_TO_LEARN if sight is None else MAX_PIXELS * sight.scale.format_1
        self.slides = [
            one.slide and math.prod(one.shape) > least and not row.cells
            for row, one in zip(rows, outlines, strict=True)
        ]
        self.settings = settings = Pictures(graph, _with_features(settings, rows)).with_one_white(
            image.paths for image in self.images if image
        )
        sizes = [_pixel_size(row, one, settings) for row, one in zip(rows, outlines, strict=True)]
        self.sight = sight = sight or self._learned_sight(outlines, sizes)
        self._readings = [Reading(sight.scale, size, sight.detector) for size in sizes]

        step, deep = Step(graph, stages.diagnose_cells, settings, "photos", *_CELL_KEYS), None
        if settings.features != "handcrafted":
            deep = Step(graph, stages.diagnose_deep, settings, "photos", "deep", *_SCALE_KEYS)
        self.sources = []
        for row, image, outline, reading, slide in zip(
            rows, self.images, outlines, self._readings, self.slides, strict=True
        ):
            fault = _region_fault(graph, row, outline)
            if image and slide:
                parts = self._slide(row, pictures.in_windows(image.paths), reading)
                self.sources.append(Source(None, parts, row.regions, fault))
                continue
            seen = (
                deep.each(row.id, image=image, reading=Reading(sight.scale, reading.pixel_size))
                if deep and image
                else None
            )
            reading = replace(reading, coarse=self._training and bool(row.labels and image))
            unit = step.each(
                row.id, image=image, cells=row.cells, columns=columns, deep=seen, reading=reading
            )
            self.sources.append(Source(unit, [], row.regions, fault))

    def _learned_sight(self, outlines: Sequence[Outline], sizes: Sequence[float | None]) -> Sight:
        taught = [place for place, row in enumerate(self.rows) if row.labels]
        scale = Scale.of_training(self.settings.cells, [sizes[place] for place in taught])
        shapes = [
            [
                side * (size / scale.pixel_size if size and scale.pixel_size else scale.usual_zoom)
                for side in shape
            ]
            for shape, size in (
                (outlines[place].shape, sizes[place]) for place in taught if not self.slides[place]
            )
            if all(shape)
        ]
        sides = [
            min(max(round(median_low(side)), _SIDES[0]), _SIDES[1]) for side in zip(*shapes, strict=True)
        ]
        return Sight(scale, (sides[0], sides[1]) if sides else TILE, self.settings.cells.detector)

    def _slide(self, row: SheetRow, image: PictureFiles, reading: Reading) -> list[Unit["Part"]]:
        graph, settings, sides = self.graph, self.settings, self.sight.tile
        keys = ["features", *["deep"] * (settings.features != "handcrafted")]
        step = Step(graph, stages.diagnose_tiles, settings, "photos", *_CELL_KEYS, *keys, keeps=5e6)
        try:
            zoom = reading.scale.zoom(reading.pixel_size, settings.cells.nucleus(reading.pixel_size))
            found = graph.scanner(
                "regionmetric.models.diagnose.tiling:find_tiles", settings.photos, zoom, sides
            )(image.paths)
        except InputError:
            zoom, found = 1, None
        tiles, gains = found or (None, [])
        # A labelled slide is tested whole, since its regions would give its label away.
        if tiles and row.regions and not (self._training and row.labels):
            wanted = graph.scanner(
                "regionmetric.files.marks.annotations:touched", [tile[:4] for tile in tiles]
            )(row.regions)
            tiles = [tile for tile, kept in zip(tiles, wanted, strict=True) if kept]
        squares: dict[tuple[int, int], Any] = defaultdict(list)
        for tile in tiles or ():
            squares[int(tile[1] * zoom // _PART), int(tile[0] * zoom // _PART)].append(
                dict(zip(("x", "y", "width", "height", "tissue"), tile, strict=True))
            )
        parts = [squares[square] for square in sorted(squares)] or [tiles]
        slide = sum(bool(source.parts) for source in self.sources)
        units = [
            step.add(
                slide_batch(settings, slide, n, len(parts)),
                row.id,
                image=image,
                tiles=part,
                sides=sides,
                gains=gains,
                reading=reading,
            )
            for n, part in enumerate(parts)
        ]
        for unit, part in zip(units, parts, strict=True):
            graph.nodes[unit.key].count = max(len(part or ()), 1)
        return units


def _region_fault(graph: Graph, row: SheetRow, outline: Outline) -> str:
    """It warns of regions that do not apply to the row's image, and refuses a file that cannot be read."""
    if not row.regions:
        return ""
    height, width = (round(side * outline.down) for side in outline.shape)
    fault = graph.scanner("regionmetric.files.marks.annotations:region_fault", width, height)(row.regions)
    if fault is None:
        from regionmetric.files.marks.annotations import Annotations

        Annotations.read(row.regions)
    if fault:
        warn(f"{row.regions.name}, for {row.id}: {fault}")
    return fault


def _pixel_size(row: SheetRow, outline: Outline, settings: Settings) -> float | None:
    """µm a pixel at the level that is read. The sheet's word, which is for level 0, comes first."""
    if row.pixel_size:
        return row.pixel_size * outline.down
    own = outline.pixel_size if outline.pixel_size and outline.pixel_size < _PRINTED * outline.down else None
    return settings.cells.pixel_size or (own if row.image else settings.photos.pixel_size)


def _with_features(settings: Settings, rows: Sequence[SheetRow]) -> Settings:
    """Settle where features come from, which must be the same for all images."""
    no_image, no_cells = ([row for row in rows if not getattr(row, key)] for key in ("image", "cells"))
    source = settings.cells.measurements
    if source == "auto":
        source = "only" if no_image else "ignore"
    if no_image and (source != "only" or settings.features != "handcrafted"):
        raise InputError(f"{settings.input}: features come from the images, but {named(no_image)} have none")
    if no_cells and source != "ignore":
        cause = f", since {named(no_image)} have no image" if no_image else " (cells.measurements)"
        raise InputError(
            f"{settings.input}: features come from the cells' measurements{cause}, "
            f"but {named(no_cells)} have no `cells` file"
        )
    return settings.model_copy(update={"cells": settings.cells.model_copy(update={"measurements": source})})


def named(rows: Sequence[SheetRow]) -> str:
    return f"rows {listed(sorted(row.row for row in rows))}" if rows[0].row else "the images in a folder"
