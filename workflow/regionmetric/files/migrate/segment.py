"""Models of segment in formats 1 and 2."""

from regionmetric.files.records import Record


def migrate(record: Record, version: int) -> Record:
    return record
