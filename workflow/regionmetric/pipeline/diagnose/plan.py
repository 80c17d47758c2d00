"""The units of the diagnose job, and of predicting with its model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.sets import source_of
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES
from regionmetric.files.records import from_record
from regionmetric.files.tables.sheets import SheetRow, read_sheet
from regionmetric.models.diagnose.labels import order_classes
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.models.diagnose.scale import Scale
from regionmetric.pipeline.diagnose import stages
from regionmetric.pipeline.diagnose.arguments import Image, Saving
from regionmetric.pipeline.diagnose.plan_cells import TILE, CellPlan, Sight, named
from regionmetric.pipeline.diagnose.seen import seen_rows, training_fingerprints, with_fingerprints
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.crossval import Split, plan_fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import RESULT_FILES, provenance, read_model
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.pipeline.study.seen import with_copies_grouped
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.pipeline.diagnose.records import Called

_FOLDS = 10
_CHUNK = 16  # images in a unit that predicts or draws; such a unit starts by reading a large record
_MODEL_KEYS = ("photos", "cells", "features", "deep.dinov2")
# These describe the training files. A model keeps their scale, and new files have their own.
_NOT_KEPT = ("photos.pixel_size", "cells.pixel_size", "cells.diameter", "cells.detector")
_OUTPUTS = ("cells/{}.tsv", "cells/{}.geojson", "overlays/{}.jpg")
_OF_SLIDES = (*_OUTPUTS, "tiles/{}.tsv", "heatmaps/{}.jpg", "regions/{}.geojson")


def plan(graph: Graph, settings: Settings) -> None:
    assert settings.input is not None
    if _is_images(settings.input):
        raise InputError(f"{settings.input}: diagnose needs a sheet with the columns 'image' and 'label'")
    rows = read_sheet(settings.input, "diagnose", settings.folds or _FOLDS)
    rows = with_copies_grouped(with_fingerprints(graph, settings, rows))
    counts = Counter(label for row in rows for label in row.labels)
    classes = order_classes(counts, settings.diagnose.positive, settings.input)
    graph.choose_shards(len(rows), settings)
    _check_names(graph, rows)
    described: dict[str, CellPlan] = {}

    def cells_of(point: Settings) -> CellPlan:
        key = repr(pick(point, *_MODEL_KEYS))
        if key not in described:
            described[key] = CellPlan(graph, point, rows)
        return described[key]

    _check_detector(settings.cells.detector)

    def fit(point: Settings, method: str, split: Split) -> Unit["Called"]:
        if point.diagnose.rule == "any" and len(classes) > 2:
            raise InputError(f"{settings.input}: diagnose.rule 'any' needs two labels, not {listed(classes)}")
        cells, line = cells_of(point).sources, METHODS[method]
        train = [Image(rows[i].id, rows[i].labels[0], rows[i].group, [cells[i]]) for i in split.train]
        # A labelled row is tested whole, since its regions would give its label away.
        test = {
            rows[i].id: replace(cells[i], regions=None) if rows[i].labels else cells[i] for i in split.test
        }
        keep = split.role == "final"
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
        {
            "settings": {
                key: value
                for key, value in pick(cells.settings, *_MODEL_KEYS).items()
                if key not in _NOT_KEPT
            }
            | pick(point, "diagnose")
            | {"methods": tries.methods[:1]},
            "scale": cells.sight.scale,
            "tile": cells.sight.tile,
        }
        for point, cells in zip(tried, points, strict=True)
    ]
    own_cells = all(row.cells for row in rows if row.labels)
    saving = Saving(stored, own_cells, settings.cells.detector, training_fingerprints(graph, rows))
    _conclude(graph, settings, rows, points, classes, design, saving)


def plan_prediction(graph: Graph, settings: Settings) -> None:
    assert settings.input is not None and settings.model is not None
    parts, fixed = ["classes", "measurements", "own_cells"], ["diagnose", "cells.neighbours"]
    model = read_model(settings, parts, fixed, ["scale", "tile", "objects", "fingerprints"])
    _check_detector(settings.cells.detector)
    scale = from_record(Scale, model["scale"]) if "scale" in model else Scale.of_format_1(settings.cells)
    detector = settings.cells.detector or (settings.model if model.get("objects") else None)
    if _is_images(settings.input):
        images = Pictures(graph, settings).listed(settings.input, [settings.out])
        rows = [SheetRow(name, source_of(paths), (), None, None, None, 0) for name, paths in images.items()]
    else:
        rows = read_sheet(settings.input, "diagnose", need_labels=False)
    known = {word_key(label) for label in model["classes"]}
    if unknown := sorted({label for row in rows for label in row.labels if word_key(label) not in known}):
        warn(f"{settings.input}: the model does not know {listed(unknown)}; those rows are not scored")
    graph.choose_shards(len(rows), settings)
    _check_names(graph, rows)
    method = settings.methods[0]
    if model["own_cells"] and not detector and (detected := [row for row in rows if not row.cells]):
        warn(
            f"{settings.input}: the model learned from cells that came in files, but {named(detected)} have "
            "none. Their nuclei are detected instead, and may differ enough to mislead it"
        )
    sight = Sight(scale, tuple(model.get("tile", TILE)), detector)
    cells = CellPlan(graph, settings, rows, sight, model["measurements"] or None)
    seen = seen_rows(graph, settings, rows, model.get("fingerprints"))
    cells.sources = [replace(source, seen=known) for source, known in zip(cells.sources, seen, strict=True)]
    step = Step(graph, stages.diagnose_predict, method=METHODS[method], tolerant=True)
    design = Design([method], [settings.seed], [{}])
    for number, chunk in enumerate(_chunks(cells.slides)):
        unit = step.add(
            *_where(cells, number, chunk), model=settings.model, test=[cells.sources[i] for i in chunk]
        )
        design.trials.append(Trial(0, 0, method, "outer", "", chunk, unit))
    _conclude(graph, cells.settings, rows, [cells], model["classes"], design, None)


def _check_detector(path: Path | None) -> None:
    if path:
        from regionmetric.models.segment.objects.model import read_object_model

        read_object_model(path)


def _check_names(graph: Graph, rows: Sequence[SheetRow]) -> None:
    for row in rows:
        graph.check_names(row.id, _OF_SLIDES)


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


def _conclude(
    graph: Graph,
    settings: Settings,
    rows: Sequence[SheetRow],
    points: Sequence[CellPlan],
    classes: list[str],
    design: Design,
    saving: Saving | None,
) -> None:
    """The tables, then each image's cells as the chosen fit scored them, then the report."""
    chunks, about = _chunks(points[0].slides), provenance(graph, settings)
    images = [
        Image(row.id, next(iter(row.labels), None), row.group, [cells.sources[i] for cells in points])
        for i, row in enumerate(rows)
    ]
    results = Step(graph, stages.diagnose_results, tolerant=True, keeps=0).add(
        "all", "", about=about, design=design, images=images, classes=classes, chunks=chunks, saving=saving
    )
    graph.publishes(results, *RESULT_FILES, "predictions.tsv", *["model.h5"] * bool(saving))
    first, drawn = points[0], []
    draw = Step(graph, stages.diagnose_draw, first.settings, "photos", tolerant=True, keeps=1e6)
    chart = Step(graph, stages.diagnose_map, first.settings, "photos", tolerant=True, keeps=1e6)
    main = [t for t in design.trials if (t.method, t.repeat) == (design.methods[0], 0) and t.role != "inner"]
    for number, chunk in enumerate(chunks):
        where, slide = _where(first, number, chunk), first.slides[chunk[0]] and first.images[chunk[0]]
        if slide:
            fits, sources = [t.unit for t in main if chunk[0] in t.test], images[chunk[0]].sources
            sources = [replace(source, regions=None) for source in sources]
            unit = chart.add(*where, results=results, chunk=number, image=slide, sources=sources, fits=fits)
        else:
            cells = {rows[i].id: [one.cells for one in images[i].sources if one.cells] for i in chunk}
            paths = {rows[i].id: first.images[i] for i in chunk}
            unit = draw.add(
                *where,
                results=results,
                chunk=number,
                cells=cells,
                image=paths,
                format_1=first.sight.scale.format_1,
            )
        names = (name.format(rows[i].id) for i in chunk for name in (_OF_SLIDES if slide else _OUTPUTS))
        drawn.append(graph.publishes(unit, *names))
    report = Step(graph, stages.diagnose_report, tolerant=True).add("all", "", results=results, drawn=drawn)
    graph.publishes(report, "report.html")


def _chunks(slides: Sequence[bool]) -> list[list[int]]:
    """The rows in groups; a slide is one alone."""
    size, plain = max(_CHUNK, len(slides) // 200), [place for place, slide in enumerate(slides) if not slide]
    groups = [plain[start : start + size] for start in range(0, len(plain), size)]
    return groups + [[place] for place, slide in enumerate(slides) if slide]


def _where(cells: CellPlan, number: int, chunk: Sequence[int]) -> tuple[str, str]:
    """A chunk's batch and label."""
    first, last = (cells.rows[place].id for place in (chunk[0], chunk[-1]))
    return (
        (f"slide-{number}", first)
        if cells.slides[chunk[0]]
        else (cells.graph.shard(str(number)), f"{first} to {last}")
    )
