"""The units of the diagnose job, and of predicting with its model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.sets import PictureFiles, source_of
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES
from regionmetric.files.tables.sheets import SheetRow, read_sheet
from regionmetric.models.diagnose.labels import check_rule, order_classes
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.models.diagnose.spec import (
    CellSpec,
    is_tiled,
    pixel_size_of,
    tiles_to_copy,
    with_feature_source,
)
from regionmetric.pipeline.diagnose import stages
from regionmetric.pipeline.diagnose.arguments import Image, Saving, Source
from regionmetric.pipeline.diagnose.seen import seen_rows, training_fingerprints, with_fingerprints
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.predict import warn_of_unknown_labels
from regionmetric.pipeline.slides import plan_windows
from regionmetric.pipeline.study.crossval import Split, plan_fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import RESULT_FILES, provenance
from regionmetric.pipeline.study.pictures import Outline, Pictures
from regionmetric.pipeline.study.seen import with_copies_grouped
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import listed

if TYPE_CHECKING:
    from regionmetric.models.diagnose.diagnoser import Diagnoser
    from regionmetric.pipeline.diagnose.records import Called, Part

_FOLDS = 10
_CHUNK = 16  # images in a unit that predicts or draws; such a unit starts by reading a large record
_PART = 2400  # the side, at the model's scale, of the square whose tiles are one unit
_DESCRIBING = ("photos", "cells", "features", "deep.dinov2")
_SCALE_KEYS = ("photos", "cells.diameter", "cells.diameter_um", "cells.pixel_size")
_CELL_KEYS = (
    *_SCALE_KEYS,
    "features",
    "cells.contrast",
    "cells.normalise_stains",
    "cells.measurements",
    "cells.labels",
)
_OUTPUTS = ("cells/{}.tsv", "cells/{}.geojson", "overlays/{}.jpg")
_OF_SLIDES = (*_OUTPUTS, "tiles/{}.tsv", "heatmaps/{}.jpg", "regions/{}.geojson")


def plan(graph: Graph, settings: Settings) -> None:
    assert settings.input is not None
    if _is_images(settings.input):
        raise InputError(f"{settings.input}: diagnose needs a sheet with the columns 'image' and 'label'")
    rows = read_sheet(settings.input, "diagnose", settings.folds or _FOLDS)
    rows = with_copies_grouped(with_fingerprints(graph, settings, rows))
    labels = [label for row in rows for label in row.labels]
    classes = order_classes(labels, settings.diagnose.positive, settings.input)
    _check_rows(graph, settings, rows)
    described: dict[str, CellPlan] = {}

    def cells_of(point: Settings) -> CellPlan:
        key = repr(pick(point, *_DESCRIBING))
        if key not in described:
            described[key] = CellPlan(graph, point, rows, point.cells.detector)
        return described[key]

    def fit(point: Settings, method: str, split: Split) -> Unit["Called"]:
        check_rule(point.diagnose.rule, classes, settings.input)
        cells, line = cells_of(point).sources, METHODS[method]
        train = [Image(rows[i].id, rows[i].labels[0], rows[i].group, [cells[i]]) for i in split.train]
        # A labelled row is tested whole, since its regions would give its label away.
        test = {
            rows[i].id: replace(cells[i], regions=None) if rows[i].labels else cells[i] for i in split.test
        }
        keys = ["cells.neighbours"] if "neighbours" in line.builds_on else []
        step = Step(graph, stages.diagnose_fit, point, *keys, method=line, tolerant=True, keeps=0)
        keep = split.role == "final"
        return step.add(
            split.batch, split.label, method=method, classes=classes, train=train, test=test, keep=keep
        )

    design = plan_fits(settings, rows, fit, _FOLDS)
    _warn_of_partial_folds(rows, classes, design)
    sweep = grid(settings)
    tried = [sweep.settings(point) for point in range(len(sweep.points))]
    points = [cells_of(point) for point in tried]
    kept = [
        pick(cells.settings, *_DESCRIBING) | pick(point, "diagnose")
        for point, cells in zip(tried, points, strict=True)
    ]
    specs = [cells.spec for cells in points]
    own_cells = all(row.cells for row in rows if row.labels)
    saving = Saving(kept, specs, settings.cells.detector, own_cells, training_fingerprints(graph, rows))
    _conclude(graph, settings, points, classes, design, saving)


def plan_outputs_of(graph: Graph, settings: Settings, model: "Diagnoser") -> None:
    """The units that apply `model`, which is stored in `settings.model`."""
    assert settings.input is not None and settings.model is not None
    weights = model.fitted_weights
    if _is_images(settings.input):
        images = Pictures(graph, settings).listed(settings.input, [settings.out])
        rows = [SheetRow(name, source_of(paths), (), None, None, None, 0) for name, paths in images.items()]
    else:
        rows = read_sheet(settings.input, "diagnose", need_labels=False)
    warn_of_unknown_labels(settings, (label for row in rows for label in row.labels), weights.classes)
    _check_rows(graph, settings, rows)
    detector = settings.cells.detector or (settings.model if model.detector else None)
    if weights.own_cells and not detector and (detected := _rows_without(rows, "cells")):
        warn(
            f"{settings.input}: the model learned from cells that came in files, but {detected} have "
            "none. Their nuclei are detected instead, and may differ enough to mislead it"
        )
    cells = CellPlan(
        graph, settings, rows, detector, model.spec.for_settings(settings), weights.columns or None
    )
    seen = seen_rows(graph, settings, rows, model.fingerprints)
    cells.sources = [replace(source, seen=known) for source, known in zip(cells.sources, seen, strict=True)]
    step = Step(graph, stages.diagnose_predict, method=METHODS[model.method], tolerant=True)
    design = Design([model.method], [settings.seed], [{}])
    for chunk, batch, label in cells.chunks():
        unit = step.add(batch, label, model=settings.model, test=[cells.sources[i] for i in chunk])
        design.trials.append(Trial(0, 0, model.method, "outer", "", chunk, unit))
    _conclude(graph, cells.settings, [cells], weights.classes, design, None)


class CellPlan:
    """The cells of each row under one choice of settings. Without a model's `spec`, the rows decide it."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        rows: Sequence[SheetRow],
        detector: Path | None,
        spec: CellSpec | None = None,
        columns: list[str] | None = None,
    ) -> None:
        lacking = _rows_without(rows, "image"), _rows_without(rows, "cells")
        self.settings = settings = with_feature_source(settings, settings.input, *lacking)
        self.graph, self.rows, self._detector = graph, rows, detector
        training = spec is None
        pictures = Pictures(graph, settings)
        self.images = [pictures.argument(pictures.files(row.image)) if row.image else None for row in rows]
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
            deep = Step(graph, stages.diagnose_deep, settings, "deep", *_SCALE_KEYS)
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
        described = {"image": image, "spec": spec, "pixel_size": size, "detector": self._detector}
        return plan_windows(step, settings, slide, windows, _PART / zoom, **described)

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


