"""Reading what a run has stored of its results."""

from os import PathLike
from pathlib import Path

from regionmetric.files import store
from regionmetric.files.records import Record


def read_results(path: str | PathLike[str]) -> Record:
    """All of a results.h5 of any release, as one dict. `["tables"]` has each table as columns by name.

    `path` may also be the output folder.
    """
    file = Path(path).expanduser()
    return store.read(file / "results.h5" if file.is_dir() else file, "results")
