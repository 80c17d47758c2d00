"""The described cells of a run's images and slides, as a model takes them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.models.diagnose.cells import DescribedCells
from regionmetric.models.diagnose.examples import LabelledImage, Tile, TileCells
from regionmetric.pipeline.diagnose.arguments import Image, Source
from regionmetric.pipeline.diagnose.records import Part
from regionmetric.pipeline.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.files.marks.annotations import Annotations


def labelled_images(images: list[Image]) -> Iterator[LabelledImage]:
    """Those that did not fail. Of all slides, one part is held at a time."""
    load = lru_cache(1)(lambda unit: unit.load(Part, "cells").cells)

    def tile(unit: Unit[Part], place: int) -> TileCells | None:
        cells = load(unit)[place]
        return TileCells(cells.features, cells.copies) if cells else None

    for image in images:
        source = image.sources[0]
        if source.failure:
            continue
        marks = LabelledImage(
            image.id, str(image.label), image.group, _read(source.regions), source.region_fault
        )
        if source.cells:
            described = source.cells.load(DescribedCells, "features", "copies")
            yield replace(marks, cells=described.features, copies=described.copies)
        else:
            tiles = [
                Tile(window.box, partial(tile, unit, place))
                for unit in source.parts
                for place, window in enumerate(unit.load(Part, "windows").windows)
            ]
            yield replace(marks, tiles=tiles)


def cells_of_image(source: Source) -> DescribedCells:
    """Only the cells in the regions count."""
    assert source.cells is not None
    described = source.cells.load(DescribedCells, "features", "shapes")
    return DescribedCells(described.features.within(_read(source.regions)), described.shapes)


def parts_of_slide(source: Source) -> Iterator[Part]:
    """Only the cells in the regions count."""
    regions = _read(source.regions)
    for unit in source.parts:
        part = unit.load(Part)
        cells = [tile and replace(tile, features=tile.features.within(regions)) for tile in part.cells]
        yield replace(part, cells=cells)


def _read(regions: Path | None) -> "Annotations | None":
    if regions is None:
        return None
    from regionmetric.files.marks.annotations import Annotations

    return Annotations.read(regions)
