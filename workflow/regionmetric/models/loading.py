"""Opening a stored model."""

from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from regionmetric.files.migrate.model import read_model
from regionmetric.files.records import Record
from regionmetric.models.base import Model

# By name, so that loading one job's model imports no other's.
_CLASSES = {
    "segment": "regionmetric.models.segment.segmenter:Segmenter",
    "measure": "regionmetric.models.measure.measurer:Measurer",
    "diagnose": "regionmetric.models.diagnose.diagnoser:Diagnoser",
    "tag": "regionmetric.models.tag.tagger:Tagger",
}


def load(path: str | PathLike[str]) -> Model[Any, Any]:
    """The model in a model.h5 that Python, the command or the paint page has saved, in any release.

    `path` may also be the output folder.
    """
    file = Path(path).expanduser()
    return model_of(read_model(file / "model.h5" if file.is_dir() else file), path)


def model_of(record: Record, source: object) -> Model[Any, Any]:
    return resolve_name(_CLASSES[record["job"]]).from_record(record, source)
