"""Euclidean distances between bags, a block at a time so that bags of any size fit in memory."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from regionmetric.learn.bags import Bags

QUERY_INSTANCES = 512
REFERENCE_INSTANCES = 2048


def nearest_in_bags(points: np.ndarray, bags: Bags) -> np.ndarray:
    """(points, bags): the squared distance from each point to the nearest instance of each bag."""
    least = np.full((len(bags), len(points)), np.inf, np.float32)
    owners, norms = bags.owners, np.einsum("ij,ij->i", bags.instances, bags.instances)
    for first in range(0, len(points), QUERY_INSTANCES):
        doubled = -2 * points[first : first + QUERY_INSTANCES].T
        for start in range(0, len(owners), REFERENCE_INSTANCES):
            part = slice(start, start + REFERENCE_INSTANCES)
            _lower(least, first, bags.instances[part] @ doubled, norms[part], owners[part])
    least += np.einsum("ij,ij->i", points, points)
    return np.maximum(least, 0, out=least).T


def minimal_hausdorff(queries: Bags, references: Bags) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of (positions of queries, (those, references) distances between the closest two instances)."""
    for block in queries.blocks(QUERY_INSTANCES):
        part = queries.take(block)
        yield block, np.sqrt(part.minimum(nearest_in_bags(part.instances, references)))


def hausdorff(queries: Bags, references: Bags) -> np.ndarray:
    """(queries, references): the farthest that an instance of either bag lies from the other bag."""
    return np.sqrt(np.maximum(_directed(queries, references), _directed(references, queries).T))


def _directed(queries: Bags, references: Bags) -> np.ndarray:
    parts = map(queries.take, queries.blocks(QUERY_INSTANCES))
    return np.concatenate([part.maximum(nearest_in_bags(part.instances, references)) for part in parts])


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _lower(
    least: np.ndarray, first: int, products: np.ndarray, norms: np.ndarray, owners: np.ndarray
) -> None:
    for row in range(len(products)):
        target, norm = least[owners[row], first:], norms[row]
        for point in range(products.shape[1]):
            target[point] = min(target[point], products[row, point] + norm)
