"""Training the network for strokes, with the pixel model as its teacher."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regionmetric.learn.backends import Backend
from regionmetric.learn.progress import Progress
from regionmetric.learn.unet import UNet
from regionmetric.learn.unet_training import Crop, DrawCrop, fit_unet
from regionmetric.models.segment.deep_pixels.examples import Patch
from regionmetric.models.segment.deep_pixels.pseudo_labels import least_confidences, pseudo_labels
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.models.segment.pixels.model import PixelWeights
from regionmetric.picture.exposure import Exposure
from regionmetric.picture.picture import Picture
from regionmetric.regions.crops import RandomCrops

_CROP_SIDE = 64
_PAINTED_SHARE = 0.25  # of the crops, which come from the painted patches alone
_STROKE_WEIGHT = 10  # against 1 for a pixel that the teacher has labelled
_BALANCE = 0.25  # a class weighs as the inverse of its share, to this power
# Slight, since a small difference in colour or brightness may be what tells the classes apart.
_RECOLOURING = 0.3


@dataclass(frozen=True)
class Recipe:
    widths: tuple[int, ...]
    steps: int
    batch: int


RECIPE = Recipe((16, 32, 64, 96), steps=3000, batch=8)


@dataclass(frozen=True)
class _Prediction:
    """The teacher's, on one patch. A picture that it warns of has no confidence."""

    image: np.ndarray
    """(depth, h, w, c), as the network sees it."""
    mask: np.ndarray
    confidence: np.ndarray
    strokes: np.ndarray
    is_warned: bool


def fit_network(
    teacher: PixelWeights,
    patches: Sequence[Patch],
    reach: int,
    recipe: Recipe,
    seed: int,
    backend: Backend,
    progress: Progress,
) -> UNet:
    """A network with a map for each of the teacher's classes. Some of the `patches` are painted."""
    draw = _drawer(teacher, *_labelled(teacher, patches), reach)
    inputs = len(teacher.channels) * (2 * reach + 1)
    network = UNet.random(inputs, len(teacher.ids), recipe.widths, seed)
    return fit_unet(
        network, lambda _: draw, recipe.steps, recipe.batch, seed, backend=backend, progress=progress
    )


def _labelled(teacher: PixelWeights, patches: Sequence[Patch]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The images and the maps of the patches that teach something.

    The (depth, h, w, k + 1) uint8 maps are those of the classes, and then that of the strokes.
    """
    predictions = []
    for patch in patches:
        exposure = teacher.exposure.exposure(patch.survey, teacher.options, len(teacher.ids))
        if patch.strokes.any() or not exposure.warning:
            predictions.append(_predict(teacher, patch, exposure))
    trusted = [prediction for prediction in predictions if not prediction.is_warned]
    least = least_confidences([part.mask for part in trusted], [part.confidence for part in trusted])
    maps = []
    for prediction in predictions:
        labels = strokes = prediction.strokes
        if not prediction.is_warned:
            planes = zip(prediction.mask, prediction.confidence, strokes, strict=True)
            labels = np.stack([pseudo_labels(*plane, least) for plane in planes])
        maps.append(np.uint8(255) * np.stack([*(labels == key for key in teacher.ids), strokes > 0], axis=3))
    return [prediction.image for prediction in predictions], maps


def _predict(teacher: PixelWeights, patch: Patch, exposure: Exposure) -> _Prediction:
    picture = Picture.of(patch.pixels, teacher.channels)
    planes = range(picture.depth)
    results = list(teacher.predict_planes(picture, planes, known_exposure=exposure))
    seen = NetworkInput(picture, 0, exposure, reach=0)
    return _Prediction(
        np.stack([seen.plane(z) for z in planes]),
        np.stack([result.mask for result in results]),
        np.array([result.confidence for result in results]),
        patch.strokes,
        is_warned=bool(exposure.warning),
    )


def _drawer(
    teacher: PixelWeights, images: Sequence[np.ndarray], maps: Sequence[np.ndarray], reach: int
) -> DrawCrop:
    """Crops lean towards the strokes, and towards the classes that are not the background."""
    foreground = np.flatnonzero(teacher.ids != teacher.background)
    objects = [part[..., foreground].max(axis=3) > 0 for part in maps]
    anywhere = RandomCrops(images, maps, objects, reach, _CROP_SIDE, _RECOLOURING, noise=0)
    painted = [place for place, part in enumerate(maps) if part[..., -1].any()]
    on_strokes = RandomCrops(
        [images[place] for place in painted],
        [maps[place] for place in painted],
        [maps[place][..., -1] > 0 for place in painted],
        reach,
        _CROP_SIDE,
        _RECOLOURING,
        noise=0,
    )
    counts = np.sum([np.count_nonzero(part[..., :-1], axis=(0, 1, 2)) for part in maps], axis=0)
    class_weights = counts**-_BALANCE
    class_weights = (class_weights / np.average(class_weights, weights=counts)).astype(np.float32)

    def draw(random: np.random.Generator) -> Crop:
        crop = (on_strokes if random.random() < _PAINTED_SHARE else anywhere).draw(random)
        classes, strokes = crop.maps[..., :-1], crop.maps[..., -1]
        targets = classes / np.maximum(classes.sum(axis=2, keepdims=True), 1e-6)
        weights = (classes @ class_weights) * (1 + (_STROKE_WEIGHT - 1) * strokes)
        return Crop(crop.image, targets, np.broadcast_to(weights[..., None], targets.shape))

    return draw
