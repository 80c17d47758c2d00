"""The bag-to-class distance of RB2C (equations 4-7 and 9), without scikit-learn's conventions.

With fewer than K1 instances in a super-bag, or K2 in a bag, the mean is over those there are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from regionmetric.learn.bag_search import Neighbours, search
from regionmetric.learn.bags import Bags
from regionmetric.learn.class_metrics import ClassMetrics, learn_metrics, weighted_distances
from regionmetric.learn.ranking import evenly, label_correlations

BLOCK_VALUES = 2**24  # neighbours or vector entries held at once
LEARNING_VALUES = 2**27  # vector entries that metrics are learned from; more bags than that are sampled


@dataclass(frozen=True)
class SuperBags:
    """Equation 1: label `l`'s super-bag holds the instances of the bags with `y[:, l]`."""

    bags: Bags
    y: np.ndarray
    k1: int
    k2: int

    def neighbours(self, queries: Bags) -> Iterator[tuple[Bags, Neighbours]]:
        """Search for new bags, a block at a time."""
        for block in self._blocks(queries):
            part = queries.take(block)
            yield part, search_bags(part, self.bags, self.y, self.k1)

    def divided(self, queries: Bags, found: Neighbours) -> Iterator[tuple[Bags, Neighbours]]:
        """The blocks of `neighbours`, from a search that was made before with this K1 or a larger one."""
        for block in self._blocks(queries):
            yield queries.take(block), found.take(queries.rows(block), self.k1)

    def distances(self, queries: Bags, found: Neighbours, weights: np.ndarray | None = None) -> np.ndarray:
        """(bags, labels) by equation 6, or 7 with `weights`; infinite for an empty super-bag."""
        if weights is None:
            to_class = instance_distances(found)
            return _bag_distances(to_class, _ranked(to_class, queries.starts), queries.starts, self.k2)
        parts = []
        for part, near in self.divided(queries, found):
            vectors = distance_vectors(part, self.bags.instances, near, self.k2)
            parts.append(weighted_distances(vectors, np.ascontiguousarray(weights)))
        return np.where(found.rows[queries.starts[:-1], :, 0] >= 0, np.concatenate(parts), np.inf)

    def learn(
        self, correlated: bool, c: float | None, groups: np.ndarray | None, found: Neighbours | None = None
    ) -> ClassMetrics:
        """Learn a metric for each label. `found` is the result of `search_training`, if it is at hand."""
        labels, width = self.y.shape[1], self.bags.instances.shape[1]
        sample = evenly(len(self.bags), max(LEARNING_VALUES // (labels * width), 100))
        vectors = np.empty((len(sample), labels, width), np.float32)
        usable = np.empty((len(sample), labels), bool)
        for block in self._blocks(self.bags.take(sample)):
            chosen = sample[block]
            part = self.bags.take(chosen)
            if found is None:
                near = search_training(self.bags, self.y, self.k1, groups, chosen)
            else:
                near = found.take(self.bags.rows(chosen))
            vectors[block] = distance_vectors(part, self.bags.instances, near, self.k2)
            usable[block] = near.rows[part.starts[:-1], :, 0] >= 0
        correlations = label_correlations(self.y) if correlated else None
        groups = None if groups is None else groups[sample]
        return learn_metrics(vectors, usable, self.y[sample], correlations, c, groups)

    def _blocks(self, queries: Bags) -> Iterator[np.ndarray]:
        instances, width = queries.instances.shape
        per_instance = self.y.shape[1] * max(4 * self.k1, width * len(queries) // instances)
        return queries.blocks(BLOCK_VALUES // per_instance)


def search_bags(queries: Bags, training: Bags, y: np.ndarray, k1: int) -> Neighbours:
    """The neighbours of new bags' instances in the super-bags of `training`, whose labels are `y`."""
    return search(queries.instances, training.instances, y[training.owners], k1)


def search_training(
    training: Bags, y: np.ndarray, k1: int, groups: np.ndarray | None = None, only: np.ndarray | None = None
) -> Neighbours:
    """The same for the training bags (or `only` those positions), each left out of every super-bag.

    With `groups`, a whole number for each bag, a bag's whole group is left out, as it will be at test time.
    """
    owners = training.owners if groups is None else groups[training.owners]
    rows = slice(None) if only is None else training.rows(only)
    return search(training.instances[rows], training.instances, y[training.owners], k1, owners[rows], owners)


def instance_distances(neighbours: Neighbours) -> np.ndarray:
    """Equation 4: (instances, labels), infinite for an empty super-bag."""
    return _mean_of_finite(np.ascontiguousarray(neighbours.distances))


def distance_vectors(queries: Bags, references: np.ndarray, neighbours: Neighbours, k2: int) -> np.ndarray:
    """Equation 9: (bags, labels, features), zero for an empty super-bag. It sums to equation 5."""
    order = _ranked(instance_distances(neighbours), queries.starts)
    rows = np.ascontiguousarray(neighbours.rows)
    return _vectors((queries.instances, queries.starts), references, rows, order, k2)


@njit(cache=True, nogil=True)
def _mean_of_finite(distances: np.ndarray) -> np.ndarray:
    means = np.empty(distances.shape[:2], np.float32)
    for row in range(len(distances)):
        for label in range(distances.shape[1]):
            total, count = 0.0, 0
            while count < distances.shape[2] and distances[row, label, count] < np.inf:
                total += distances[row, label, count]
                count += 1
            means[row, label] = total / count if count else np.inf
    return means


def _ranked(to_class: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(labels, instances): for each label, the instances sorted by bag, then by distance, then by row."""
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    # Distances are not negative, so their bits sort as they do.
    keys = np.ascontiguousarray(to_class.T).view(np.int32) | owners << 32
    return np.argsort(keys, axis=1, kind="stable")


@njit(cache=True, nogil=True)
def _bag_distances(to_class: np.ndarray, order: np.ndarray, starts: np.ndarray, k2: int) -> np.ndarray:
    """Equation 5: (bags, labels), the mean of each bag's `k2` least instance distances `to_class`."""
    distances = np.zeros((len(starts) - 1, len(order)))
    for bag in range(len(distances)):
        count = min(k2, starts[bag + 1] - starts[bag])
        for label in range(len(order)):
            for place in range(starts[bag], starts[bag] + count):
                distances[bag, label] += to_class[order[label, place], label] / count
    return distances


@njit(cache=True, nogil=True)
def _vectors(bags: tuple, references: np.ndarray, rows: np.ndarray, order: np.ndarray, k2: int) -> np.ndarray:
    queries, starts = bags
    width = queries.shape[1]
    vectors = np.empty((len(starts) - 1, len(order), width), np.float32)
    total = np.empty(width)
    for bag in range(len(vectors)):
        for label in range(len(order)):
            pairs = 0
            for k in range(width):
                total[k] = 0
            for place in range(starts[bag], min(starts[bag] + k2, starts[bag + 1])):
                instance = order[label, place]
                for row in rows[instance, label]:
                    if row >= 0:
                        pairs += 1
                        for k in range(width):
                            total[k] += abs(queries[instance, k] - references[row, k])
            for k in range(width):
                vectors[bag, label, k] = total[k] / max(pairs, 1)
    return vectors
