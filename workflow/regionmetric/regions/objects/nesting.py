"""Which parts of a class mask lie within an object of another class, as foci do in a nucleus."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage, sparse
from skimage.measure import label

from regionmetric.regions.objects.sizes import usual

_ENCLOSED = 0.75  # of a part's outer boundary lies on larger parts
_SUNK = 0.5  # the same, for a part whose class is usually enclosed, such as a focus on its nucleus's edge
_RIM = 2  # pixels: the width of an object's blurred edge
_PEER = 0.25  # a class with free objects of this share of another's size is an alternative to it
_PATCH = 0.5  # of the size of its class's free objects


@dataclass(frozen=True)
class Parts:
    """The connected parts of each class. Part 0 is the background."""

    labels: np.ndarray
    classes: np.ndarray
    sizes: np.ndarray
    contacts: sparse.csr_array
    """(parts, parts): the number of pixel faces that two parts share."""

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        labels, count = label(mask, return_num=True)
        classes = np.zeros(count + 1, mask.dtype)
        classes[labels] = mask
        pairs = []
        for axis in range(labels.ndim):
            along = np.moveaxis(labels, axis, 0)
            differ = along[:-1] != along[1:]
            pairs.append([along[:-1][differ], along[1:][differ]])
        first, second = np.hstack(pairs)
        faces = sparse.csr_array((np.ones(len(first)), (first, second)), (count + 1, count + 1))
        return cls(labels, classes, np.bincount(labels.ravel()), faces + faces.T)


def outermost_classes(mask: np.ndarray) -> np.ndarray:
    """The (depth, h, w) classes, with each enclosed object given the class of the outermost one around it.

    A patch in another class's object is no object. It keeps its class here.
    """
    parts = Parts.of(mask)
    hosts = np.arange(len(parts.sizes))
    if parts.contacts[1:, 1:].nnz:
        neighbours, covered = _larger_neighbours(parts)
        hosts = np.where(_are_inner_objects(parts, neighbours, covered), neighbours, hosts)
    while not np.array_equal(hosts, hosts[hosts]):
        hosts = hosts[hosts]
    return parts.classes[hosts][parts.labels]


def _larger_neighbours(parts: Parts) -> tuple[np.ndarray, np.ndarray]:
    """For each part, the larger one that it touches most, and the share of its outer boundary on larger ones.

    Parts are compared by their bounding boxes, so a part's own contents are not on its outer boundary.
    """
    boxes = ndimage.find_objects(parts.labels)
    extents = np.array([0, *(sum(side.stop - side.start for side in box) for box in boxes)])
    pairs = parts.contacts.tocoo()
    larger = extents[pairs.col] > extents[pairs.row]
    on_larger = sparse.csr_array((pairs.data[larger], (pairs.row[larger], pairs.col[larger])), pairs.shape)
    covered = on_larger.sum(axis=1)
    on_background = parts.contacts[[0]].toarray()[0]
    neighbours = on_larger.argmax(axis=1)
    covered[0] = 0
    return neighbours, covered / np.maximum(covered + on_background, 1)


def _are_inner_objects(parts: Parts, neighbours: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Whether each part is an object of its own within its larger neighbour."""
    sizes, radii = parts.sizes, np.sqrt(parts.sizes)
    covered = np.where(_are_rims(parts, neighbours, covered >= _ENCLOSED)[neighbours], 0, covered)
    enclosed = covered >= _ENCLOSED
    keys = np.unique(parts.classes[1:])
    usual_sizes = np.zeros(int(keys[-1]) + 1)
    usual_sizes[keys] = [usual(sizes[parts.classes == key], radii[parts.classes == key]) for key in keys]
    inner = np.zeros(len(sizes), bool)
    for key in keys:
        members = parts.classes == key
        free = members & ~enclosed
        if radii[members & enclosed].sum() > radii[free].sum():
            inner |= members & (covered >= _SUNK)
        else:
            # The class has objects like the one around the part, as positive nuclei are like negative ones.
            free_size = usual(sizes[free], radii[free])
            is_peer = free_size >= _PEER * usual_sizes[parts.classes[neighbours]]
            inner |= members & enclosed & ~(is_peer & (sizes < _PATCH * free_size))
    return inner


def _are_rims(parts: Parts, neighbours: np.ndarray, enclosed: np.ndarray) -> np.ndarray:
    """Whether each part is only the thin edge between what it encloses and the background."""
    count = len(parts.sizes)
    contents = np.bincount(neighbours[enclosed], parts.sizes[enclosed], count)
    on_background = parts.contacts[[0]].toarray()[0]
    return (contents > parts.sizes) & (parts.sizes < _RIM * on_background)
