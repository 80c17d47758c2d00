"""Models of diagnose in formats 1 and 2."""

import math

from regionmetric.files.migrate.segment import migrate_object_model
from regionmetric.files.records import Record
from regionmetric.limits import MAX_PIXELS

_GRAPH_KERNELS = {"nime-ck": ["dp", "hd", "mp"], "nime-dp": ["dp"], "nime-hd": ["hd"], "nime-mp": ["mp"]}
_UNKNOWN_LOOKS = {
    "fewest_cells": 10,
    "low": None,
    "middle": None,
    "high": None,
    "profile": None,
    "farthest": 0,
}


def migrate(record: Record, version: int) -> Record:
    if version == 1:
        record = _as_format_2(record)
    scale = record["scale"]
    spec = {
        "pixel_size": scale["pixel_size"],
        "white": record["settings"]["photos.white"],
        "diameter": scale["diameter"],
        "usual_zoom": scale["usual_zoom"],
        "tile": record["tile"],
        "resamples": version > 1,
        "detector": "contours" if version > 1 else "blobs",
        "stain_pixels": 25_000 if version > 1 else 250_000,
        "largest_whole": 0 if version > 1 else MAX_PIXELS,
        "calls_unscored_cells": version > 1,
    }
    return {
        "job": "diagnose",
        "settings": record["settings"],
        "spec": spec,
        "weights": _weights(record["model"])
        | {"own_cells": record["own_cells"], "drivers": record["drivers"]},
        "fingerprints": [],
        "detector": record["objects"] and migrate_object_model(record["objects"]),
    }


def _weights(model: Record) -> Record:
    """Its images' distances take each feature alone. They warn, but neither shrink nor withhold a score."""
    model = dict(model)
    prior = model.pop("tile_prior")
    threshold = None if prior is None else {"offsets": prior, "least_lead": 0, "fault": ""}
    usual = dict(model["usual"])
    profile, farthest = usual.pop("profile"), usual.pop("farthest")
    for name in ("low", "middle", "high"):
        # It does not know how clear its images' outlines were, so none are too vague for it.
        usual[name] = usual[name] and usual[name] | {"outlines": -100.0}
    familiarity = None
    if profile is not None:
        familiarity = {
            "centres": [profile[0]],
            "spread": profile[1],
            "axes": profile[:0],
            "expected": profile[:0, 0],
            "by_area": False,
            "usual": math.inf,
            "unfamiliar": farthest,
            "unknown": math.inf,
        }
    return model | {
        "usual": usual,
        "familiarity": familiarity,
        "correction": None,
        "least_lead": 0,
        "slide_threshold": threshold,
    }


def _as_format_2(record: Record) -> Record:
    """Format 1 knew nothing of its training images, and left out the options of its classifiers."""
    settings, model = record["settings"], record["model"]
    diameter = settings["cells.diameter"]
    if settings["cells.diameter_um"] and settings["cells.pixel_size"]:
        diameter = settings["cells.diameter_um"] / settings["cells.pixel_size"]
    parts = {"cells": None, "images": None} | model["parts"]
    if parts["cells"]:
        parts["cells"] = _options(model["method"], parts["cells"]) | parts["cells"]
    return record | {
        "scale": {"diameter": diameter, "pixel_size": None, "usual_zoom": 1},
        "tile": [512, 512],
        "model": model | {"parts": parts, "usual": _UNKNOWN_LOOKS, "tile_prior": None},
        "drivers": [],
        "objects": None,
    }


def _options(method: str, classifier: Record) -> Record:
    if method == "nime-plus":
        return {"neighbours": True, "whitened": True}
    if "landmarks" in classifier:
        return {"kinds": _GRAPH_KERNELS.get(method, ["rbf"])}
    return {"method": method} if "x" in classifier else {}
