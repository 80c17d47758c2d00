"""The units of the measure job, and of predicting with its model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.errors import InputError
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.measure.methods import METHODS
from regionmetric.models.measure.value_types import thresholds_intensity, type_fault, usual_type
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.measure import stages
from regionmetric.pipeline.measure.arguments import Inputs, Saving
from regionmetric.pipeline.measure.experiment import plan_experiment
from regionmetric.pipeline.measure.images import (
    ROLES,
    Image,
    find_images,
    given_sources,
    is_model,
    training_ids,
)
from regionmetric.pipeline.slides import plan_windows
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import file_names, provenance
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.measure import MeasureSettings
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick

if TYPE_CHECKING:
    from regionmetric.models.measure.measurer import Measurer
    from regionmetric.models.measure.records import Measurements
    from regionmetric.pipeline.measure.records import Fit

_CLASSIFYING = ("measure.classify", "measure.thresholds")
_COMPARING = ("measure.by", "measure.pattern")
_MEASURING = (
    "photos",
    *(
        key
        for name in MeasureSettings.model_fields
        if (key := f"measure.{name}") not in _CLASSIFYING + _COMPARING
    ),
)
_DESCRIBING = ("features", "deep", "cells")
_OVERLAY = "overlays/{}.jpg"
_PART = 4096  # the side of the square whose windows are one unit


def plan(graph: Graph, settings: Settings) -> None:
    if settings.sweep or settings.repeats > 1:
        raise InputError("measure takes no `sweep` or `repeats`; run once for each value, in its own folder")
    if settings.objects is None:
        raise InputError("`objects` is not set; it names a model.h5 of segment, or a folder of label images")
    if settings.clicks and settings.measure.thresholds:
        raise InputError("classes come from --clicks or from measure.thresholds; give only one")
    _plan(graph, settings, None)


def plan_outputs_of(graph: Graph, settings: Settings, model: "Measurer") -> None:
    """The units that apply `model`, which is stored in `settings.model`."""
    if settings.clicks:
        raise InputError("predict learns nothing, so it takes no clicks; use them with measure")
    for role in ("objects", *model.given):
        if getattr(settings, role) is None and role not in model.finders:
            raise InputError(
                f"{settings.model}: this model's {role.replace('_', ' ')} came in files; give the new ones "
                f"with --{role.replace('_', '-')}"
            )
    if model.weights is not None and settings.measure.thresholds:
        raise InputError(f"{settings.model}: its classes come from clicks, so it takes no measure.thresholds")
    _plan(graph, settings, model)


def _plan(graph: Graph, settings: Settings, model: "Measurer | None") -> None:
    sources = given_sources(settings)
    finders = {role: path for role, path in sources.items() if is_model(path)}
    folders = {role: path for role, path in sources.items() if role not in finders}
    _check_finders(finders)
    if model and settings.model:
        finders |= {role: settings.model for role in model.finders if role not in sources}
    if "whole_cells" in finders | folders and (settings.measure.ring or settings.measure.ring_um):
        raise InputError("whole cells take the place of measure.ring; give only one")
    pictures = Pictures(graph, settings)
    images = find_images(pictures, settings, folders)
    experiment = plan_experiment([image.row for image in images], settings.measure)
    graph.choose_shards(len(images), settings)
    for image in images:
        graph.check_names(image.id, [_OVERLAY])
        for role in sorted(folders.keys() - image.files.keys()):
            graph.refusals[image.id] = (
                f"{folders[role].name} has no file of this name, so its objects are unknown"
            )

    has_weights = model is not None and model.weights is not None
    describe = has_weights or bool(settings.clicks)
    classifies_values = describe or thresholds_intensity(settings.measure)
    value_type = None
    if classifies_values or experiment.by:
        trained_type = model.spec.value_type if model and classifies_values else None
        value_type = _refuse_other_types(graph, pictures, images, trained_type)
    measured = _measure(graph, settings, pictures, images, finders, describe)
    methods = grid(settings).methods
    fits = {}
    if settings.clicks:
        fits = {method: _fit(graph, settings, method, images, measured) for method in methods}
    line = METHODS[methods[0]] if fits or has_weights else None
    classify = Step(graph, stages.measure_classes, settings, "photos", *_CLASSIFYING, method=line, keeps=1e6)
    classified = []
    for image, objects in zip(images, measured, strict=True):
        unit = classify.each(
            image.id,
            image=PictureFiles(image.picture),
            measured=objects,
            fit=fits.get(methods[0]),
            model=settings.model if has_weights else None,
        )
        classified.append(graph.publishes(unit, _OVERLAY.format(image.id)))

    kept = pick(settings, *_MEASURING, *_CLASSIFYING, *_DESCRIBING, "seed") | {"methods": methods[:1]}
    results = Step(graph, stages.measure_results, settings, *_CLASSIFYING, tolerant=True, keeps=0).add(
        "all",
        "",
        about=provenance(graph, settings, *ROLES, "clicks", *_COMPARING),
        experiment=experiment,
        measured=measured,
        classified=classified,
        fits=fits,
        saving=None
        if model
        else Saving(kept, finders, list(folders), value_type if classifies_values else None),
    )
    outputs = ["results.h5", "objects.tsv", "items.tsv", "conditions.tsv", "metrics.tsv"]
    if "children" in finders | folders:
        outputs.append("children.tsv")
    if fits:
        outputs += ["differences.tsv", "explanations.tsv"]
    if model is None:
        outputs.append("model.h5")
    graph.publishes(results, *outputs)
    report = Step(graph, stages.measure_report, tolerant=True).add(
        "all",
        "",
        results=results,
        classified=classified,
        files={image.id: file_names(image.picture) for image in images},
    )
    graph.publishes(report, "report.html")


def _refuse_other_types(
    graph: Graph, pictures: Pictures, images: Sequence[Image], trained: str | None
) -> str | None:
    """The number type that the images must have: the one that a model was `trained` on, or the commonest."""
    outlines = {image.id: pictures.outline(image.picture) for image in images}
    types = {name: outline.dtype for name, outline in outlines.items() if outline.channels}
    usual = trained or usual_type(types.values())
    for name, value_type in types.items():
        if fault := type_fault(value_type, usual):
            graph.refusals.setdefault(name, fault)
    return usual


def _check_finders(finders: Mapping[str, Path]) -> None:
    for role, path in finders.items():
        from regionmetric.pipeline.measure.loading import load_finder

        load_finder(path, role)


def _measure(
    graph: Graph,
    settings: Settings,
    pictures: Pictures,
    images: Sequence[Image],
    finders: dict[str, Path],
    describe: bool,
) -> list[Unit["Measurements"]]:
    """No unit here depends on a click, a threshold or a column of the experiment."""
    keys = (*_MEASURING, *_DESCRIBING) if describe else _MEASURING
    whole = Step(graph, stages.measure_objects, settings, *keys)
    windowed = Step(graph, stages.measure_windows, settings, *keys, keeps=5e6)
    join = Step(graph, stages.measure_slide, settings, *keys)
    models = {role: (path, graph.file(path)[0]) for role, path in finders.items()}
    scan_windows = graph.scanner(
        "regionmetric.pipeline.measure.loading:scan_windows", settings.photos, models
    )
    measured = []
    for number, image in enumerate(images):
        row = image.row
        outline = pictures.outline(image.picture)
        files = pictures.in_windows(image.picture) if outline.slide else pictures.argument(image.picture)
        inputs = Inputs(files, row.pixel_size, row.regions, image.files, finders)
        if not outline.slide or image.id in graph.refusals:
            measured.append(whole.each(image.id, inputs=inputs, describe=describe))
            continue
        windows = scan_windows(image.picture)
        if windows and row.regions:
            # If the regions reach no window, one still gives the table its columns, or names their fault.
            windows = pictures.windows_within(windows, row.regions) or windows[:1]
        parts = plan_windows(
            windowed, settings, (number, image.id), windows, _PART, inputs=inputs, describe=describe
        )
        measured.append(join.add(f"slide-{number}", image.id, inputs=inputs, parts=parts))
    return measured


def _fit(
    graph: Graph,
    settings: Settings,
    method: str,
    images: Sequence[Image],
    measured: Sequence[Unit["Measurements"]],
) -> Unit["Fit"]:
    shown = set(training_ids([image.id for image in images], {image.id for image in images if image.clicks}))
    objects = {image.id: unit for image, unit in zip(images, measured, strict=True) if image.id in shown}
    step = Step(
        graph, stages.measure_fit, settings, "seed", "folds", method=METHODS[method], tolerant=True, keeps=0
    )
    return step.add(
        method,
        method,
        method=method,
        measured=objects,
        clicks={image.id: image.clicks for image in images if image.clicks},
        groups={image.id: image.row.group for image in images if image.clicks and image.row.group},
    )
