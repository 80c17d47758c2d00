"""Scores of a mask against its truth. Both hold class ids; where the truth is 0, pixels are ignored."""

import numpy as np

METRICS = ("iou", "dice", "boundary_f", "error_unknown", "error_all")
OBJECT_METRICS = ("object_f1", "panoptic_quality", "count_error")
# Boundaries match within this share of the diagonal, as in the DAVIS benchmark.
_TOLERANCE = 0.008
_BINS = 12


def mask_scores(
    mask: np.ndarray, truth: np.ndarray, unknown: np.ndarray, target: int | None = None
) -> dict[str, float | None]:
    """IoU, Dice and boundary F of the class `target`, or their means over the classes of mask and truth.

    The errors are the shares of wrong pixels among the `unknown` (unpainted) ones and among all.
    """
    valid = truth > 0
    wrong = valid & (mask != truth)
    predicted, actual = (np.bincount(image[valid], minlength=256) for image in (mask, truth))
    shared, total = actual - np.bincount(truth[wrong], minlength=256), actual + predicted
    classes = [key for key in ([target] if target else range(1, 256)) if total[key]]
    asked = np.count_nonzero(unknown & valid)
    return {
        "iou": _mean([shared[key] / (total[key] - shared[key]) for key in classes]),
        "dice": _mean([2 * shared[key] / total[key] for key in classes]),
        "boundary_f": _mean(boundary_scores(mask, truth, classes)),
        "error_unknown": np.count_nonzero(wrong & unknown) / asked if asked else None,
        "error_all": np.count_nonzero(wrong) / np.count_nonzero(valid),
    }


def boundary_scores(mask: np.ndarray, truth: np.ndarray, classes: list[int]) -> list[float]:
    """Each class's harmonic mean of the shares of its two boundaries that lie near the other.

    Ignored pixels take the nearest true class, and boundaries deep within an ignored area do not count.
    """
    from scipy import ndimage
    from scipy.spatial import KDTree

    reach = float(np.ceil(_TOLERANCE * np.hypot(*mask.shape[-2:])))
    points: dict[int, list[list[np.ndarray]]] = {key: [[], []] for key in classes}
    for z, (found, true) in enumerate(
        zip(*(a.reshape(-1, *a.shape[-2:]) for a in (mask, truth)), strict=True)
    ):
        if not true.any():
            continue
        nearest = None
        if not true.all():
            nearest = ndimage.distance_transform_edt(true == 0, return_distances=False, return_indices=True)
            true = true[nearest[0], nearest[1]]
        for key in classes:
            for image, listed in zip((found, true), points[key], strict=True):
                edge = np.argwhere(boundary(image == key))
                if nearest is not None:
                    edge = edge[np.hypot(*(nearest[:, edge[:, 0], edge[:, 1]] - edge.T)) <= reach]
                # The planes lie too far apart for their boundaries to match.
                listed.append(edge + np.array([z * (len(found) + 2 * int(reach)), 0]))
    scores = []
    for key in classes:
        edges = [np.concatenate([np.empty((0, 2)), *listed]) for listed in points[key]]
        if not all(map(len, edges)):
            scores.append(float(not any(map(len, edges))))
            continue
        precision, recall = (
            np.mean(KDTree(b).query(a, distance_upper_bound=reach + 1)[0] <= reach)
            for a, b in (edges, edges[::-1])
        )
        scores.append(2 * precision * recall / (precision + recall) if precision + recall else 0.0)
    return scores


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
