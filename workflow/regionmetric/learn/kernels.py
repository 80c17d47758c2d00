"""The graph kernels of NIME (Shi et al. 2017, equations 1-4), with no loop over pairs of neighbours.

With squared distances D, F = exp(-alpha1 D), B the adjacency with rows summing to 1, and C[j, p] the least
D[q, p] over the neighbours q of j:

    DP = F + B F B'
    MP = F + S + S'                                        S[i, j] = mean of exp(-alpha1 C[j, p])
    HD = F + exp(-alpha2 sqrt(max(H, H'))) / (m_i m_j)     H[i, j] = max of C[j, p]

where p runs over the neighbours of i. Each is then scaled to a unit diagonal. MP and HD are not positive
semi-definite. The kind "rbf" is F alone.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError
from regionmetric.learn import kernel_loops as loops
from regionmetric.learn.kernel_loops import LARGEST, LEAST, PANEL, SUM, Floats
from regionmetric.learn.landmarks import Landmarks, checked_features
from regionmetric.learn.threads import one_blas_thread, workers
from regionmetric.limits import MAX_KERNEL_SAMPLES

GRAPH_KINDS = ("dp", "hd", "mp")
_STRIP = 128  # rows of one matrix product of the symmetric form
_BLOCK = 2_000_000  # distances between a block of rows and the landmarks with their neighbours
_MEDIAN_SAMPLES = 300


def bandwidths(features: ArrayLike, scale: float = 1.0) -> tuple[float, float]:
    """(alpha1, alpha2) = (1 / s^2, 1 / s), with s = `scale` times the median distance of unequal samples.

    The median is taken over 300 samples, picked by content so that the order of the rows does not matter.
    """
    array = checked_features(features)
    if len(array) > _MEDIAN_SAMPLES:
        key = np.einsum("ij,j->i", array, np.cos(np.arange(array.shape[1]), dtype=array.dtype))
        array = array[np.argsort(key)[np.linspace(0, len(array) - 1, _MEDIAN_SAMPLES).astype(int)]]
    centred = array - array.mean(axis=0, dtype=np.float64)
    norms = np.einsum("ij,ij->i", centred, centred)
    with one_blas_thread():
        both = norms[:, None] + norms
        distances = both - 2 * (centred @ centred.T)
    unequal = distances[np.tri(len(array), k=-1, dtype=bool) & (distances > 1e-12 * both)]
    # Rounded to float32, which hides the last digits' dependence on the order of summation.
    width = scale * (float(np.float32(np.sqrt(np.median(unequal)))) if unequal.size else 1.0)
    return 1 / width**2, 1 / width


def graph_kernels(features: ArrayLike, neighbours: Any, alpha1: float, alpha2: float) -> dict[str, Floats]:
    """The normalised (n, n) float32 kernels "dp", "hd" and "mp" of a graph.

    `features` is (n, d). Row i of the sparse (n, n) matrix `neighbours` is non-zero at the neighbours of
    sample i; a sample without any is its own neighbour. `alpha1` multiplies squared distances in the Gaussian
    kernel and `alpha2` the Hausdorff distance.
    """
    _check(alpha1, alpha2, GRAPH_KINDS)
    array = checked_features(features)
    count = len(array)
    if count > MAX_KERNEL_SAMPLES:
        raise InputError(
            f"{count:,} samples are too many for full kernels (at most {MAX_KERNEL_SAMPLES:,}); "
            "take some columns with regionmetric.learn.kernels.kernel_columns"
        )
    distances = np.empty((count, count), np.float32)
    # One block takes far fewer page faults than three.
    kernels = dict(zip(GRAPH_KINDS, np.empty((len(GRAPH_KINDS), count, count), np.float32), strict=True))
    similar = kernels["hd"]  # holds F until DP is done with it

    def touch(*arrays: Floats) -> None:
        # Threads that write to new pages wait for each other, so one does it while the others compute.
        for array in arrays:
            array.ravel()[::1024] = 0

    def whole() -> _Side:
        return _Side(Landmarks.take(array, neighbours), array.mean(axis=0), alpha1)

    def measure(start: int) -> None:
        stop = min(start + _STRIP, count)
        np.matmul(side.x[start:stop], side.x[:stop].T, out=distances[start:stop, :stop])
        loops.to_distances(distances, (side.x, side.norms), (side.x, side.norms), start, stop, stop)
        loops.mirror(distances, start, stop)

    def decay(start: int) -> None:
        loops.decay(distances[start : start + PANEL], side.alpha, similar[start : start + PANEL])

    def finish(start: int) -> None:
        stop = min(start + PANEL, count)
        _finish(distances, side, side, start, stop, stop, alpha2, kernels, kernels)
        for kernel in kernels.values():
            loops.mirror(kernel, start, stop)

    with workers() as run:
        side = run(lambda _: touch(distances), [0], whole)
        run(measure, range(0, count, _STRIP)[::-1], lambda: touch(*kernels.values()))
        panels = range(0, count, PANEL)
        run(decay, panels)
        run(lambda start: _pool_all(similar, side, side, start, kernels["dp"], start), panels)
        run(lambda start: _pool_nearest(distances, side, side, start, kernels), panels)
        run(finish, panels[::-1])
    return kernels


def kernel_columns(
    features: ArrayLike,
    neighbours: Any,
    columns: ArrayLike,
    alpha1: float,
    alpha2: float,
    kinds: Sequence[str] = GRAPH_KINDS,
) -> Floats:
    """The given columns of a graph's kernels, (len(kinds), n, len(columns)), without the n x n matrices."""
    graph = Landmarks.take(features, neighbours if set(kinds) != {"rbf"} else None)
    return kernels_between(graph, graph.subset(columns), alpha1, alpha2, kinds)