def _conclude(
    graph: Graph,
    settings: Settings,
    points: Sequence[CellPlan],
    classes: list[str],
    design: Design,
    saving: Saving | None,
) -> None:
    """The tables, then each image's cells as the chosen fit scored them, then the report."""
    first = points[0]
    rows, chunks = first.rows, first.chunks()
    images = [
        Image(row.id, next(iter(row.labels), None), row.group, [cells.sources[i] for cells in points])
        for i, row in enumerate(rows)
    ]
    results = Step(graph, stages.diagnose_results, tolerant=True, keeps=0).add(
        "all",
        "",
        about=provenance(graph, settings),
        design=design,
        images=images,
        classes=classes,
        chunks=[chunk for chunk, _, _ in chunks],
        saving=saving,
    )
    tables = (*RESULT_FILES, "predictions.tsv")
    graph.publishes(results, *((*tables, "model.h5") if saving else tables))
    draw = Step(graph, stages.diagnose_draw, first.settings, "photos", tolerant=True, keeps=1e6)
    chart = Step(graph, stages.diagnose_map, first.settings, "photos", tolerant=True, keeps=1e6)
    main = [t for t in design.trials if (t.method, t.repeat) == (design.methods[0], 0) and t.role != "inner"]
    drawn = []
    for number, (chunk, batch, label) in enumerate(chunks):
        if slide := first.slides[chunk[0]] and first.images[chunk[0]]:
            fits = [trial.unit for trial in main if chunk[0] in trial.test]
            parts = [source.parts for source in images[chunk[0]].sources]
            unit = chart.add(
                batch,
                label,
                results=results,
                chunk=number,
                image=slide,
                spec=first.spec,
                parts=parts,
                fits=fits,
            )
        else:
            cells = {
                rows[i].id: [source.cells for source in images[i].sources if source.cells] for i in chunk
            }
            files = {rows[i].id: first.images[i] for i in chunk}
            unit = draw.add(
                batch, label, results=results, chunk=number, cells=cells, image=files, spec=first.spec
            )
        names = (name.format(rows[i].id) for i in chunk for name in (_OF_SLIDES if slide else _OUTPUTS))
        drawn.append(graph.publishes(unit, *names))
    report = Step(graph, stages.diagnose_report, tolerant=True).add("all", "", results=results, drawn=drawn)
    graph.publishes(report, "report.html")


def _check_rows(graph: Graph, settings: Settings, rows: Sequence[SheetRow]) -> None:
    """Choose the shards, and refuse names that are too long and a detector that is none."""
    graph.choose_shards(len(rows), settings)
    for row in rows:
        graph.check_names(row.id, _OF_SLIDES)
    if settings.cells.detector:
        from regionmetric.models.diagnose.detector import read_detector

        read_detector(settings.cells.detector)


def _pixel_size(row: SheetRow, outline: Outline, settings: Settings) -> float | None:
    """The sheet's word, which is for level 0, comes first."""
    if row.pixel_size:
        return row.pixel_size * outline.down
    return pixel_size_of(settings, outline.pixel_size, outline.down)


def _rows_without(rows: Sequence[SheetRow], column: str) -> str:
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


def _is_images(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def _warn_of_partial_folds(rows: Sequence[SheetRow], classes: Sequence[str], design: Design) -> None:
    outer = {trial.fold: trial.test for trial in design.trials if (trial.role, trial.repeat) == ("outer", 0)}
    for label in classes:
        if folds := [fold for fold, test in outer.items() if not any(label in rows[i].labels for i in test)]:
            warn(
                f"the label {label!r} is absent from fold {listed(folds)}. Scores of such a fold may be "
                "blank; those of the fold 'all' are not affected"
            )
