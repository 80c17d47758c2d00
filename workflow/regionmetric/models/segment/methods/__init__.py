"""The segmentation methods: a file each, and this table.

function: `(scene, seeds, settings, **options) -> Result` segments a photo from its own seeds.
model: a subclass of `Segmenter`, which is fitted on the marked pictures and segments any other.
builds_on: "deep", for a network's features; "kernels", for the keyword `columns`; and for a model "regions"
(a `RegionModel`), "carry" (through a sequence), "outlines" (in place of strokes) or "unmarked" (it also
learns from the pictures without marks).
training_minutes: of a model that trains a network. Its job gets all cores, and shows its progress.
"""

from functools import partial

from regionmetric.models.method import Method

DEFAULT = "nime-plus"

_line = partial(Method, __name__)
_METRIC = ("segment.regions_per_class", "nime", "seed")
_PIXELS = ("segment.absolute", "seed")
_NETWORK = (*_PIXELS, "deep.device")
_PLUS = ("kernels", "nime", "segment.connected", "seed")
_kernels = partial(
    _line, "paper:nime", "region_model:RegionModel", ("kernels", *_METRIC), ("deep", "kernels", "regions")
)
_plus = partial(_line, "plus.labelling:nime_plus")
_outlines = partial(_line, None, "object_model:ObjectModel", _NETWORK, ("outlines",))

METHODS = {
    "nime-plus": _plus("pixel_models:PixelModel", (*_PLUS, *_PIXELS), ("deep",)),
    "nime-regions": _plus("plus.model:SmoothedRegionModel", _PLUS, ("deep", "regions", "carry")),
    "nime-ck": _kernels({"kernels": ("dp", "hd", "mp")}),
    "nime-dp": _kernels({"kernels": ("dp",)}),
    "nime-hd": _kernels({"kernels": ("hd",)}),
    "nime-mp": _kernels({"kernels": ("mp",)}),
    "lmca": _kernels({"kernels": ("rbf",)}),
    "lmnn": _line("paper:lmnn", reads=_METRIC, builds_on=("deep",)),
    "nearest-seed": _line("nearest_seed:segment", reads=()),
    "graph-cut": _line("graph_cut:segment"),
    "grabcut": _line("grabcut:segment"),
    "lazy-snapping": _line("lazy_snapping:segment"),
    "gmmrf": _line("gmmrf:segment"),
    "random-walker": _line("random_walker:segment"),
    "geodesic-cut": _line("geodesic_cut:segment"),
    "convex-contour": _line("convex_contour:segment"),
    "pixel-forest": _line(None, "pixel_models:ForestModel", _PIXELS),
    "pixels-deep": _line(
        None, "deep_pixel_model:DeepPixelModel", _NETWORK, ("unmarked",), training_minutes=2
    ),
    "objects": _outlines(training_minutes=3),
    "objects-deep": _outlines({"deep": True}, training_minutes=15),
}
