"""The shapes of the arrays in the stored weights of the models of pixels."""

from regionmetric.files.shapes import within
from regionmetric.models.segment.pixels.describe import INPUTS

EXPOSURE_SHAPES = dict.fromkeys(["black", "span", "median", "blank"], "channels") | {
    "blocks": "_ channels|0 4"
}
_SHARED = {"channels": "channels", "ids": "classes", **within("exposure", EXPOSURE_SHAPES)}
PIXEL_SHAPES = _SHARED | {
    "shares": "classes",
    "options/scales": "scales",
    "projection/centre": "deep_features",
    "projection/axes": "deep_features deep_components",
    "classifier/factors": f"channels scales {INPUTS}",
    "classifier/network": f"classes {INPUTS}*scales*channels+deep_components",
    "metric": "_ channels",
    "twins": "_ 2 < classes",
}
FOREST_SHAPES = _SHARED | {
    "options/trees": "trees",
    "thresholds": "nodes",
    "roots": "trees < nodes",
    "splits": "nodes 3",
    "chances": "nodes classes",
}
