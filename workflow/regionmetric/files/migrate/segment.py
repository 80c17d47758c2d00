"""Models of segment in formats 1 and 2."""

import numpy as np

from regionmetric.files.records import Record


def migrate(record: Record, version: int) -> Record:
    settings = record["settings"]
    if version == 1:
        # Its default method was a model of regions, and it took any photo.
        method = settings["methods"][0]
        learner = "nime-regions" if method == "nime-plus" else method
        record = record | {"learner": learner, "channels": None, "keep": {}, "objects": None}
    if record["objects"]:
        return migrate_object_model(record["objects"]) | {
            "settings": settings,
            "fingerprints": record.get("fingerprints") or [],
        }
    spec = {
        "channels": record["channels"],
        "pixel_size": None,
        "white": None,
        "margin": 0,
        "value_type": None,
    }
    if "pixels" in record["model"]:
        weights = _with_exposure(record["model"]["pixels"])
        ids = weights["ids"].tolist()
        background = weights["background"] if "roots" in weights else ids[weights["shares"].argmax()]
        spec["pixel_size"] = record["pixel_size"]
    else:
        weights = record["model"]
        ids = weights["metric"]["classes"].tolist()
        background = None
        spec["white"] = settings.get("photos.white")
    # Where the object is also the class that covers most, each picture's own mask checks it.
    is_doubtful = record["object"] == background and not (record["keep"] or record.get("object_is_settled"))
    classes = {
        "ids": ids,
        "names": record["names"],
        "colours": record["colours"],
        "object_id": record["object"],
        "keep": record["keep"],
        "background": background,
        "is_settled": not is_doubtful,
    }
    return {
        "job": "segment",
        "learner": record["learner"],
        "settings": settings,
        "spec": spec,
        "classes": classes,
        "weights": weights,
        "fingerprints": record.get("fingerprints") or [],
    }


def migrate_object_model(objects: Record) -> Record:
    """The whole record of an `ObjectModel`, from the entry `objects` of any job's model of format 2."""
    learner = "objects-deep" if objects["network"] else "objects"
    weights = _with_exposure(objects)
    weights = {key: weights[key] for key in ("channels", "pixel_size", "options", "exposure", "reach")}
    kept = ("diameter", "shrink", "side", "margin", "thresholds", "stages", "scales", "views")
    depths = {key: objects[key] for key in kept}
    depths["network"] = _network(objects["network"]) if objects["network"] else None
    spec = {
        "channels": objects["channels"],
        "pixel_size": objects["pixel_size"],
        "white": None,
        "margin": 0,
        "value_type": None,
    }
    classes = {
        "ids": [1, 2],
        "names": {"1": "object", "2": "background"},
        "colours": {},
        "object_id": 1,
        "keep": {},
        "background": 2,
        "is_settled": True,
    }
    return {
        "job": "segment",
        "learner": learner,
        "settings": {"methods": [learner]},
        "spec": spec,
        "classes": classes,
        "weights": weights | {"flows": None, "depths": depths},
        "fingerprints": [],
    }


def _network(tensors: Record) -> Record:
    """A `UNet` from torch's tensors. Each batch normalisation becomes a part of the layer before it."""
    levels = sum(f"down.{level}.0.0.weight" in tensors for level in range(16))
    names = [f"down.{level}.{part}" for level in range(levels) for part in (0, 1)]
    names += [f"{part}.{level}" for level in reversed(range(levels - 1)) for part in ("narrow", "up")]
    kernels, biases = [], []
    for name in names:
        gain = tensors[f"{name}.1.weight"] / np.sqrt(tensors[f"{name}.1.running_var"] + 1e-5)
        kernels.append(tensors[f"{name}.0.weight"].transpose(2, 3, 1, 0) * gain)
        biases.append(tensors[f"{name}.1.bias"] - gain * tensors[f"{name}.1.running_mean"])
    # torch gives the four pixels of one map after another, and we the maps of one pixel after another.
    order = np.arange(len(tensors["head.bias"])).reshape(-1, 4).T.ravel()
    kernels.append(tensors["head.weight"][order].transpose(2, 3, 1, 0))
    biases.append(tensors["head.bias"][order])
    return {"kernels": [np.ascontiguousarray(kernel) for kernel in kernels], "biases": biases}


def _with_exposure(weights: Record) -> Record:
    """Format 2 knew only the levels of the painted pictures, and its forest not even those."""
    if "exposure" not in weights:
        return weights | {"exposure": None, "options": {"tail": 1.0} | weights["options"]}
    blocks = weights["exposure"].get("blocks", np.empty((0, 0, 4), np.float32))
    return weights | {"exposure": weights["exposure"] | {"blocks": blocks}}