def kernels_between(
    samples: Landmarks, landmarks: Landmarks, alpha1: float, alpha2: float, kinds: Sequence[str] = GRAPH_KINDS
) -> Floats:
    """(len(kinds), len(samples), len(landmarks)), in blocks of rows that bound the working memory."""
    _check(alpha1, alpha2, kinds)
    if samples.features.shape[1] != landmarks.features.shape[1]:
        raise InputError(
            f"the samples have {samples.features.shape[1]} features, "
            f"but the landmarks have {landmarks.features.shape[1]}"
        )
    out = np.empty((len(kinds), len(samples), len(landmarks)), np.float32)
    if not out.size:
        return out
    if set(kinds) == {"rbf"}:
        landmarks = Landmarks.take(landmarks.features[: len(landmarks)], None)
    centre = landmarks.features[: len(landmarks)].mean(axis=0)
    columns = _Side(landmarks, centre, alpha1)
    step = max(_BLOCK // len(columns.x), PANEL)

    def fill(start: int) -> None:
        stop = min(start + step, len(samples))
        block = samples if step >= len(samples) else samples.subset(np.arange(start, stop))
        kernels = dict(zip(kinds, out[:, start:stop], strict=True))
        _rectangle(_Side(block, centre, alpha1), columns, alpha2, kernels)

    with workers() as run:
        run(fill, range(0, len(samples), step))
    return out


def _check(alpha1: float, alpha2: float, kinds: Sequence[str]) -> None:
    if not (0 <= alpha1 < 1e30 and 0 <= alpha2 < 1e30):
        raise InputError(f"alpha1 and alpha2 must be finite and not negative, not {alpha1} and {alpha2}")
    if not set(kinds) <= {*GRAPH_KINDS, "rbf"} or len(set(kinds)) < len(kinds):
        raise InputError(f"kernels must be different ones among dp, hd, mp and rbf, not {list(kinds)}")


class _Side:
    """The rows or the columns of a kernel: centred float32 features, and the scales for a unit diagonal."""

    def __init__(self, graph: Landmarks, centre: NDArray[np.floating], alpha1: float) -> None:
        self.count, self.starts, self.members = len(graph), graph.starts, graph.members
        self.alpha = np.float32(alpha1)
        self.x = np.ascontiguousarray(graph.features - centre, np.float32)
        self.norms = np.einsum("ij,ij->i", self.x, self.x)
        if not self.norms.max() < 1e37:
            raise InputError("the features are too large for float32 distances; scale them first")
        within = np.empty(self.count, np.float32)
        loops.mean_within(self.x, self.starts, self.members, self.alpha, within)
        share = 1 / np.diff(self.starts)
        self.scales = np.array([share, 1 / np.sqrt(1 + within), 1 / np.sqrt(1 + share**2)], np.float32)

    def pooled(self, source: Floats, start: int, how: int) -> Floats:
        """(columns of `source`, one panel of samples): its rows pooled over each sample's neighbours."""
        rows = np.empty((min(PANEL, self.count - start), source.shape[1]), np.float32)
        loops.pool(source, self.starts[start:], self.members, how, rows, 0)
        return _transposed(rows)


def _transposed(source: Floats, left: int = 0, shape: tuple[int, int] | None = None) -> Floats:
    """The transpose of `source`, or the part of it with this `shape` that starts at its column `left`."""
    columns, rows = shape or source.shape[::-1]
    target = np.empty((columns, rows), np.float32)
    loops.transpose(source, 0, left, rows, columns, target, 0, 0)
    return target


def _pool_all(similar: Floats, first: _Side, second: _Side, start: int, out: Floats, skip: int = 0) -> None:
    """Sum F (first, second) over pairs of neighbours into out[skip:] (second, first), for one panel."""
    sums = first.pooled(similar, start, SUM)
    loops.pool(sums, second.starts[skip:], second.members, SUM, out[skip:], start)


def _pool_nearest(distances: Floats, first: _Side, second: _Side, start: int, out: dict[str, Floats]) -> None:
    """Likewise from D: H into out["hd"] and the sums behind S into out["mp"]."""
    nearest = first.pooled(distances, start, LEAST)
    if "hd" in out:
        loops.pool(nearest, second.starts, second.members, LARGEST, out["hd"], start)
    if "mp" in out:
        similar = np.empty_like(nearest)
        loops.decay(nearest.reshape(1, -1), first.alpha, similar.reshape(1, -1))
        loops.pool(similar, second.starts, second.members, SUM, out["mp"], start)


def _finish(
    distances: Floats,
    rows: _Side,
    columns: _Side,
    start: int,
    stop: int,
    width: int,
    alpha2: float,
    out: dict[str, Floats],
    back: dict[str, Floats],
) -> None:
    """Turn out[kind][start:stop, :width] into kernels; `back` holds H and S of the other direction."""
    centres = np.empty((stop - start, width), np.float32)
    loops.decay(distances[start:stop], rows.alpha, centres)
    if "rbf" in out:
        out["rbf"][start:stop, :width] = centres
    shared = centres, start, rows.scales, columns.scales
    if "dp" in out:
        loops.finish_dp(out["dp"], *shared)
    if "hd" in out:
        loops.finish_hd(out["hd"], *shared, _transposed(back["hd"], start, centres.shape), np.float32(alpha2))
    if "mp" in out:
        loops.finish_mp(out["mp"], *shared, _transposed(back["mp"], start, centres.shape))


def _rectangle(rows: _Side, columns: _Side, alpha2: float, out: dict[str, Floats]) -> None:
    distances = rows.x @ columns.x.T
    loops.to_distances(distances, (rows.x, rows.norms), (columns.x, columns.norms), 0, *distances.shape)
    back = {kind: np.empty((columns.count, rows.count), np.float32) for kind in out.keys() & {"hd", "mp"}}
    if back:
        for start in range(0, rows.count, PANEL):
            _pool_nearest(distances, rows, columns, start, back)
        flipped = _transposed(distances)
        for start in range(0, columns.count, PANEL):
            _pool_nearest(flipped, columns, rows, start, out)
    if "dp" in out:
        similar = flipped.reshape(distances.shape) if back else np.empty_like(distances)
        loops.decay(distances, rows.alpha, similar)
        sums = np.empty((columns.count, rows.count), np.float32)
        for start in range(0, rows.count, PANEL):
            _pool_all(similar, rows, columns, start, sums)
        loops.transpose(sums, 0, 0, *sums.shape, out["dp"], 0, 0)
    for start in range(0, rows.count, _STRIP):
        stop = min(start + _STRIP, rows.count)
        _finish(distances, rows, columns, start, stop, columns.count, alpha2, out, back)
