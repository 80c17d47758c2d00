"""GrabCut (Rother, Kolmogorov and Blake 2004), by OpenCV."""

import numpy as np
from scipy import ndimage

from regionmetric.errors import SetupError
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.methods.pixel_grid import on_pixels
from regionmetric.models.segment.region_marks import mark_regions
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.scene import Scene
from regionmetric.settings.run import Settings

ITERATIONS = 5


def grabcut(photo: np.ndarray, seeds: np.ndarray, seed: int = 0, boxed: int | None = None) -> np.ndarray:
    """Unmarked pixels start in the class of the nearest seed, or all in `boxed`, the object of a box.

    With more than two classes each is cut against the rest, and the nearest seed settles any dispute.
    """
    try:
        import cv2
    except ModuleNotFoundError:
        raise SetupError("the method grabcut needs OpenCV: pip install 'regionmetric[peers]'") from None

    classes = max(int(seeds.max()), boxed or 0) + 1
    away = np.array([ndimage.distance_transform_edt(seeds != code) for code in range(classes)])
    start = np.where(seeds >= 0, seeds, away.argmin(axis=0) if boxed is None else boxed)
    photo, claims = np.ascontiguousarray(photo), []
    for code in range(1 if classes == 2 else classes):
        sure = np.where(start == code, cv2.GC_FGD, cv2.GC_BGD)
        likely = np.where(start == code, cv2.GC_PR_FGD, cv2.GC_PR_BGD)
        mask = np.where(seeds >= 0, sure, likely).astype(np.uint8)
        cv2.setRNGSeed(seed)
        models = np.zeros((1, 65)), np.zeros((1, 65))
        mask = cv2.grabCut(photo, mask, None, *models, ITERATIONS, cv2.GC_INIT_WITH_MASK)[0]
        claims.append((mask == cv2.GC_FGD) | (mask == cv2.GC_PR_FGD))
    if classes == 2:
        return np.where(claims[0], 0, 1)
    return np.where(claims, away, away + seeds.size).argmin(axis=0)


def segment(scene: Scene, seeds: Marks, settings: Settings) -> Result:
    """Unlike the other rivals, it can start from a box alone."""
    marks = mark_regions(scene.regions.labels, seeds)
    if marks.unpainted.any() and (marks.pixels < 0).any():
        return Result(marks.ids[grabcut(scene.small, marks.pixels, settings.seed, marks.object)])
    return on_pixels(grabcut)(scene, seeds, settings)
