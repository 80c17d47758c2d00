"""The units of the diagnose job, and of predicting with its model or adapting it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES
from regionmetric.files.tables.sheets import SheetRow, read_sheet
from regionmetric.models.diagnose.labels import check_rule, order_classes
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.pipeline.diagnose import stages
from regionmetric.pipeline.diagnose.adapting import most_folds, rows_by_label
from regionmetric.pipeline.diagnose.arguments import Image, Saving
from regionmetric.pipeline.diagnose.cell_plan import CellPlan, rows_without
from regionmetric.pipeline.diagnose.seen import (
    inherited_fingerprints,
    seen_rows,
    training_fingerprints,
    with_fingerprints,
)
from regionmetric.pipeline.diagnose.slide_plan import plan_cell_files, with_scored_parts
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.predict import warn_of_unknown_labels
from regionmetric.pipeline.study.crossval import Split, plan_fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import RESULT_FILES, file_names, provenance
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.pipeline.study.seen import with_copies_grouped
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import listed

if TYPE_CHECKING:
    from regionmetric.models.diagnose.diagnoser import Diagnoser
    from regionmetric.pipeline.diagnose.records import Called

_FOLDS = 10
_DESCRIBING = ("photos", "cells", "features", "deep.dinov2")
_CELL_FILES = ("cells/{}.tsv", "cells/{}.geojson")
_OF_IMAGES = (*_CELL_FILES, "overlays/{}.jpg")
_MAPS = ("overlays/{}.jpg", "tiles/{}.tsv", "heatmaps/{}.jpg", "regions/{}.geojson")


def plan(graph: Graph, settings: Settings) -> None:
    rows = _rows_to_learn_from(graph, settings, settings.folds or _FOLDS)
    labels = [label for row in rows for label in row.labels]
    classes = order_classes(labels, settings.diagnose.positive, settings.input)
    _check_rows(graph, settings, rows)
    described: dict[str, CellPlan] = {}

    def cells_of(point: Settings) -> CellPlan:
        key = repr(pick(point, *_DESCRIBING))
        if key not in described:
            described[key] = CellPlan(graph, point, rows, point.cells.detector, training=True)
        return described[key]

    def fit(point: Settings, method: str, split: Split) -> Unit["Called"]:
        check_rule(point.diagnose.rule, classes, settings.input)
        line = METHODS[method]
        keys = ["cells.neighbours"] if "neighbours" in line.builds_on else []
        step = Step(graph, stages.diagnose_fit, point, *keys, method=line, tolerant=True, keeps=0)
        return cells_of(point).add_fit(step, split, method, classes)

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
    pictures = Pictures(graph, settings)
    if _is_images(settings.input):
        rows = list(pictures.rows(settings.input, [settings.out]))
    else:
        rows = pictures.by_scene(settings.input, read_sheet(settings.input, "diagnose", need_labels=False))
    warn_of_unknown_labels(settings, (label for row in rows for label in row.labels), weights.classes)
    cells = _cells_for(graph, settings, rows, model, training=False)
    score = Step(graph, stages.diagnose_score, method=METHODS[model.method], keeps=1e6)
    cells.sources = [
        with_scored_parts(score, settings.model, row.id, source)
        for row, source in zip(rows, cells.sources, strict=True)
    ]
    step = Step(graph, stages.diagnose_predict, method=METHODS[model.method], tolerant=True)
    design = Design([model.method], [settings.seed], [{}])
    for chunk, batch, label in cells.chunks():
        unit = step.add(batch, label, model=settings.model, test=[cells.sources[i] for i in chunk])
        design.trials.append(Trial(0, 0, model.method, "outer", "", chunk, unit))
    _conclude(graph, cells.settings, [cells], weights.classes, design, None)


def plan_adaptation(graph: Graph, settings: Settings, model: "Diagnoser") -> None:
    """The units that adapt `model`, which is stored in `settings.model`, and score it out of fold."""
    weights = model.fitted_weights
    rows = _rows_to_learn_from(graph, settings, settings.folds)
    folds = most_folds(settings, rows_by_label(settings, rows, weights))
    cells = _cells_for(graph, settings, rows, model, training=True)
    slides = [row for row, is_slide in zip(rows, cells.slides, strict=True) if is_slide]
    if undrawn := [row.id for row in slides if row.labels and not row.regions]:
        raise InputError(
            f"{settings.input}: a slide's label does not say which tiles show it, so draw regions in "
            f"{listed(undrawn)}, or adapt with images"
        )
    step = Step(graph, stages.diagnose_fit, method=METHODS[model.method], tolerant=True, keeps=0)

    def fit(_: Settings, method: str, split: Split) -> Unit["Called"]:
        return cells.add_fit(step, split, method, weights.classes, settings.model)

    if folds > 1:
        study = settings.model_copy(update={"methods": (model.method,)})
        design = plan_fits(study, rows, fit, min(folds, _FOLDS))
    else:
        cells.mark_seen(bool(row.labels) for row in rows)
        places = list(range(len(rows)))
        labelled = [place for place in places if rows[place].labels]
        unit = fit(
            settings, model.method, Split("final", "", "final", "all labelled items", labelled, places)
        )
        design = Design([model.method], [settings.seed], [{}])
        design.trials.append(Trial(0, 0, model.method, "outer", "", places, unit))
    kept = pick(cells.settings, *_DESCRIBING, "diagnose")
    inherited = inherited_fingerprints(graph, settings, model.fingerprints)
    fingerprints = sorted({*inherited, *training_fingerprints(graph, rows)})
    saving = Saving([kept], [cells.spec], cells.detector, weights.own_cells, fingerprints)
    _conclude(graph, cells.settings, [cells], weights.classes, design, saving)


def _rows_to_learn_from(graph: Graph, settings: Settings, folds: int | None) -> list[SheetRow]:
    assert settings.input is not None
    if _is_images(settings.input):
        raise InputError(
            f"{settings.input}: {settings.job} needs a sheet with the columns 'image' and 'label'"
        )
    rows = Pictures(graph, settings).by_scene(settings.input, read_sheet(settings.input, "diagnose", folds))
    return with_copies_grouped(with_fingerprints(graph, settings, rows))


def _cells_for(
    graph: Graph, settings: Settings, rows: Sequence[SheetRow], model: "Diagnoser", training: bool
) -> CellPlan:
    """The rows' cells as a saved model takes them. Rows that it has learned from are marked."""
    weights = model.fitted_weights
    _check_rows(graph, settings, rows)
    detector = settings.cells.detector or (settings.model if model.detector else None)
    if weights.own_cells and not detector and (detected := rows_without(rows, "cells")):
        warn(
            f"{settings.input}: the model learned from cells that came in files, but {detected} have "
            "none. Their nuclei are detected instead, and may differ enough to mislead it"
        )
    spec = model.spec.for_settings(settings)
    cells = CellPlan(graph, settings, rows, detector, spec, weights.columns or None, training=training)
    cells.mark_seen(seen_rows(graph, settings, rows, model.fingerprints))
    return cells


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
            unit = chart.add(
                batch, label, results=results, chunk=number, image=slide, spec=first.spec, fits=fits
            )
            joined = plan_cell_files(graph, batch, images[chunk[0]], results, number, fits)
            graph.publishes(joined, *(name.format(label) for name in _CELL_FILES))
        else:
            cells = {
                rows[i].id: [source.cells for source in images[i].sources if source.cells] for i in chunk
            }
            files = {rows[i].id: first.images[i] for i in chunk}
            unit = draw.add(
                batch, label, results=results, chunk=number, cells=cells, image=files, spec=first.spec
            )
        names = (name.format(rows[i].id) for i in chunk for name in (_MAPS if slide else _OF_IMAGES))
        drawn.append(graph.publishes(unit, *names))
    file_names_by_id = {row.id: file_names([row.image, row.cells]) for row in rows}
    report = Step(graph, stages.diagnose_report, tolerant=True).add(
        "all", "", results=results, drawn=drawn, files=file_names_by_id
    )
    graph.publishes(report, "report.html")


def _check_rows(graph: Graph, settings: Settings, rows: Sequence[SheetRow]) -> None:
    """Choose the shards, and refuse names that are too long and a detector that is none."""
    graph.choose_shards(len(rows), settings)
    for row in rows:
        graph.check_names(row.id, (*_CELL_FILES, *_MAPS))
    if settings.cells.detector:
        from regionmetric.models.diagnose.detector import read_detector

        read_detector(settings.cells.detector)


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
