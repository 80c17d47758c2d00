"""Small generated cohorts of cells, in memory and as files."""

import numpy as np

from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.fitting import Case

QUICK = {"diagnose.landmarks": 40, "diagnose.metric_cells": 150, "nime.lambda": 0.1}
NAMES = ["shape.a", "shape.b", "stain.a", "stain.b", "texture.a", "texture.b"]


def tissue(shift, seed, count=30, labels=None):
    """Cells with normal features, of which every second is moved by `shift` (a number, or one a cell)."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, len(NAMES)))
    features[:, ::2] += np.reshape(shift, (-1, 1))
    return CellFeatures(
        rng.uniform(0, 100, (count, 2)).round(2), NAMES, features.round(3).astype(np.float32), labels
    )


def cohort(labels=("benign", "malignant"), each=6, step=1.5, seed=0):
    """Images whose cells move by `step` from one label to the next."""
    return [
        Case(tissue(step * grade, (seed, grade, number)), label)
        for grade, label in enumerate(labels)
        for number in range(each)
    ]


def write_cells(path, cells, columns=NAMES, separator=","):
    rows = [["x", "y", *columns]]
    rows += [[*xy, *values] for xy, values in zip(cells.centres, cells.select(columns), strict=True)]
    if cells.labels is not None:
        rows = [[*row, label] for row, label in zip(rows, ["label", *cells.labels], strict=True)]
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


def write_cohort(folder, cases, names=None):
    """A table for each case, and the sheet that lists them."""
    folder.mkdir(exist_ok=True)
    lines = ["cells\tlabel\tgroup"]
    for number, case in enumerate(cases):
        name = names[number] if names else f"t{number:02}"
        write_cells(folder / f"{name}.csv", case.cells)
        lines.append(f"{name}.csv\t{case.label}\t{case.group or ''}")
    (folder / "sheet.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "sheet.tsv"
