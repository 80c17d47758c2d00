"""Checking a stored model of the segment job before it is used."""

from pathlib import Path

from regionmetric.files import store
from regionmetric.files.records import Record, from_record
from regionmetric.files.shapes import check_numbers, check_shapes, within
from regionmetric.learn.stored_shapes import LANDMARKS, METRIC
from regionmetric.models.segment.learners import learner_of
from regionmetric.models.segment.learning import restored
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.objects.stored import EXPOSURE_SHAPES
from regionmetric.models.segment.pixels.describe import INPUTS
from regionmetric.models.segment.records import Trained

_REGIONS = {
    "centre": "landmark_features",
    "factor": "landmark_features",
    "kernels": "kernels",
    **within("landmarks", LANDMARKS),
    **within("metric", METRIC),
}
_PIXELS = {
    "channels": "channels",
    "ids": "classes",
    "shares": "classes",
    "options/scales": "scales",
    **within("exposure", EXPOSURE_SHAPES),
    "projection/centre": "deep_features",
    "projection/axes": "deep_features deep_components",
    "classifier/factors": f"channels scales {INPUTS}",
    "classifier/network": f"classes {INPUTS}*scales*channels+deep_components",
    "metric": "_ channels",
    "twins": "_ 2 < classes",
}
_FOREST = {
    "options/trees": "trees",
    "thresholds": "nodes",
    "roots": "trees < nodes",
    "splits": "nodes 3",
    "chances": "nodes classes",
}


def check_model(source: Path, record: Record) -> None:
    """Refuse a model that is not complete, whose arrays do not fit each other, or that is not finite."""
    check_numbers(source, record)
    check_shapes(source, record, within("model", _REGIONS | within("pixels", _PIXELS | _FOREST)))
    learner = record.get("learner") or learner_of(record["settings"]["methods"][0], on_regions=True)
    if learner in METHODS:
        with store.complete(source, "model of segment"):
            trained = from_record(Trained, record)
        restored(trained, learner, source)
    if record.get("objects"):
        from regionmetric.models.segment.objects.model import read_object_model

        read_object_model(source)
