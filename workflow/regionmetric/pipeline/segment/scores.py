"""Scores of a mask against its truth. Both hold class ids; where the truth is 0, pixels are ignored."""

import numpy as np

from regionmetric.files.marks.labels import values_in

METRICS = ("iou", "dice", "boundary_f", "error_unknown", "error_all")
OBJECT_METRICS = ("object_f1", "panoptic_quality", "count_error")
# Boundaries match within this share of the diagonal, as in the DAVIS benchmark.
_TOLERANCE = 0.008
_BINS = 12


class Tally:
    """What the scores of a mask are computed from. It is added up plane by plane.

    The scores are those of the class `target`, or else means over the classes of mask and truth.
    """

    def __init__(self, target: int | None = None) -> None:
        self.target = target
        self.predicted, self.actual, self.missed = np.zeros((3, 256), np.int64)
        self.asked = 0
        """The number of unpainted pixels that have a truth."""
        self.wrong_of_asked = 0
        self.edges = np.zeros((256, 2), np.int64)
        """For each class, the length of its boundary in the mask and in the truth."""
        self.matched = np.zeros((256, 2), np.int64)
        """How much of each lies near the other."""

    def add(self, mask: np.ndarray, truth: np.ndarray, unknown: np.ndarray) -> None:
        """Count one plane or several. `unknown` is true for the unpainted pixels."""
        stacks = (array.reshape(-1, *array.shape[-2:]) for array in (mask, truth, unknown))
        for said, true, unpainted in zip(*stacks, strict=True):
            valid = true > 0
            wrong = valid & (said != true)
            self.predicted += np.bincount(said[valid], minlength=256)
            self.actual += np.bincount(true[valid], minlength=256)
            self.missed += np.bincount(true[wrong], minlength=256)
            self.asked += int(np.count_nonzero(unpainted & valid))
            self.wrong_of_asked += int(np.count_nonzero(unpainted & wrong))
            if valid.any():
                self._add_boundaries(said, true)

    def _add_boundaries(self, mask: np.ndarray, truth: np.ndarray) -> None:
        """Ignored pixels take the nearest true class. Boundaries deep within an ignored area do not count."""
        from scipy import ndimage
        from scipy.spatial import KDTree

        reach = float(np.ceil(_TOLERANCE * np.hypot(*mask.shape)))
        nearest = None
        if not truth.all():
            nearest = ndimage.distance_transform_edt(truth == 0, return_distances=False, return_indices=True)
            truth = truth[nearest[0], nearest[1]]
        for key in [self.target] if self.target else {*values_in(mask), *values_in(truth)}:
            edges = [np.argwhere(boundary(image == key)) for image in (mask, truth)]
            if nearest is not None:
                edges = [edge[np.hypot(*(nearest[:, *edge.T] - edge.T)) <= reach] for edge in edges]
            self.edges[key] += [len(edge) for edge in edges]
            if all(map(len, edges)):
                self.matched[key] += [
                    np.count_nonzero(KDTree(other).query(edge, distance_upper_bound=reach + 1)[0] <= reach)
                    for edge, other in (edges, edges[::-1])
                ]

    def scores(self) -> dict[str, float | None]:
        """IoU, Dice, boundary F, and the shares of wrong pixels among the unpainted ones and among all."""
        shared = self.actual - self.missed
        total = self.actual + self.predicted
        classes = [key for key in ([self.target] if self.target else range(1, 256)) if total[key]]
        return {
            "iou": _mean([shared[key] / (total[key] - shared[key]) for key in classes]),
            "dice": _mean([2 * shared[key] / total[key] for key in classes]),
            "boundary_f": _mean([self._boundary_score(key) for key in classes]),
            "error_unknown": self.wrong_of_asked / self.asked if self.asked else None,
            "error_all": int(self.missed.sum()) / int(self.actual.sum()),
        }

    def _boundary_score(self, key: int) -> float:
        """The harmonic mean of the shares of a class's two boundaries that lie near the other."""
        if not self.edges[key].all():
            return float(not self.edges[key].any())
        precision, recall = self.matched[key] / self.edges[key]
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def mask_scores(
    mask: np.ndarray, truth: np.ndarray, unknown: np.ndarray, target: int | None = None
) -> dict[str, float | None]:
    """The scores of a `Tally` of one mask."""
    tally = Tally(target)
    tally.add(mask, truth, unknown)
    return tally.scores()


def boundary(labels: np.ndarray) -> np.ndarray:
    """Where a pixel differs from the one to its right or below it."""
    edge = np.zeros(labels.shape, bool)
    edge[:, :-1] = labels[:, :-1] != labels[:, 1:]
    edge[:-1] |= labels[:-1] != labels[1:]
    return edge


def region_classes(regions: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The commonest of `classes` in each region; the two images may differ in size."""
    rows, columns = (np.arange(regions.shape[i]) * classes.shape[i] // regions.shape[i] for i in (0, 1))
    pairs = regions.astype(np.int64) * 256 + classes[np.ix_(rows, columns)]
    counts = np.bincount(pairs.ravel(), minlength=(int(regions.max()) + 1) * 256)
    return counts.reshape(-1, 256).argmax(axis=1).astype(np.uint8)


def informative_plane(embedding: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The two columns of the (n, d) `embedding` with most mutual information with `classes`."""
    known = classes > 0
    information = np.array([mutual_information(column[known], classes[known]) for column in embedding.T])
    plane = embedding[:, np.argsort(-information, kind="stable")[:2]]
    return np.pad(plane, ((0, 0), (0, 2 - plane.shape[1]))).astype(np.float32)


def mutual_information(values: np.ndarray, classes: np.ndarray) -> float:
    """In nats, with the values put into bins of equal counts."""
    if not len(values):
        return 0.0
    bins = np.searchsorted(np.sort(values), values) * _BINS // len(values)
    counts = np.bincount(classes.astype(np.int64) * _BINS + bins, minlength=256 * _BINS)
    joint = counts.reshape(256, _BINS) / len(values)
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(np.sum(joint[joint > 0] * np.log(joint[joint > 0] / apart[joint > 0])))


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
