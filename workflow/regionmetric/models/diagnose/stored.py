"""Checking the stored weights of the diagnose job before they are used."""

from regionmetric.files import store
from regionmetric.files.records import Record
from regionmetric.files.shapes import check_numbers, check_shapes, within
from regionmetric.learn.stored_shapes import BAGS, LANDMARKS, METRIC
from regionmetric.models.diagnose.classifiers import EMBEDDING_SIZE
from regionmetric.models.diagnose.weights import Weights, load_weights

_MAY_BE_INFINITE = (
    "weights/spread",  # of a constant feature
    "weights/parts/images/radii",  # the reach of a bag with few neighbours
    "weights/familiarity/spread",  # of a feature that does not count
    "weights/familiarity/usual",  # format 2 has neither of these limits
    "weights/familiarity/unknown",
)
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


def checked_weights(source: object, record: Record) -> Weights:
    """It refuses a model that is not complete, whose arrays do not fit each other, or that is not finite."""
    check_numbers(source, record, _MAY_BE_INFINITE)
    with store.complete(source, "model of diagnose"):
        weights = load_weights(record["weights"])
        cells = record["weights"]["parts"]["cells"] or {}
    shapes = {
        "names": "features",
        "centre": "features",
        "spread": "features",
        "familiarity/centres/?*": "features",
        "familiarity/spread": "features",
        "familiarity/axes": "directions features",
        "familiarity/expected": "directions",
        "classes": "classes",
        "slide_threshold/offsets": "classes",
        "seen": "seen < classes",
        "correction": "2*features+1 seen",
        "cell_classes": "metric_classes",
        "call": "metric_classes seen" if weights.rule == "mean" else "2*metric_classes+1 seen",
        **within("parts/cells", _cell_shapes(cells) | within("metric", METRIC)),
        **within("parts/images", _IMAGES),
    }
    check_shapes(source, record, within("weights", shapes))
    return weights


def _cell_shapes(classifier: Record) -> dict[str, str]:
    if "axes" in classifier:
        return _PLUS
    if "x" in classifier:
        return _REFITTED
    if "training" in classifier:
        # The landmarks lie in an embedding, which few features or few cells make narrower.
        return _KERNELS | {"landmarks/features": f"landmark_rows {EMBEDDING_SIZE}|features|landmark_rows"}
    return _KERNELS | {"landmarks/features": "landmark_rows features"}
