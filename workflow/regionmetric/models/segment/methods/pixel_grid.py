"""The pixel graph that the segmentation rivals share.

They all take an (h, w, 3) uint8 photo at the working size, (h, w) `seeds`, which hold the classes 0..k-1 and
-1 where unmarked, and a random seed. They return (h, w) classes.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from threadpoolctl import threadpool_limits

from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.maxflow import potts_labels
from regionmetric.models.segment.region_marks import mark_regions
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.scene import Scene
from regionmetric.settings.run import Settings

_CORE = 0.7  # of a box: the pixels at least this deep in it, as a share of the deepest


def on_pixels(rival: Callable[..., np.ndarray]) -> Callable[[Scene, Marks, Settings], Result]:
    """A rival as a method. It needs seeds of every class, so a box's middle stands in for its object's."""

    def segment(scene: Scene, seeds: Marks, settings: Settings) -> Result:
        marks = mark_regions(scene.regions.labels, seeds)
        painted = marks.pixels
        if marks.unpainted.any() and (painted < 0).any():
            depth = ndimage.distance_transform_edt(np.pad(painted < 0, 1))[1:-1, 1:-1]
            painted = np.where(depth >= _CORE * depth.max(), marks.unpainted.argmax(), painted)
        with threadpool_limits(1):
            codes = painted if (painted >= 0).all() else rival(scene.small, painted, settings.seed)
            return Result(marks.ids[codes])

    return segment


def grid_edges(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The (e, 2) pairs of 8-connected pixels, each once, and their (e,) lengths."""
    at = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape[:2])
    straight = [(at[:, :-1], at[:, 1:]), (at[:-1], at[1:])]
    ends = [*straight, (at[:-1, :-1], at[1:, 1:]), (at[:-1, 1:], at[1:, :-1])]
    edges = np.concatenate([np.column_stack([one.ravel(), other.ravel()]) for one, other in ends])
    return edges, np.repeat(np.sqrt([1, 1, 2, 2], dtype=np.float32), [one.size for one, _ in ends])


def contrasts(photo: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(e,) squared colour differences across the edges."""
    colours = photo.reshape(-1, 3).astype(np.float32)
    steps = colours.take(edges[:, 0], axis=0) - colours.take(edges[:, 1], axis=0)
    return np.einsum("ij,ij->i", steps, steps)


def fitted_affinity(photo: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """exp(-beta d^2) of the `contrasts` d^2, with 1 / beta twice their mean."""
    squared = contrasts(photo, edges)
    return np.exp(-squared / (2 * squared.mean() + 1e-6))


def cut(costs: np.ndarray, fixed: np.ndarray, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Labels, shaped like `fixed`, of least cost (n, k) plus cut weight; `fixed` is a node's class or -1."""
    flat = fixed.reshape(-1, 1)
    forbidden = (flat >= 0) & (flat != np.arange(costs.shape[1]))
    useful = (flat[edges[:, 0], 0] < 0) | (flat[edges[:, 1], 0] < 0)
    labels = potts_labels(np.where(forbidden, np.inf, costs), edges[useful], weights[useful])
    return labels.reshape(fixed.shape)


def geodesic_shares(chances: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(n, k) D / (D + the least D of another class), where D is the geodesic distance to a class's seeds.

    A step is as long as the change in the classes' `chances` (n, k), plus a little for its length in pixels.
    """
    edges, lengths = grid_edges(seeds.shape)
    change = np.abs(chances.take(edges[:, 0], axis=0) - chances.take(edges[:, 1], axis=0)).sum(axis=1) / 2
    graph = sparse.csr_array((change + lengths / np.hypot(*seeds.shape), edges.T), shape=(seeds.size,) * 2)
    sources = (np.flatnonzero(seeds == code) for code in range(chances.shape[1]))
    distances = np.column_stack([dijkstra(graph, directed=False, indices=s, min_only=True) for s in sources])
    nearest, second = np.hsplit(np.partition(distances, 1, axis=1)[:, :2], 2)
    return distances / (distances + np.where(distances == nearest, second, nearest))
