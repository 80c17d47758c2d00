"""Checking a stored model of the tag job before it is used."""

from pathlib import Path

from regionmetric.files import store
from regionmetric.files.records import Record, from_record
from regionmetric.files.shapes import check_numbers, check_shapes, within
from regionmetric.learn.stored_shapes import BAGS
from regionmetric.models.tag.assignment import Assigner
from regionmetric.pipeline.tag.stages.fit import Fitted, Saved


def _scaling(width: str) -> dict[str, str]:
    return {"centre": width, "factor": width, "knots": f"2 {width} _"}


def _gaussian(landmarks: str, width: str) -> dict[str, str]:
    return {"centre": width, "factor": width, "landmarks": f"{landmarks} {width}"}


_PLUS = {
    **within("distribution/kernel", _gaussian("some_instances", "features")),
    "distribution/whitening": "some_instances whitened",
    **within("ridge/kernels/0", _gaussian("some_bags", "2*labels")),
    **within("ridge/kernels/1", _gaussian("some_bags", "whitened")),
    **within("ridge/kernels/2", _gaussian("some_bags", "3*features")),
    "ridge/coefficients": "some_bags labels",
    "ridge/intercept": "labels",
    "chances/frequencies": "labels",
    "chances/witnesses/?": "labels features",
    "chances/weights": "7",
}
_SHAPES = {
    "labels": "labels",
    "width": "features",
    **within("scaling", _scaling("features")),
    **within("tagger/bags", BAGS),
    "tagger/y": "bags labels",
    "tagger/groups": "bags",
    "tagger/metrics/weights": "labels features",
    "tagger/metrics/objective": "_",
    **within("tagger/plus", _PLUS),
    "catalogue/ids": "bags",
    "catalogue/numbers": "instances",
    "catalogue/starts": "bags+1 -> instances",
    "pictures/picture/content": "picture_bytes",
    "pictures/picture/starts": "bags+1 -> picture_bytes",
    "pictures/regions/content": "region_bytes",
    "pictures/regions/starts": "bags+1 -> region_bytes",
    **within("assigner/scaling", _scaling("piece_features")),
    "assigner/projection": "_ deep_components",
    "assigner/network": "labels 2*piece_features+deep_components",
}


def check_model(source: Path, record: Record) -> None:
    """Refuse a model that is not complete, whose arrays do not fit each other, or that is not finite."""
    check_numbers(source, record)
    check_shapes(source, record, _SHAPES)
    with store.complete(source, "model of tag"):
        Fitted.load(from_record(Saved, record).tagger)
        if record.get("assigner"):
            from_record(Assigner, record["assigner"])
