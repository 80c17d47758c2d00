"""Learn distances between image regions from a few labels."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regionmetric.errors import InputError
    from regionmetric.files.marks.seeds import Marks
    from regionmetric.files.pictures.photos import open_picture
    from regionmetric.files.results import read_results
    from regionmetric.learn.kernels import graph_kernels
    from regionmetric.learn.lmca import LMCA
    from regionmetric.learn.lmnn import LMNN
    from regionmetric.learn.nime import NIME
    from regionmetric.learn.rb2c import RB2C
    from regionmetric.models.diagnose.diagnoser import Diagnoser
    from regionmetric.models.diagnose.diagnosis import Diagnosis
    from regionmetric.models.loading import load
    from regionmetric.models.measure.api import measure
    from regionmetric.models.measure.measurer import Measurer
    from regionmetric.models.segment.api import segment
    from regionmetric.models.segment.methods.deep_pixel_model import DeepPixelModel
    from regionmetric.models.segment.methods.object_model import ObjectModel
    from regionmetric.models.segment.methods.pixel_models import ForestModel, PixelModel
    from regionmetric.models.segment.methods.region_model import RegionModel
    from regionmetric.models.segment.segmentation import Segmentation
    from regionmetric.models.tag.estimator import RB2CPlus
    from regionmetric.models.tag.result import Tags
    from regionmetric.models.tag.tagger import Tagger
    from regionmetric.picture.picture import Picture

__version__ = "0.3.0"
__all__ = [
    "LMCA",
    "LMNN",
    "NIME",
    "RB2C",
    "DeepPixelModel",
    "Diagnoser",
    "Diagnosis",
    "ForestModel",
    "InputError",
    "Marks",
    "Measurer",
    "ObjectModel",
    "Picture",
    "PixelModel",
    "RB2CPlus",
    "RegionModel",
    "Segmentation",
    "Tagger",
    "Tags",
    "graph_kernels",
    "load",
    "measure",
    "open_picture",
    "read_results",
    "segment",
]

# numba keeps compiled code beside the source, or else in the user's cache, and fails if it can do neither.
_USER = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~")  # noqa: PTH111 - this never raises
_PLACES, TEMPORARY_CACHE = (os.path.dirname(__file__), _USER), None  # noqa: PTH120
if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(place, os.W_OK) for place in _PLACES):
    from tempfile import TemporaryDirectory

    TEMPORARY_CACHE = TemporaryDirectory(prefix="regionmetric-")
    os.environ["NUMBA_CACHE_DIR"] = TEMPORARY_CACHE.name
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()

# Imported on first use, so that the command and each stage load only what they run.
_HOMES = {
    "Diagnoser": "models.diagnose.diagnoser",
    "Diagnosis": "models.diagnose.diagnosis",
    "InputError": "errors",
    "LMCA": "learn.lmca",
    "LMNN": "learn.lmnn",
    "Marks": "files.marks.seeds",
    "Measurer": "models.measure.measurer",
    "NIME": "learn.nime",
    "Segmentation": "models.segment.segmentation",
    "RB2C": "learn.rb2c",
    "Picture": "picture.picture",
    "RB2CPlus": "models.tag.estimator",
    "Tagger": "models.tag.tagger",
    "Tags": "models.tag.result",
    "graph_kernels": "learn.kernels",
    "load": "models.loading",
    "measure": "models.measure.api",
    "open_picture": "files.pictures.photos",
    "read_results": "files.results",
    "segment": "models.segment.api",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    for line in import_module(f"{__name__}.models.segment.methods").METHODS.values():
        if line.class_name == name:
            return line.load_model()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
