"""A graph cut on some of a photo's pixels, with all the others held fixed."""

import numpy as np

from regionmetric.learn.maxflow import potts_labels


def edge_scale(lab: np.ndarray) -> float:
    """The squared colour step between adjacent pixels at which a border costs 1/e of one in a flat area."""
    sampled = lab[:, ::3], lab[:, :, ::3]
    steps = np.diff(sampled[0], axis=2), np.diff(sampled[1], axis=1)
    total = sum(float(np.square(step).sum(dtype=np.float64)) for step in steps)
    return 5.6 * total / max(steps[0][0].size + steps[1][0].size, 1) + 1e-3


def cut_band(
    lab: np.ndarray, labels: np.ndarray, at: np.ndarray, costs: np.ndarray, smoothness: float, scale: float
) -> np.ndarray:
    """`labels` (h, w) with the pixels `at` (ascending flat indices) relabelled.

    It minimises their `costs` (len(at), k), plus `smoothness * exp(-|colour step|^2 / scale) / distance` for
    every two 8-neighbours that differ. `lab` is (3, h, w).
    """
    height, width = labels.shape
    stride = width + 2
    padded_at = at + 2 * (at // width) + stride + 1
    node = np.full((height + 2) * stride, -1, np.int32)
    node[padded_at] = np.arange(len(at))
    held = np.pad(labels.astype(np.int16), 1, constant_values=-1).ravel()
    held[padded_at] = -1
    colours = np.pad(lab, ((0, 0), (1, 1), (1, 1))).reshape(3, -1)
    own = colours.take(padded_at, axis=1)

    def weights_of(nodes: np.ndarray, offset: int, length: float) -> np.ndarray:
        step = own.take(nodes, axis=1) - colours.take(padded_at[nodes] + offset, axis=1)
        return np.exp(np.square(step).sum(axis=0) * np.float32(-1 / scale)) * np.float32(smoothness / length)

    costs = costs.copy()
    edges, weights = [], []
    for offset, length in ((1, 1.0), (stride, 1.0), (stride - 1, 2**0.5), (stride + 1, 2**0.5)):
        other = node.take(padded_at + offset)
        nodes = np.flatnonzero(other >= 0)
        edges.append(np.column_stack([nodes.astype(np.int32), other[nodes]]))
        weights.append(weights_of(nodes, offset, length))
        for way in (offset, -offset):
            beside = held.take(padded_at + way)
            nodes = np.flatnonzero(beside >= 0)
            costs[nodes, beside[nodes]] -= weights_of(nodes, way, length)
    result = labels.copy()
    result.put(at, potts_labels(costs, np.concatenate(edges), np.concatenate(weights)))
    return result
