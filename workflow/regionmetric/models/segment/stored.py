"""Checking a stored model of the segment job before it is used."""

from pathlib import Path

from regionmetric.files.records import Record
from regionmetric.models.segment.segmenter import Segmenter


def check_model(source: Path, record: Record) -> None:
    """Refuse a model that is not complete, whose arrays do not fit each other, or that is not finite."""
    Segmenter.from_record(record, source)
