"""The units that describe the cells of a sheet's images and slides."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.models.diagnose.spec import (
    CellSpec,
    is_tiled,
    pixel_size_of,
    tiles_to_copy,
    with_feature_source,
)
from regionmetric.pipeline.diagnose import stages
from regionmetric.pipeline.diagnose.arguments import Image, Source
from regionmetric.pipeline.engine.graph import NETWORK_THREADS, Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.slides import plan_windows
from regionmetric.pipeline.study.crossval import Split
from regionmetric.pipeline.study.pictures import Outline, Pictures
from regionmetric.settings.run import Settings
from regionmetric.text import listed

if TYPE_CHECKING:
    from regionmetric.pipeline.diagnose.records import Called, Part

_CHUNK = 4  # images in a unit that predicts or draws
_SQUARE = 2400  # the side, at the model's scale, of the square within which tiles share units
_PART_PIXELS = 2e6  # about the most in the tiles of one unit
_SCALE_KEYS = ("photos", "cells.diameter", "cells.diameter_um", "cells.pixel_size")
_CELL_KEYS = (
    *_SCALE_KEYS,
    "features",
    "cells.contrast",
    "cells.normalise_stains",
    "cells.measurements",
    "cells.labels",
)


class CellPlan:
    """The cells of each row under one choice of settings. Without a model's `spec`, the rows decide it.

    With `training`, the labelled rows are described to be learned from.
    """

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        rows: Sequence[SheetRow],
        detector: Path | None,
        spec: CellSpec | None = None,
        columns: list[str] | None = None,
        *,
        training: bool,
    ) -> None:
        lacking = rows_without(rows, "image"), rows_without(rows, "cells")
        self.settings = settings = with_feature_source(settings, settings.input, *lacking)
        self.graph, self.rows, self.detector = graph, rows, detector
        pictures = Pictures(graph, settings)
        self.images = [
            pictures.argument(pictures.files(row.image, row.scene)) if row.image else None for row in rows
        ]
        outlines = [pictures.outline(image.paths) if image else Outline() for image in self.images]
        self.slides = [
            is_tiled(outline.slide, outline.shape, spec) and not row.cells
            for row, outline in zip(rows, outlines, strict=True)
        ]
        sizes = [_pixel_size(row, outline, settings) for row, outline in zip(rows, outlines, strict=True)]
        whites = pictures.white_levels(image.paths for image in self.images if image)
        white = (spec.white if spec else settings.photos.white) or max(filter(None, whites), default=None)
        if spec is None:
            labelled = [place for place, row in enumerate(rows) if row.labels]
            shapes = [None if self.slides[place] else outlines[place].shape for place in labelled]
            spec = CellSpec.of_training(settings.cells, [sizes[place] for place in labelled], shapes)
        self.spec = spec = replace(spec, white=white)

        step = Step(graph, stages.diagnose_cells, settings, *_CELL_KEYS)
        deep = None
        if settings.features != "handcrafted":
            deep = Step(graph, stages.diagnose_deep, settings, "deep", *_SCALE_KEYS, threads=NETWORK_THREADS)
        self.sources: list[Source] = []
        for row, image, outline, size, slide in zip(
            rows, self.images, outlines, sizes, self.slides, strict=True
        ):
            fault = _region_fault(graph, row, outline)
            copies = training and bool(row.labels and image)
            if image and slide:
                # A labelled slide is tested whole, since its regions would give its label away.
                regions = None if training and row.labels else row.regions
                parts = self._slide(row.id, pictures.in_windows(image.paths), size, regions, copies)
                self.sources.append(Source(None, parts, row.regions, fault))
                continue
            patches = deep.each(row.id, image=image, spec=spec, pixel_size=size) if deep and image else None
            unit = step.each(
                row.id,
                image=image,
                cells=row.cells,
                columns=columns,
                deep=patches,
                copies=copies,
                spec=spec,
                pixel_size=size,
                detector=detector,
            )
            self.sources.append(Source(unit, [], row.regions, fault))

    def _slide(
        self, name: str, image: PictureFiles, size: float | None, regions: Path | None, copies: bool
    ) -> list[Unit["Part"]]:
        graph, settings, spec = self.graph, self.settings, self.spec
        try:
            zoom = spec.zoom(settings.cells, size)
            scan = graph.scanner(
                "regionmetric.models.diagnose.tiling:scan_tiles", settings.photos, spec, zoom
            )
            windows = scan(image.paths)
        except InputError:
            zoom = 1
            windows = None
        if windows and regions:
            windows = Pictures(graph, settings).windows_within(windows, regions)
        if windows and copies:
            windows = list(windows)
            for place in tiles_to_copy(len(windows)):
                windows[place] = windows[place] | {"context": windows[place]["context"] | {"copies": True}}
        keys = _CELL_KEYS if settings.features == "handcrafted" else (*_CELL_KEYS, "deep")
        step = Step(graph, stages.diagnose_tiles, settings, *keys, keeps=5e6)
        slide = (sum(bool(source.parts) for source in self.sources), name)
        described = {"image": image, "spec": spec, "pixel_size": size, "detector": self.detector}
        most = math.ceil(_PART_PIXELS / math.prod(spec.tile))
        return plan_windows(step, settings, slide, windows, _SQUARE / zoom, most, **described)

    def add_fit(
        self,
        step: "Step[..., Called]",
        split: Split,
        method: str,
        classes: list[str],
        start: Path | None = None,
    ) -> Unit["Called"]:
        """The unit that learns from the split's training rows, afresh or by adapting the model `start`."""
        rows, cells = self.rows, self.sources
        train = [Image(rows[i].id, rows[i].labels[0], rows[i].group, [cells[i]]) for i in split.train]
        # A labelled row is tested whole, since its regions would give its label away.
        test = {
            rows[i].id: replace(cells[i], regions=None) if rows[i].labels else cells[i] for i in split.test
        }
        keep = split.role == "final"
        return step.add(
            split.batch,
            split.label,
            method=method,
            classes=classes,
            start=start,
            train=train,
            test=test,
            keep=keep,
        )

    def mark_seen(self, seen: Iterable[bool]) -> None:
        """Keep these rows out of every score."""
        self.sources = [
            replace(source, seen=source.seen or is_seen)
            for source, is_seen in zip(self.sources, seen, strict=True)
        ]

    def chunks(self) -> list[tuple[list[int], str, str]]:
        """The rows in groups, each with its batch and label. A slide is a group by itself."""
        size = max(_CHUNK, len(self.rows) // 200)
        images = [place for place, slide in enumerate(self.slides) if not slide]
        chunks = []
        for number, start in enumerate(range(0, len(images), size)):
            chunk = images[start : start + size]
            label = f"{self.rows[chunk[0]].id} to {self.rows[chunk[-1]].id}"
            chunks.append((chunk, self.graph.shard(str(number)), label))
        for place, slide in enumerate(self.slides):
            if slide:
                chunks.append(([place], f"slide-{len(chunks)}", self.rows[place].id))
        return chunks


def _pixel_size(row: SheetRow, outline: Outline, settings: Settings) -> float | None:
    """The sheet's word, which is for level 0, comes first."""
    if row.pixel_size:
        return row.pixel_size * outline.down
    return pixel_size_of(settings, outline.pixel_size, outline.down)


def rows_without(rows: Sequence[SheetRow], column: str) -> str:
    """Words for the rows that lack an `image` or `cells`; empty if there are none."""
    numbers = sorted(row.row for row in rows if not getattr(row, column))
    if not numbers:
        return ""
    return f"rows {listed(numbers)}" if numbers[0] else "the images in a folder"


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
