"""Lazy snapping (Li et al. 2004): a graph cut of watershed regions, with k-means colour distances."""

import numpy as np
from scipy import ndimage, sparse
from skimage.segmentation import watershed
from sklearn.cluster import KMeans

from regionmetric.models.segment.methods.pixel_grid import contrasts, cut, on_pixels
from regionmetric.models.segment.methods.seed_colours import examples
from regionmetric.regions.graphs import adjacent

CLUSTERS = 64
SMOOTHNESS = 2500.0


def basins(photo: np.ndarray) -> np.ndarray:
    """(h, w) region numbers from 0: the watershed of the colour gradient."""
    planes = np.moveaxis(photo, 2, 0).astype(np.float32)
    slope = sum(ndimage.gaussian_gradient_magnitude(plane, 1.0) ** 2 for plane in planes)
    return np.maximum(watershed(slope) - 1, 0)


def lazy_snapping(photo: np.ndarray, seeds: np.ndarray, seed: int = 0) -> np.ndarray:
    """A class costs its share of the distances to each class's nearest cluster; an edge 1 / (1 + d^2).

    The paper's boundary editing, which is manual, is left out.
    """
    # Marks split the basins that they cross, so that no region holds two classes.
    pieces = basins(photo) * (int(seeds.max()) + 2) + seeds
    regions = np.unique(pieces, return_inverse=True)[1].reshape(seeds.shape)
    sizes = np.bincount(regions.ravel())
    sums = [np.bincount(regions.ravel(), plane) for plane in photo.reshape(-1, 3).T]
    means = np.column_stack(sums) / sizes[:, None]
    distances = np.empty((len(sizes), seeds.max() + 1))
    for code, colours in enumerate(examples(photo, seeds)):
        clusters = KMeans(min(CLUSTERS, len(np.unique(colours, axis=0))), max_iter=20, random_state=seed)
        distances[:, code] = clusters.fit(colours).transform(means).min(axis=1) + 1e-3
    fixed = np.empty(len(sizes), seeds.dtype)
    fixed[regions] = seeds
    edges = np.column_stack(sparse.triu(adjacent(regions.astype(np.int32))).nonzero())
    costs = distances / distances.sum(axis=1, keepdims=True)
    return cut(costs, fixed, edges, SMOOTHNESS / (1 + contrasts(means, edges)))[regions]


segment = on_pixels(lazy_snapping)
