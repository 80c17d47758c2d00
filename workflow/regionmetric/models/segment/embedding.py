"""What a pretrained network sees in a photo, whatever the seeds."""

import numpy as np

from regionmetric.models.segment.records import Embedding, Level
from regionmetric.picture.picture import Picture
from regionmetric.regions import sam
from regionmetric.regions.dinov2 import PatchGrid, patch_features
from regionmetric.settings.run import Settings

# DINOv2 sees every photo as about this many patches, in one piece unless it is a long panorama.
_PATCHES = 1200
_TILE = 64


def embed(photo: np.ndarray, settings: Settings) -> Embedding:
    """`photo` is (h, w, 3) uint8, and `settings.features` names the network."""
    if settings.features == "sam2":
        levels = sam.embed(photo, settings.deep)
    else:
        levels = [patch_features(photo, settings.deep, np.inf, _PATCHES, _TILE).patches]
    return Embedding(settings.features, [pack(level) for level in levels])


def embed_planes(picture: Picture, settings: Settings) -> list[Embedding]:
    """Each plane as it is shown. Only a single one keeps the levels that prompts need."""
    picture.check_size()
    found = (embed(picture.legible(plane), settings) for plane in range(picture.planes))
    return [one if picture.planes == 1 else Embedding(one.kind, one.levels[-1:]) for one in found]


def pooled_features(deep: Embedding, labels: np.ndarray) -> np.ndarray:
    """(n, d) features of unit length for the regions 0..n-1 of `labels`, comparable across photos."""
    patches = unpack(deep.levels[-1])
    pooled = PatchGrid(patches, patches.mean(axis=(0, 1))).pool(labels)
    return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-6)


def region_features(deep: Embedding, labels: np.ndarray) -> np.ndarray:
    """(n, d) float32 `pooled_features`, centred on this photo and scaled to a mean squared length of 1."""
    features = pooled_features(deep, labels)
    features -= features.mean(axis=0)
    return features / max(float(np.sqrt(np.square(features).sum(axis=1).mean())), 1e-6)


def pack(level: np.ndarray) -> Level:
    """`level`, (rows, columns, d), rounded to 256 steps between each channel's extremes."""
    low = level.min(axis=(0, 1))
    step = np.maximum(level.max(axis=(0, 1)) - low, 1e-12) / 255
    return Level(np.rint((level - low) / step).astype(np.uint8), low, step)


def unpack(packed: Level) -> np.ndarray:
    """The (rows, columns, d) float32 level that `pack` rounded."""
    return packed.codes * packed.step + packed.low
