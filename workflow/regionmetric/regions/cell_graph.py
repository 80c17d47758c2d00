"""The graph that joins each cell to its nearest cells, and how crowded a cell is."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree


def nearest(centres: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """Each cell's nearest other cells, nearest first: (n, min(count, n - 1))."""
    n = len(centres)
    count = max(min(count, n - 1), 0)
    if count == 0:
        return np.empty((n, 0), np.intp)
    _, found = KDTree(centres).query(centres, count + 1)
    # Among cells at one position, a cell need not be its own first hit.
    others_first = np.argsort(found == np.arange(n)[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others_first[:, :count], axis=1)


def nearest_graph(centres: NDArray[np.floating], count: int) -> sparse.csr_array:
    """The (n, n) adjacency of each cell to its `count` nearest. A lone cell is its own neighbour."""
    found = nearest(centres, count)
    n, count = found.shape
    if count == 0:
        return sparse.eye_array(n, dtype=np.float32, format="csr")
    members, starts = np.sort(found, axis=1).ravel(), np.arange(n + 1) * count
    return sparse.csr_array((np.ones(n * count, np.float32), members, starts), (n, n))


def crowding(
    centres: NDArray[np.floating], axes: NDArray[np.complexfloating], diameter: float
) -> dict[str, NDArray[np.floating]]:
    """How the 5 and the 15 nearest cells lie around each cell.

    `axes` (n,) holds each nucleus's elongation times exp(2i angle). Lengths are in diameters.
    """
    found = nearest(centres, 15)
    position = (centres[:, 0] + 1j * centres[:, 1]) / diameter
    if found.shape[1] == 0:
        found, offsets = np.zeros((len(centres), 1), np.intp), np.full((len(centres), 1), 20 + 0j)
    else:
        offsets = position[found] - position[:, None]
    features = {"crowding.nearest": np.log(np.abs(offsets[:, 0]) + 0.1)}
    for count in (5, 15):
        around = offsets[:, :count]
        spacing = np.abs(around).mean(axis=1) + 0.1
        row = (around**2).mean(axis=1) / ((np.abs(around) ** 2).mean(axis=1) + 0.01)
        common_axis = axes[found[:, :count]].mean(axis=1)
        features |= {
            f"crowding.spacing_{count}": np.log(spacing),
            f"crowding.one_sided_{count}": np.abs(around.mean(axis=1)) / spacing,
            f"crowding.in_a_row_{count}": np.abs(row),
            f"crowding.parallel_{count}": np.abs(common_axis),
            # Epithelial nuclei stand across their row; fibroblasts lie along it.
            f"crowding.along_row_{count}": (common_axis * row.conj()).real,
        }
    return features
