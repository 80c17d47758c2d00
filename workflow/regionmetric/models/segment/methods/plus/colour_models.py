"""How well a pixel's colour fits each class: across the photo, and among the regions around it."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from regionmetric.models.segment.scene import Scene

_BINS = (13, 32, 32)
_NEAREST = 32
# Variance added to every region's L, a and b, for flat regions and sensor noise.
_NOISE = np.diag([6.0, 2.0, 2.0])
# The distance, in region sides, at which a region's say has fallen to a quarter.
_REACH = 2.5


def colour_bins(lab: np.ndarray) -> np.ndarray:
    """(3, h, w) Lab -> (h, w) int32 cells of a colour cube, 8 units of L and 5 of a and b wide."""
    light = np.clip(lab[0] / 8, 0, _BINS[0] - 1).astype(np.int32)
    green_red, blue_yellow = np.clip(lab[1:] / 5 + 16, 0, 31).astype(np.int32)
    return (light * _BINS[1] + green_red) * _BINS[2] + blue_yellow


def histogram_costs(bins: np.ndarray, labels: np.ndarray, classes: int, at: np.ndarray) -> np.ndarray:
    """(len(at), classes) minus log share of each class in the colour of the pixels `at` (flat indices).

    The histograms are counted from `labels` (h, w), smoothed, and each scaled to a sum of 1.
    """
    cells = int(np.prod(_BINS))
    counts = np.bincount((labels.astype(np.intp) * cells + bins).ravel(), minlength=classes * cells)
    cube = np.pad(counts.reshape(classes, *_BINS).astype(np.float32), [(0, 0), (1, 1), (1, 1), (1, 1)])
    cube = cube[:, :-2] + 4 * cube[:, 1:-1] + cube[:, 2:]
    cube = cube[:, :, :-2] + 4 * cube[:, :, 1:-1] + cube[:, :, 2:]
    cube = (cube[..., :-2] + 4 * cube[..., 1:-1] + cube[..., 2:]).reshape(classes, cells)
    likelihood = cube / (cube.sum(axis=1, keepdims=True) + 1) + 1e-6
    costs = np.ascontiguousarray(-np.log(likelihood / likelihood.sum(axis=0) + 0.02).T)
    return costs.take(bins.take(at), axis=0)


@dataclass(frozen=True)
class RegionColours:
    """A heavy-tailed bell in colour and position for each region."""

    nearest: np.ndarray
    """(n, m): the regions closest to each one, itself included."""
    bells: np.ndarray
    """(n, 12, m) float32, for those regions: mean L, a, b, y, x; 6 terms of the colour precision; height."""
    reach: float
    """Pixels in a unit of y and x."""

    @classmethod
    def of(cls, scene: Scene) -> "RegionColours":
        """Those of `scene`, computed on first use."""
        if "region colours" not in scene.cache:
            scene.cache["region colours"] = cls._fit(scene.lab, scene.regions.labels)
        return scene.cache["region colours"]

    @classmethod
    def _fit(cls, lab: np.ndarray, labels: np.ndarray) -> "RegionColours":
        flat, colours = labels.astype(np.intp).ravel(), lab.reshape(3, -1).astype(np.float64)
        sizes = np.bincount(flat)
        reach = _REACH * float(np.sqrt(sizes.mean()))

        def mean(values: np.ndarray) -> np.ndarray:
            return np.bincount(flat, values.ravel()) / sizes

        centre = np.column_stack([mean(channel) for channel in colours])
        axes = np.divmod(np.arange(len(flat)), labels.shape[1])
        place = np.column_stack([mean(axis) for axis in axes]) / reach
        rows, columns = np.triu_indices(3)
        covariance = _NOISE - centre[:, :, None] * centre[:, None, :]
        for row, column in zip(rows, columns, strict=True):
            covariance[:, row, column] += mean(colours[row] * colours[column])
            covariance[:, column, row] = covariance[:, row, column]
        precision = np.linalg.inv(covariance)[:, rows, columns] * np.where(rows == columns, 1, 2)
        height = sizes / sizes.mean() / np.sqrt(np.linalg.det(covariance))
        bells = np.column_stack([centre, place, precision, height]).astype(np.float32)
        nearest = _nearest(place.astype(np.float32))
        return cls(nearest, np.ascontiguousarray(bells[nearest].transpose(0, 2, 1)), reach)

    def costs(self, scene: Scene, shares: np.ndarray, at: np.ndarray) -> np.ndarray:
        """(len(at), k) minus log share of each class in the bells over the pixels `at` (flat indices).

        `shares` (n, k) is how much each region belongs to each class.
        """
        labels = scene.regions.labels
        place = np.divide(np.divmod(at, labels.shape[1]), self.reach)
        pixels = np.vstack([scene.lab.reshape(3, -1).take(at, axis=1), place], dtype=np.float32)
        votes = np.ascontiguousarray((shares**2 + 0.002)[self.nearest].transpose(0, 2, 1), np.float32)
        density = np.empty((shares.shape[1], len(at)), np.float32)
        _densities(labels.ravel()[at], np.ascontiguousarray(pixels), self.bells, votes, density)
        return -np.log(density / (density.sum(axis=0) + 1e-30) + 0.01).T


def _nearest(points: np.ndarray) -> np.ndarray:
    count = min(_NEAREST, len(points))
    blocks = []
    for start in range(0, len(points), 512):
        block = points[start : start + 512]
        distances = (block[:, :1] - points[:, 0]) ** 2 + (block[:, 1:] - points[:, 1]) ** 2
        blocks.append(np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1))
    return np.concatenate(blocks)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _densities(
    regions: np.ndarray, pixels: np.ndarray, bells: np.ndarray, votes: np.ndarray, density: np.ndarray
) -> None:
    """density[class] = sum over the bells of vote * height / ((1 + colour^2 / 5)^4 (1 + position^2)^2)."""
    heights = np.empty(votes.shape[2], np.float32)
    for i in range(len(regions)):
        region = np.uint32(regions[i])
        bell = bells[region]
        for j in range(len(heights)):
            light, a, b = pixels[0, i] - bell[0, j], pixels[1, i] - bell[1, j], pixels[2, i] - bell[2, j]
            y, x = pixels[3, i] - bell[3, j], pixels[4, i] - bell[4, j]
            square = light * (light * bell[5, j] + a * bell[6, j] + b * bell[7, j])
            square += a * (a * bell[8, j] + b * bell[9, j]) + b * b * bell[10, j]
            fall = np.float32(1) + np.float32(0.2) * square
            fall = fall * fall * (np.float32(1) + y * y + x * x)
            heights[j] = bell[11, j] / (fall * fall)
        for label in range(len(density)):
            total = np.float32(0)
            for j in range(len(heights)):
                total += heights[j] * votes[region, label, j]
            density[label, i] = total
