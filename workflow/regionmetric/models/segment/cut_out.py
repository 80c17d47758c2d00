"""Segmenting a photo from its own marks, by a method's function."""

from dataclasses import replace
from typing import Any

import numpy as np

from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.rescaling import shrink_seeds
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.scene import Scene
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.superpixels import describe
from regionmetric.picture.resize import resample
from regionmetric.regions.graphs import adjacent
from regionmetric.settings.run import Settings


def make_scene(photo: np.ndarray, settings: Settings, legible: np.ndarray | None = None) -> Scene:
    """Describe a photo from scratch, also with the network that `settings.features` names.

    The network sees the `legible` photo, if that is another.
    """
    regions = describe(photo, settings)
    deep = None
    if settings.features != "handcrafted":
        from regionmetric.models.segment.embedding import embed

        deep = embed(photo if legible is None else legible, settings)
    return Scene(regions, adjacent(regions.labels), deep, photo=photo)


def cut_out(name: str, scene: Scene, seeds: Marks, settings: Settings, **known: Any) -> Segmentation:
    """`run_method`, with the classes of the seeds."""
    result = run_method(name, scene, seeds, settings, **known)
    classes = Classes.of(seeds, settings.segment.object).settled([result.mask])
    return Segmentation(**vars(result), painted=seeds.labels, classes=classes)


def run_method(name: str, scene: Scene, seeds: Marks, settings: Settings, **known: Any) -> Result:
    """Run a method of `METHODS`. The mask has the photo's size, and every painted pixel its own class.

    The seeds fit the photo and have two classes or more.
    `known` holds what the stages that it builds on have computed, which only saves time.
    """
    return keep_painted(METHODS[name].load_function()(scene, seeds, settings, **known), scene, seeds)


def keep_painted(result: Result, scene: Scene, seeds: Marks) -> Result:
    """`result` with its mask at the photo's size, and every painted pixel certain of its own class."""
    painted = shrink_seeds(seeds.labels, scene.regions.labels.shape)
    mask = np.where(seeds.labels > 0, seeds.labels, resample(result.mask, seeds.labels.shape))
    if result.confidence is not None:
        confidence = resample(result.confidence, painted.shape)
        result = replace(result, confidence=np.where(painted > 0, np.uint8(255), confidence))
    return replace(result, mask=mask.astype(np.uint8, copy=False))
