"""Score images and their cells with a saved model."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.files import store
from regionmetric.jobs.diagnose.model import Model, load_model
from regionmetric.jobs.diagnose.records import Called, Found
from regionmetric.jobs.diagnose.tissue import Tissue


def diagnose_predict(task: Task, model: Path, test: list[Unit[Found]]) -> Called:
    record = store.read(model, "model", ["model"])
    with store.complete(model, "model of diagnose"):
        fitted = load_model(record["model"])
    return apply(fitted, map(load_tissue, test))


def load_tissue(unit: Unit[Found]) -> Tissue | None:
    """None for an image that failed or has no cells."""
    return None if unit.failure else unit.load(Found, "tissue").tissue or None


def apply(model: Model, images: Iterable[Tissue | None]) -> Called:
    scores, shares, counts = [], [], []
    pairs: Counter[tuple[str, str]] = Counter()
    for tissue in images:
        image, cells = model.predict(tissue) if tissue else (np.full(len(model.classes), np.nan), None)
        scores.append(image)
        shares.append(cells)
        counts.append(len(tissue) if tissue else 0)
        if tissue and tissue.labels is not None and cells is not None:
            called = np.array(model.cell_classes)[cells.argmax(axis=1)]
            pairs.update(zip(tissue.labels.tolist(), called.tolist(), strict=True))
    labelled = [(true, called, count) for (true, called), count in sorted(pairs.items()) if true]
    table = np.reshape(scores, (len(scores), len(model.classes)))
    return Called(table, model.cell_classes, counts, shares, labelled)
