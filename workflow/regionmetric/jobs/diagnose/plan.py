"""The units of the diagnose job, and of predicting with its model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.engine.graph import Graph, Step
from regionmetric.engine.task import Unit
from regionmetric.errors import InputError, warn
from regionmetric.files.listing import IMAGE_SUFFIXES
from regionmetric.files.sets import PictureFiles, source_of
from regionmetric.files.sheets import SheetRow, read_sheet
from regionmetric.files.text import listed, word_key
from regionmetric.jobs.diagnose import stages
from regionmetric.jobs.diagnose.arguments import Image, Saving
from regionmetric.jobs.diagnose.labels import order_classes
from regionmetric.jobs.diagnose.methods import METHODS
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.study.crossval import Split, plan_fits
from regionmetric.study.design import Design, Trial
from regionmetric.study.grid import grid
from regionmetric.study.inputs import RESULT_FILES, provenance, read_model
from regionmetric.study.pictures import Pictures

if TYPE_CHECKING:
    from regionmetric.jobs.diagnose.records import Called, Found

_FOLDS = 10
_CHUNK = 16  # images in a unit that predicts or draws; such a unit starts by reading a large record
_SCALE_KEYS = ("cells.diameter", "cells.diameter_um", "cells.pixel_size")
_CELL_KEYS = (*_SCALE_KEYS, "cells.contrast", "cells.normalise_stains", "cells.measurements", "cells.labels")
_MODEL_KEYS = ("photos", "cells", "features", "deep.dinov2")
_OUTPUTS = ("cells/{}.tsv", "cells/{}.geojson", "overlays/{}.jpg")


def plan(graph: Graph, settings: Settings) -> None:
    assert settings.input is not None
    if _is_images(settings.input):
        raise InputError(f"{settings.input}: diagnose needs a sheet with the columns 'image' and 'label'")
    rows = read_sheet(settings.input, "diagnose", settings.folds or _FOLDS)
    counts = Counter(label for row in rows for label in row.labels)
    classes = order_classes(counts, settings.diagnose.positive, settings.input)
    graph.choose_shards(len(rows), settings)
    described: dict[str, tuple[Settings, list[Unit[Found]]]] = {}

    def cells_of(point: Settings) -> tuple[Settings, list[Unit["Found"]]]:
        key = repr(pick(point, *_MODEL_KEYS))
        if key not in described:
            resolved = _resolve(graph, point, rows)
            described[key] = resolved, _describe(graph, resolved, rows)
        return described[key]

    def fit(point: Settings, method: str, split: Split) -> Unit["Called"]:
        if point.diagnose.rule == "any" and len(classes) > 2:
            raise InputError(f"{settings.input}: diagnose.rule 'any' needs two labels, not {listed(classes)}")
        cells, line = cells_of(point)[1], METHODS[method]
        train = [Image(rows[i].id, rows[i].labels[0], rows[i].group, [cells[i]]) for i in split.train]
        test, keep = {rows[i].id: cells[i] for i in split.test}, split.role == "final"
        keys = ["cells.neighbours"] if "neighbours" in line.builds_on else []
        step = Step(graph, stages.diagnose_fit, point, *keys, method=line, tolerant=True, keeps=0)
        return step.add(
            split.batch, split.label, method=method, classes=classes, train=train, test=test, keep=keep
        )

    design, tries = plan_fits(settings, rows, fit, _FOLDS), grid(settings)
    _warn_of_partial_folds(rows, classes, design)
    tried = [tries.settings(point) for point in range(len(tries.points))]
    points = [cells_of(point) for point in tried]
    stored = [
        pick(resolved, *_MODEL_KEYS) | pick(point, "diagnose") | {"methods": tries.methods[:1]}
        for point, (resolved, _) in zip(tried, points, strict=True)
    ]
    saving = Saving(stored, all(row.cells for row in rows if row.labels))
    _conclude(graph, settings, rows, points, classes, design, saving)


def plan_prediction(graph: Graph, settings: Settings) -> None:
    assert settings.input is not None and settings.model is not None
    model = read_model(settings, ["classes", "measurements", "own_cells"], ["diagnose", "cells.neighbours"])
    if _is_images(settings.input):
        images = Pictures(graph, settings).listed(settings.input, [settings.out])
        rows = [SheetRow(name, source_of(paths), (), None, None, None, 0) for name, paths in images.items()]
    else:
        rows = read_sheet(settings.input, "diagnose", need_labels=False)
    known = {word_key(label) for label in model["classes"]}
    if unknown := sorted({label for row in rows for label in row.labels if word_key(label) not in known}):
        warn(f"{settings.input}: the model does not know {listed(unknown)}; those rows are not scored")
    graph.choose_shards(len(rows), settings)
    resolved, method = _resolve(graph, settings, rows), settings.methods[0]
    if model["own_cells"] and (detected := [row for row in rows if not row.cells]):
        warn(
            f"{settings.input}: the model learned from cells that came in files, but {_name(detected)} have "
            "none. Their nuclei are detected instead, and may differ enough to mislead it"
        )
    cells = _describe(graph, resolved, rows, model["measurements"] or None)
    step = Step(graph, stages.diagnose_predict, method=METHODS[method], tolerant=True)
    design = Design([method], [settings.seed], [{}])
    for number, chunk in enumerate(_chunks(len(rows))):
        where = graph.shard(str(number)), _label(rows, chunk)
        unit = step.add(*where, model=settings.model, test=[cells[i] for i in chunk])
        design.trials.append(Trial(0, 0, method, "outer", "", chunk, unit))
    _conclude(graph, resolved, rows, [(resolved, cells)], model["classes"], design, None)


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


def _resolve(graph: Graph, settings: Settings, rows: Sequence[SheetRow]) -> Settings:
    """Settle what must be the same for all images: where features come from, and the scale of 16 bits."""
    no_image, no_cells = ([row for row in rows if not getattr(row, key)] for key in ("image", "cells"))
    source = settings.cells.measurements
    if source == "auto":
        source = "only" if no_image else "ignore"
    if no_image and (source != "only" or settings.features != "handcrafted"):
        raise InputError(f"{settings.input}: features come from the images, but {_name(no_image)} have none")
    if no_cells and source != "ignore":
        cause = f", since {_name(no_image)} have no image" if no_image else " (cells.measurements)"
        raise InputError(
            f"{settings.input}: features come from the cells' measurements{cause}, "
            f"but {_name(no_cells)} have no `cells` file"
        )
    settings = settings.model_copy(
        update={"cells": settings.cells.model_copy(update={"measurements": source})}
    )
    images = _images(graph, settings, rows)
    return Pictures(graph, settings).with_one_white(image.paths for image in images if image)


def _images(graph: Graph, settings: Settings, rows: Sequence[SheetRow]) -> list[PictureFiles | None]:
    pictures = Pictures(graph, settings)
    return [pictures.argument(pictures.files(row.image)) if row.image else None for row in rows]


def _describe(
    graph: Graph, settings: Settings, rows: Sequence[SheetRow], columns: list[str] | None = None
) -> list[Unit["Found"]]:
    images = list(zip(rows, _images(graph, settings, rows), strict=True))
    step, deep = Step(graph, stages.diagnose_cells, settings, "photos", *_CELL_KEYS), None
    if settings.features != "handcrafted":
        deep = Step(graph, stages.diagnose_deep, settings, "photos", "deep", *_SCALE_KEYS)
    seen = [deep.each(row.id, image=image) if deep and image else None for row, image in images]
    return [
        step.each(row.id, image=image, cells=row.cells, columns=columns, deep=patches)
        for (row, image), patches in zip(images, seen, strict=True)
    ]


def _conclude(
    graph: Graph,
    settings: Settings,
    rows: Sequence[SheetRow],
    points: Sequence[tuple[Settings, list[Unit["Found"]]]],
    classes: list[str],
    design: Design,
    saving: Saving | None,
) -> None:
    """The tables, then each image's cells as the chosen fit scored them, then the report."""
    chunks, about = _chunks(len(rows)), provenance(graph, settings)
    images = [
        Image(row.id, next(iter(row.labels), None), row.group, [cells[i] for _, cells in points])
        for i, row in enumerate(rows)
    ]
    results = Step(graph, stages.diagnose_results, tolerant=True, keeps=0).add(
        "all", "", about=about, design=design, images=images, classes=classes, chunks=chunks, saving=saving
    )
    graph.publishes(results, *RESULT_FILES, "predictions.tsv", *["model.h5"] * bool(saving))
    step, drawn = Step(graph, stages.diagnose_draw, points[0][0], "photos", tolerant=True, keeps=1e6), []
    files = _images(graph, points[0][0], rows)
    for number, chunk in enumerate(chunks):
        cells, paths = (
            {rows[i].id: images[i].cells for i in chunk},
            {rows[i].id: files[i] for i in chunk},
        )
        where = graph.shard(str(number)), _label(rows, chunk)
        unit = step.add(*where, results=results, chunk=number, cells=cells, image=paths)
        drawn.append(graph.publishes(unit, *(name.format(item) for item in cells for name in _OUTPUTS)))
    report = Step(graph, stages.diagnose_report, tolerant=True).add("all", "", results=results, drawn=drawn)
    graph.publishes(report, "report.html")


def _chunks(count: int) -> list[list[int]]:
    size = max(_CHUNK, count // 200)
    return [list(range(start, min(start + size, count))) for start in range(0, count, size)]


def _label(rows: Sequence[SheetRow], chunk: Sequence[int]) -> str:
    return f"{rows[chunk[0]].id} to {rows[chunk[-1]].id}"


def _name(rows: Sequence[SheetRow]) -> str:
    return f"rows {listed(sorted(row.row for row in rows))}" if rows[0].row else "the images in a folder"
