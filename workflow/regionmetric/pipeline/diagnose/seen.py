"""Recognising the images that a model of diagnose has learned from."""

from collections.abc import Sequence
from dataclasses import replace

from regionmetric.errors import warn
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.pipeline.study.seen import warn_of_seen, with_their_groups
from regionmetric.pipeline.study.training_run import TrainingRun
from regionmetric.settings.run import Settings


def with_fingerprints(graph: Graph, settings: Settings, rows: Sequence[SheetRow]) -> list[SheetRow]:
    """A row is known by its image or, without one, by its file of cells."""
    pictures = Pictures(graph, settings)
    return [
        replace(row, fingerprint=pictures.fingerprint(pictures.files(row.image, row.scene)))
        if row.image
        else replace(row, fingerprint=_file_digest(graph, pictures, row))
        for row in rows
    ]


def training_fingerprints(graph: Graph, rows: Sequence[SheetRow]) -> list[str]:
    """What a model keeps of the labelled rows. They are sorted, so that they say nothing of the labels."""
    images = {row.fingerprint for row in rows if row.labels}
    cells = {graph.file(row.cells)[0] for row in rows if row.labels and row.cells}
    return sorted(images | cells)


def inherited_fingerprints(graph: Graph, settings: Settings, fingerprints: Sequence[str]) -> list[str]:
    """Those of `settings.model`. If it has none, the digests of the files that its run has read."""
    assert settings.model is not None
    return sorted(fingerprints or TrainingRun.of(graph, settings.model).digests)


def seen_rows(
    graph: Graph, settings: Settings, rows: Sequence[SheetRow], fingerprints: Sequence[str]
) -> list[bool]:
    """Whether `settings.model` has learned from each row or its group. Not every model has `fingerprints`."""
    assert settings.model is not None
    run = TrainingRun.of(graph, settings.model)
    known = set(inherited_fingerprints(graph, settings, fingerprints))
    if not known and any(row.labels for row in rows):
        warn(
            f"{settings.model}: this model cannot recognise its training images outside its output "
            "folder. The scores hold only if all these images are new to it"
        )
    pictures = Pictures(graph, settings)
    copies = [
        row.fingerprint in known or _file_digest(graph, pictures, row) in known
        for row in (with_fingerprints(graph, settings, rows) if fingerprints else rows)
    ]
    seen = [is_copy or run.has_group(row.group) for is_copy, row in zip(copies, rows, strict=True)]
    seen = with_their_groups(seen, [row.group for row in rows])
    warn_of_seen([row.id for row, is_seen in zip(rows, seen, strict=True) if is_seen], len(rows))
    return seen


def _file_digest(graph: Graph, pictures: Pictures, row: SheetRow) -> str:
    files = pictures.files(row.image, row.scene) if row.image else [row.cells]
    # The first file of a Zarr folder only describes it, and is equal for many pictures.
    path = max(filter(None, files), key=lambda file: graph.file(file)[1])
    return graph.file(path)[0]
