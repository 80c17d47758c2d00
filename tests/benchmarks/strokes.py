"""The photos, seeds and truths that the segmentation benchmarks run on."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.marks.seeds import Marks, read_trimap
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.listing import pair
from regionmetric.settings.photos import PhotoSettings
from tests.benchmarks.timing import data_folder
from tests.listing import list_images
from tests.scenes import read_photo, read_seeds


@dataclass(frozen=True)
class Case:
    name: str
    photo: np.ndarray
    seeds: Marks
    truth: np.ndarray
    target: int | None
    """The class that is scored; None for the mean over all."""

    def iou(self, mask):
        classes = [self.target] if self.target else self.seeds.classes
        pairs = [((mask == key) & (self.truth > 0), self.truth == key) for key in classes]
        return np.mean([(ours & true).sum() / (ours | true).sum() for ours, true in pairs])

    def error(self, mask):
        """Per cent of the unpainted pixels that are wrong."""
        return 100 * (mask != self.truth)[(self.seeds.labels == 0) & (self.truth > 0)].mean()


def grabcut_cases(kind):
    """`kind` is scribbles-1, scribbles-2, lasso or rect. The box of `cross` leaves no background."""
    folder = data_folder() / "grabcut"
    photos = list_images(folder / "images")
    seeds, truths = pair(photos, folder / kind), pair(photos, folder / "truth")
    read = read_seeds if kind.startswith("scribbles") else read_trimap
    for name, path in photos.items():
        if (kind, name) != ("rect", "cross"):
            photo = read_photo(path, PhotoSettings())
            shape = photo.shape[:2]
            yield Case(name, photo, read(seeds[name], shape), read_truth(truths[name], shape), 1)


def msrc_cases():
    """Every 11th MSRC photo from the 6th, with a generated straight stroke in each sizeable area.

    Classes that cover under 4% of a photo are ignored, and photos with one class left are passed over.
    """
    folder = data_folder() / "msrc"
    photos = list_images(folder / "images")
    truths = pair(photos, folder / "truth")
    random = np.random.default_rng(0)
    for path in sorted(photos.values())[5::11]:
        truth = read_label_image(truths[path.stem]).astype(np.uint8)
        truth[np.bincount(truth.ravel())[truth] < 0.04 * truth.size] = 0
        labels = np.zeros_like(truth)
        for key in np.unique(truth[truth > 0]):
            areas, count = ndimage.label(truth == key)
            for area in (areas == number for number in range(1, count + 1)):
                for _ in range(int(area.mean() > 0.015) + int(area.mean() > 0.3)):
                    labels[_stroke(area, random)] = key
        if len(np.unique(labels)) > 2:
            truth[~np.isin(truth, labels)] = 0
            yield Case(path.stem, read_photo(path, PhotoSettings()), Marks(labels), truth, None)


def _stroke(area, random):
    """The longest of four random lines that keep clear of the area's outline, three pixels wide."""
    depth = ndimage.distance_transform_edt(np.pad(area, 1))[1:-1, 1:-1]
    inner = depth > min(6, 0.4 * depth.max())
    lines = []
    for _ in range(4):
        start, end = random.choice(np.argwhere(inner), 2, p=depth[inner] / depth[inner].sum())
        line = np.linspace(start, end, np.abs(end - start).max() + 1).round().astype(int)
        lines.append(line[np.logical_and.accumulate(inner[*line.T])])
    stroke = np.zeros_like(area)
    stroke[*max(lines, key=len).T] = True
    return ndimage.binary_dilation(stroke)
