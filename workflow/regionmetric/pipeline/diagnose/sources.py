"""The cells of an image or slide, piece by piece and within the user's regions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.models.diagnose.tissue import Tissue
from regionmetric.pipeline.diagnose.arguments import Source
from regionmetric.pipeline.diagnose.records import Found, Part, Tile

if TYPE_CHECKING:
    from regionmetric.files.marks.annotations import Annotations


@dataclass(frozen=True)
class Piece:
    """A whole image, or one tile."""

    tissue: Tissue | None
    """None where the file is damaged."""
    coarse: Tissue | None = None
    tile: Tile | None = None
    pixel_size: float | None = None
    diameter: float = 0


def pieces(source: Source, coarse: bool = False) -> Iterator[Piece]:
    """A slide's parts are loaded one at a time."""
    if source.cells:
        found = source.cells.load(Found, "tissue", *["coarse"] * coarse)
        yield Piece(
            _within(found.tissue, source.regions), _within(found.coarse, source.regions) if coarse else None
        )
    for unit in source.parts:
        part = unit.load(Part)
        for tile, cells in zip(part.tiles, part.cells, strict=True):
            yield Piece(
                _within(cells.tissue if cells else None, source.regions),
                None,
                tile,
                part.pixel_size,
                part.diameter,
            )


@lru_cache(1)
def annotations_of(path: Path) -> "Annotations":
    from regionmetric.files.marks.annotations import Annotations

    return Annotations.read(path)


def _within(tissue: Tissue | None, regions: Path | None) -> Tissue | None:
    if not (tissue and regions):
        return tissue
    return replace(tissue, own=tissue.counted & (annotations_of(regions).at(tissue.centres) >= 0))
