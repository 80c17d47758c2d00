"""Checking a stored model of the diagnose job before it is used."""

from pathlib import Path

from regionmetric.files import store
from regionmetric.files.records import Record, to_record
from regionmetric.files.shapes import check_numbers, check_shapes, within
from regionmetric.learn.stored_shapes import BAGS, LANDMARKS, METRIC
from regionmetric.models.diagnose.model import load_model

# The spread of a constant feature, the reach of a bag with few neighbours, and a class without tiles.
_MAY_BE_INFINITE = ("model/spread", "model/parts/images/radii", "model/tile_prior")
_WITH_NEIGHBOURS = "features|2*features"
_PLUS = {
    "centre": _WITH_NEIGHBOURS,
    "axes": f"{_WITH_NEIGHBOURS} axes",
    "projection": "axes _",
    "landmarks": "landmarks axes",
    "slopes": "landmarks metric_classes",
    "offsets": "metric_classes",
}
_KERNELS = {"kinds": "kernels", **within("landmarks", LANDMARKS), "training/x": "landmarks features"}
_REFITTED = {"x": f"cells {_WITH_NEIGHBOURS}", "y": "cells < metric_classes"}
_IMAGES = {
    "weights": "2*features+1 seen",
    **within("bags", BAGS),
    "y": "bags seen",
    "groups": "bags",
    "radii": "_ bags",
}


def check_model(source: Path, record: Record) -> None:
    """Refuse a model that is not complete, whose arrays do not fit each other, or that is not finite."""
    check_numbers(source, record, _MAY_BE_INFINITE)
    with store.complete(source, "model of diagnose"):
        model = load_model(record["model"])
    # As it was loaded, it also has the options that format 1 leaves out.
    stored = to_record(model)
    cells = stored["parts"]["cells"] or {}
    shapes = {
        "names": "features",
        "centre": "features",
        "spread": "features",
        "usual/profile": "2 features",
        "classes": "classes",
        "tile_prior": "classes",
        "seen": "seen < classes",
        "cell_classes": "metric_classes",
        "call": "metric_classes seen" if model.rule == "mean" else "2*metric_classes+1 seen",
        **within("parts/cells", _cell_shapes(cells) | within("metric", METRIC)),
        **within("parts/images", _IMAGES),
    }
    check_shapes(source, {"model": stored}, within("model", shapes))
    if record.get("objects"):
        from regionmetric.models.segment.objects.model import read_object_model

        read_object_model(source)


def _cell_shapes(classifier: Record) -> dict[str, str]:
    if "axes" in classifier:
        return _PLUS
    if "x" in classifier:
        return _REFITTED
    if "training" in classifier:
        from regionmetric.models.diagnose.methods.embedded_lmca import DIMENSIONS

        # The landmarks lie in an embedding, which few features or few cells make narrower.
        return _KERNELS | {"landmarks/features": f"landmark_rows {DIMENSIONS}|features|landmark_rows"}
    return _KERNELS | {"landmarks/features": "landmark_rows features"}
