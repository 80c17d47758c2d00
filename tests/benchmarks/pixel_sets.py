"""Collections with strokes on a few pictures and truth for all: those of `many/`, and more of other kinds."""

import csv
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from regionmetric.picture.picture import Picture
from tests.benchmarks.timing import data_folder

MANY = ("membranes", "cracks", "weeds", "nuclei")
OTHERS = ("monuseg", "blackswan", "cows", "sheep", "trees", "fluorescence")
_MSRC = {"cows": ("cow", "grass"), "sheep": ("sheep", "grass"), "trees": ("tree", "sky", "grass")}


@dataclass(frozen=True)
class Collection:
    painted: list[tuple[Picture, np.ndarray]]
    """Pictures with their (1, h, w) strokes."""
    scored: list[tuple[Picture, np.ndarray]]
    """Pictures with their (h, w) truth: 0 is unknown, and the last class is the background."""

    def iou(self, masks):
        """Pooled over the pictures for each class but the background, then averaged over those classes."""
        count = max(int(truth.max()) for _, truth in self.scored) + 1
        table = sum(
            np.bincount(truth.ravel() * count + mask.ravel(), minlength=count**2).reshape(count, count)
            for (_, truth), mask in zip(self.scored, masks, strict=True)
        )[1:, 1:]
        return float(
            (table.diagonal() / (table.sum(axis=0) + table.sum(axis=1) - table.diagonal()))[:-1].mean()
        )


def collection(name):
    if name in MANY:
        folder = data_folder() / "many" / name
        painted, scored = [], []
        for path in sorted((folder / "images").iterdir()):
            picture, seeds = Picture.of(_read(path)), folder / "seeds" / f"{path.stem}.png"
            if seeds.exists():
                painted.append((picture, _read(seeds)[None]))
            else:
                scored.append((picture, _read(folder / "truth" / seeds.name)))
        return Collection(painted, scored)
    random = np.random.default_rng(0)
    if name == "fluorescence":
        cases = [_fluorescence(random) for _ in range(12)]
    else:
        cases = _msrc(_MSRC[name]) if name in _MSRC else _binary(name)
    cases = [(Picture.of(pixels), truth.astype(np.uint8)) for pixels, truth in cases]
    chosen = [0, len(cases) // 3, 2 * len(cases) // 3]
    return Collection(
        [(cases[i][0], strokes(cases[i][1], random)[None]) for i in chosen],
        [case for i, case in enumerate(cases) if i not in chosen],
    )


def strokes(truth, random, count=8, reach=20):
    """For each class, `count` pieces of its skeleton, three pixels wide."""
    labels = np.zeros_like(truth)
    for key in np.unique(truth[truth > 0]):
        points = np.argwhere(skeletonize(truth == key))
        line = np.zeros(truth.shape, bool)
        for centre in random.choice(points, count):
            line[*points[np.abs(points - centre).max(axis=1) <= reach].T] = True
        labels[ndimage.binary_dilation(line) & (truth == key)] = key
    return labels


def _read(path):
    return np.array(Image.open(path))


def _binary(name):
    part, truths, every = ("monuseg/train", "instances", 1) if name == "monuseg" else (name, "truth", 4)
    folder = data_folder() / part
    paths = sorted((folder / "images").iterdir())[::every]
    return [
        (_read(p)[:512, :854], 2 - (_read(folder / truths / f"{p.stem}.png")[:512, :854] > 0)) for p in paths
    ]


def _msrc(names):
    """Up to 24 photos that have all of these classes. Other classes are not scored."""
    folder, cases = data_folder() / "msrc", []
    table = np.zeros(256, np.uint8)
    for row in csv.DictReader((folder / "classes.csv").read_text().splitlines()):
        table[int(row["value"])] = names.index(row["label"]) + 1 if row["label"] in names else 0
    for path in sorted((folder / "images").iterdir()):
        truth = table[_read(folder / "truth" / f"{path.stem}.png")]
        if np.bincount(truth.ravel(), minlength=len(names) + 1)[1:].min() > 0.03 * truth.size:
            cases.append((_read(path), truth))
    return cases[:24]


def _fluorescence(random, size=384):
    """Nuclei in their cytoplasm, in two noisy 16-bit channels. Exposures span a factor of 8 in each."""
    centres = np.ones((size, size), bool)
    centres[*random.integers(size, size=(2, random.integers(3, 50)))] = False
    distance, (y, x) = ndimage.distance_transform_edt(centres, return_indices=True)
    grain, waves = (ndimage.gaussian_filter(random.normal(size=centres.shape), s) * 3.5 * s for s in (1.5, 8))
    truth = 1 + (distance + waves > 9).astype(int) + (distance + 3 * waves > 20)
    glow = np.dstack([truth == 1, (truth == 2) + 0.4 * (truth == 1)]) * (1 + 0.15 * grain[..., None])
    glow = ndimage.gaussian_filter(glow * random.uniform(0.5, 1.5, (size, size, 2))[y, x], (1.5, 1.5, 0))
    lamp = 1 - 0.6 * np.square(np.indices(truth.shape) / size - 0.5).sum(axis=0)[..., None]
    photons = (glow + 0.15) * lamp * [60, 25] * 2 ** random.uniform(-1.5, 1.5, 2)
    return (500 + 8 * random.poisson(photons) + random.normal(0, 12, photons.shape)).astype(np.uint16), truth
