"""Features in the words and units of their users."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from regionmetric.models.diagnose.features import MEASURED, CellFeatures

_PLAIN = {
    "elongation": "shape.elongation",
    "ellipse_fill": "shape.ellipse_fill",
    "haematoxylin": "stain.haematoxylin_nucleus",
    "haematoxylin_deviation": "stain.haematoxylin_deviation_nucleus",
    "eosin": "stain.eosin_nucleus",
    "haematoxylin_around": "stain.haematoxylin_between_near",
    "eosin_around": "stain.eosin_between_near",
    "nuclear_share": "crowding.nuclear_share_far",
    "alignment": "crowding.parallel_5",
}
# Features that say much the same thing, and the one of them whose rise or fall speaks for all.
_TRAITS = (
    ("nuclear size", r"shape\.(area|length|width)", "shape.area"),
    ("nuclear elongation", r"shape\.(elongation|ridge_.*)", "shape.elongation"),
    ("regularity of the nuclear outline", r"shape\.ellipse_fill", "shape.ellipse_fill"),
    ("nuclear contrast", r"shape\.blob_.*", "shape.blob_large"),
    ("haematoxylin in the nuclei", r"stain\.(centre_.*|haematoxylin_nucleus)", "stain.haematoxylin_nucleus"),
    (
        "unevenness of the chromatin",
        r"texture\.(chromatin_skew|energy_.*_nucleus)|stain\..*_deviation_nucleus",
        "stain.haematoxylin_deviation_nucleus",
    ),
    ("unevenness of the tissue's stain", r"stain\..*_deviation_.*", "stain.haematoxylin_deviation_far"),
    ("haematoxylin around the nuclei", r"stain\.haematoxylin_.*", "stain.haematoxylin_between_far"),
    ("eosin", r"stain\.eosin_.*", "stain.eosin_between_far"),
    ("unstained space", r"stain\.unstained_.*", "stain.unstained_far"),
    ("strength of the tissue's texture", r"texture\.energy_.*", "texture.energy_medium_far"),
    ("alignment of fibres and edges", r"texture\.coherence_.*", "texture.coherence_medium_far"),
    ("fine patterns of the tissue", r"texture\.pattern._fine_.*", None),
    ("medium patterns of the tissue", r"texture\.pattern._medium_.*", None),
    ("coarse patterns of the tissue", r"texture\.pattern._coarse_.*", None),
    ("nuclear share of the area", r"crowding\.nuclear_share_.*", "crowding.nuclear_share_far"),
    ("distance between nuclei", r"crowding\.(nearest|spacing_.*)", "crowding.spacing_5"),
    ("arrangement of nuclei in rows", r"crowding\..*", "crowding.in_a_row_5"),
    ("DINOv2's features", r"dinov2\..*", None),
)


def trait_of(feature: str) -> tuple[str, str | None]:
    """What a feature is about, and the feature that shows whether there is more or less of that."""
    for words, pattern, leading in _TRAITS:
        if re.fullmatch(pattern, feature):
            return words, leading
    return feature.removeprefix(MEASURED), feature


def readable(
    cells: CellFeatures, diameter: float, unit: str, given_names: Sequence[str]
) -> dict[str, NDArray[np.floating]]:
    """The features that mean something by themselves, and the user's, whose names as typed are `given_names`.

    `diameter`, the features' unit of length, is given in `unit`: "um" or "px".
    """
    features = dict(zip(cells.names, cells.values.T, strict=True))
    columns = {}
    if "shape.area" in features:
        columns = {
            f"area_{unit}2": np.exp(features["shape.area"]) * diameter**2,
            f"length_{unit}": features["shape.length"] * diameter,
            f"width_{unit}": features["shape.width"] * diameter,
        }
        for name, feature in (("nearest", "crowding.nearest"), ("spacing", "crowding.spacing_5")):
            distance = np.maximum(np.exp(features[feature]) - 0.1, 0) * diameter
            columns[f"{name}_{unit}"] = distance if len(cells) > 1 else np.full(1, np.nan)
        columns |= {name: features[feature] for name, feature in _PLAIN.items()}
    theirs = [values for name, values in features.items() if name.startswith(MEASURED)]
    for name, values in zip(given_names, theirs, strict=True):
        taken = name.casefold() in columns or re.fullmatch(r"predicted|score(_.*)?", name.casefold())
        columns[f"given {name}" if taken else name] = values
    return columns
