"""Models of tag in formats 1 and 2."""

from regionmetric.files.records import Record


def migrate(record: Record, version: int) -> Record:
    return record
