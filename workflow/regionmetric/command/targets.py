"""The results that a user or a parent workflow can ask Snakemake for."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from regionmetric.errors import SetupError
from regionmetric.files.ledger import Ledger
from regionmetric.pipeline.engine.hashes import file_digest
from regionmetric.text import listed

# Snakemake needs these names before there is a plan. A run writes only some of them.
FILES = (
    "report.html",
    "results.h5",
    "model.h5",
    "children.tsv",
    "conditions.tsv",
    "differences.tsv",
    "explanations.tsv",
    "frames.tsv",
    "items.tsv",
    "labels.tsv",
    "metrics.tsv",
    "objects.tsv",
    "predictions.tsv",
    "simulation.tsv",
    "suspects.tsv",
    "sweep.tsv",
)
FOLDERS = (
    "cells",
    "confidence",
    "cutouts",
    "heatmaps",
    "labels",
    "masks",
    "objects",
    "overlays",
    "regions",
    "tiles",
)


def pattern(out: Path, names: Iterable[str], inputs: Collection[Path]) -> str:
    """A regular expression for the `names` in `out`, by relative or absolute path, but for the `inputs`."""
    folders = (out, Path(os.path.relpath(out)))
    paths = {str(folder / name) for folder in folders for name in names if out / name not in inputs}
    return "|".join(map(re.escape, sorted(paths)))


def keep_users_files(result: Path) -> None:
    """Refuse `snakemake --delete-all-output` if `result` is or holds anything but an unedited output."""
    if not any(word.startswith("--delete-a") for word in sys.argv):
        return
    out = result.parent
    written = Ledger.read(out).files
    users_files = [
        str(path)
        for path in (result, *sorted(result.rglob("*")))
        if (path.is_file() or path.is_symlink())
        and path.name != ".snakemake_timestamp"
        and file_digest(path) not in written.get(str(path.relative_to(out)), ())
    ]
    if users_files:
        raise SetupError(
            f"{listed(users_files, 5)}: not written by regionmetric, or changed since. "
            "Nothing was deleted; move that away first"
        )
