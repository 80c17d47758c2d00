"""Gather the images into tables, results.h5 and model.h5."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.records import Record, from_record
from regionmetric.models.measure.classes.classifier import CellClassifier
from regionmetric.models.measure.records import Columns, Measurements
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.measure.arguments import Experiment, Saving
from regionmetric.pipeline.measure.conditions import Estimate, compare_conditions
from regionmetric.pipeline.measure.loading import measurer_of
from regionmetric.pipeline.measure.records import Classified, Fit, Results
from regionmetric.pipeline.measure.scores import confusion, score_fits
from regionmetric.pipeline.measure.tables import carried_names, write_table
from regionmetric.pipeline.study.design import Provenance
from regionmetric.pipeline.study.results import Table, publish_results

_NOTES = ("status", "message", "warning")
_OPTIONAL = ("frames", "missed_clicks")
_STATISTICS = ("mean", "low", "high", "difference", "difference_low", "difference_high")
_CONDITION_COLUMNS = ("quantity", "unit", "units", *_STATISTICS, "against", "paired")


def measure_results(
    task: Task,
    about: Provenance,
    experiment: Experiment,
    measured: list[Unit[Measurements]],
    classified: list[Unit[Classified]],
    fits: dict[str, Unit[Fit]],
    saving: Saving | None,
) -> Results:
    """`fits` are by method, the main one first. Without `saving`, a saved model was applied."""
    ids = [item.id for item in experiment.items]
    heads = {
        name: unit.load(Classified, "classes", "object_columns", "child_columns", "frames", "summary")
        for name, unit in zip(ids, classified, strict=True)
        if not unit.failure
    }
    if not heads:
        raise InputError("no results, since no image could be done")
    fitted = {method: fit for method, unit in fits.items() if (fit := unit.get(Fit))}
    fit = next(iter(fitted.values()), None)
    summaries = {name: {"frames": head.frames, **head.summary} for name, head in heads.items()}
    numbers = _union(head.summary for head in heads.values())
    if any(head.frames > 1 for head in heads.values()):
        numbers.insert(0, "frames")
    if fit:
        numbers.append("missed_clicks")
    object_columns = _union(head.object_columns for head in heads.values())
    child_columns = _union(head.child_columns for head in heads.values())
    ours = ["id", *object_columns, *child_columns, *numbers, *_OPTIONAL, *_NOTES, *_CONDITION_COLUMNS]
    carried = carried_names(experiment.items[0].columns, ours)
    shared = {
        item.id: {"id": item.id} | {carried[name]: text for name, text in item.columns.items()}
        for item in experiment.items
    }

    def rows_of(table: str) -> Iterator[tuple[dict[str, str], Columns]]:
        for name, objects, classes in zip(ids, measured, classified, strict=True):
            if name in heads:
                columns = getattr(objects.load(Measurements, table), table)
                added = classes.load(Classified, "added").added if table == "objects" else {}
                yield shared[name], columns | added

    for table, names in (("objects", object_columns), ("children", child_columns)):
        if names:
            with task.publishing(f"{table}.tsv") as stream:
                write_table(stream, ["id", *carried.values(), *names], rows_of(table))

    items: list[Record] = []
    left_out: Counter[str] = Counter()
    warnings: dict[str, list[str]] = {name: [] for name in ids}
    for name, warning in task.notes.warnings:
        warnings.get(name, []).append(warning)
    for name, objects, classes in zip(ids, measured, classified, strict=True):
        item: Record = dict.fromkeys(numbers) | shared[name] | summaries.get(name, {})
        item["status"] = "done" if name in heads else "failed"
        item["message"] = classes.failure or ""
        item["warning"] = "; ".join(warnings[name])
        item["missed_clicks"] = fit.missed.get(name) if fit else None
        items.append(item)
        if name in heads:
            left_out.update(objects.load(Measurements, "left_out").left_out)

    compared = ("share_", "h_score", "mean_", "median_")
    quantities = [*(name for name in numbers if name.startswith(compared)), "count"]
    estimates = compare_conditions(experiment, summaries, quantities)
    item_columns = ["id", *carried.values(), _NOTES[0], *numbers, *_NOTES[1:]]
    tables: dict[str, Table] = {
        "items": (item_columns, [[item[column] for column in item_columns] for item in items]),
        "conditions": _conditions(experiment, carried, estimates),
    }
    class_names = next(iter(heads.values())).classes
    details: Record = {"classes": class_names, "left_out": dict(left_out)}
    if fit:
        tables["explanations"] = (("measurement", "importance"), fit.importances)
        details["confusion"] = confusion(fit)
    comparison, sample = score_fits(fitted, about.settings["seed"])
    outcome = publish_results(task, "measure", about, comparison, tables, details, sample)
    if saving:
        _save(task, saving, fit)
    outcome.remarks.append(_remark(items, class_names, left_out.total()))
    return Results(
        **vars(outcome),
        classes=class_names,
        items=items,
        left_out=dict(left_out),
        by=[carried[name] for name in experiment.by],
        unit_kind=experiment.unit_kind,
        estimates=estimates,
        fit=fit and replace(fit, model={}),
        methods=list(fitted),
    )


def _union(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def _conditions(experiment: Experiment, carried: Mapping[str, str], estimates: Sequence[Estimate]) -> Table:
    rows = []
    for estimate in estimates:
        is_compared = estimate.difference is not None
        rows.append(
            [
                *estimate.condition,
                estimate.quantity,
                experiment.unit_kind,
                len(estimate.units),
                *(getattr(estimate, name) for name in _STATISTICS),
                ", ".join(experiment.control) if is_compared else "",
                int(estimate.paired) if is_compared else None,
            ]
        )
    return [*(carried[name] for name in experiment.by), *_CONDITION_COLUMNS], rows


def _save(task: Task, saving: Saving, fit: Fit | None) -> None:
    model = measurer_of(saving.settings, saving.finders, saving.settings["methods"][0])
    model.given = saving.given
    model.spec = InputSpec(value_type=saving.value_type)
    if fit:
        model.weights = from_record(CellClassifier, fit.model)
    task.publish("model.h5", store.to_bytes(model.to_record(), "model"))


def _remark(items: Sequence[Record], classes: Sequence[str], left_out: int) -> str:
    done = [item for item in items if item["status"] == "done"]
    counts = ", ".join(f"{sum(item[f'count_{name}'] for item in done):,} {name}" for name in classes)
    text = f"Objects: {sum(item['count'] for item in done):,}"
    if counts:
        text += f" ({counts})"
    return f"{text}. Left out: {left_out:,}. Images: {len(done):,}."
