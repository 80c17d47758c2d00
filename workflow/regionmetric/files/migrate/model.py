"""Reading a model of any format as today's record."""

from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.migrate import diagnose, segment, tag
from regionmetric.files.records import Record

_MIGRATIONS = {"segment": segment.migrate, "diagnose": diagnose.migrate, "tag": tag.migrate}
_FIRST_WITH_MEASURE = 3


def read_model(path: Path) -> Record:
    """The whole record in a model.h5."""
    record, version = store.read_with_version(path, "model")
    jobs = [*_MIGRATIONS, "measure"] if version >= _FIRST_WITH_MEASURE else list(_MIGRATIONS)
    if record.get("job") not in jobs or not isinstance(record.get("settings"), dict):
        raise InputError(f"{path}: not a model of segment, measure, diagnose or tag")
    if version == store.FORMAT_VERSION:
        return record
    with store.complete(path, f"model of {record['job']}"):
        return _MIGRATIONS[record["job"]](record, version)
