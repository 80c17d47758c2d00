"""The rows of the speed benchmark for the graph kernels and LMNN."""

import subprocess
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier

from regionmetric import LMNN, graph_kernels
from regionmetric.learn.kernels import bandwidths
from tests.benchmarks.timing import Row, race, threads

KERNELS = "`graph_kernels`: all three, 1,500 x 148 float32, 6 neighbours"


def random_graph(count=1500, degree=6):
    """Neighbours drawn from anywhere, which is the worst case for the cache."""
    random = np.random.default_rng(0)
    members = np.array([random.choice(count, degree, replace=False) for _ in range(count)])
    adjacency = sparse.csr_array(
        (np.ones(members.size), members.ravel(), np.arange(count + 1) * degree), (count,) * 2
    )
    return random.normal(size=(count, 148)).astype(np.float32), adjacency


def kernels():
    features, adjacency = random_graph()
    alphas = bandwidths(features)

    def ours():
        return graph_kernels(features, adjacency, *alphas)

    seconds, peer_seconds, found, plain = race(ours, lambda: rbf_kernel(features, gamma=alphas[0]), 31)
    other = features.copy()  # numpy would halve the work of a product with its own transpose
    again, product, *_ = race(ours, lambda: features @ other.T, 31)
    nearest = cKDTree(places := np.random.default_rng(0).random((len(features), 2))).query(places, 7)[1][
        :, 1:
    ]
    spatial = sparse.csr_array((np.ones(nearest.size), nearest.ravel(), np.arange(0, nearest.size + 1, 6)))
    local, peer, *_ = race(
        lambda: graph_kernels(features, spatial, *alphas), lambda: rbf_kernel(features, gamma=alphas[0]), 31
    )
    expected = plain + (adjacency @ (adjacency @ plain).T) / 36
    error = np.abs(found["dp"] - expected / np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))).max()
    return Row(
        KERNELS,
        "one scikit-learn `rbf_kernel`",
        seconds,
        peer_seconds,
        agrees=error < 2e-4,
        agreement=f"DP built from the peer's kernel differs by {error:.0e}",
        at_most=1.5,
        note=f"{again / product:.1f} times the bare float32 matrix product ({1000 * product:.1f} ms); "
        f"{local / peer:.2f} of the peer's time on a spatial graph",
    )


def kernel_threads():
    features, adjacency = random_graph()
    alphas = bandwidths(features)

    def on(count):
        numba.set_num_threads(count)
        return graph_kernels(features, adjacency, *alphas)

    with threads(2):
        seconds, peer_seconds, two, one = race(lambda: on(2), lambda: on(1), 51, time.perf_counter)
    same = all(np.array_equal(two[kind], one[kind]) for kind in one)
    agreement = "identical" if same else "different"
    return Row(
        "`graph_kernels` on 2 threads, wall time",
        "1 thread",
        seconds,
        peer_seconds,
        same,
        agreement,
        faster=1.7,
    )


def lmnn(interpreter):
    features, labels = load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(1).permutation(len(labels)), [1200])

    def accuracy(components):
        embedded = features @ components.T
        return KNeighborsClassifier(3).fit(embedded[train], labels[train]).score(embedded[test], labels[test])

    seconds, _, ours, _ = race(lambda: LMNN(3, 20).fit(features[train], labels[train]), lambda: None, 5)
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "given.npz"), Path(folder, "answer.npz")
        np.savez(given, features=features[train], labels=labels[train])
        subprocess.run(
            [interpreter, Path(__file__).with_name("metric_learn_peer.py"), given, answer], check=True
        )
        with np.load(answer) as peer:
            peer_seconds, peer_accuracy = float(peer["seconds"]), accuracy(peer["components"])
    own_accuracy = accuracy(ours.components_)
    return Row(
        "`LMNN` on 1,200 digits, 20 components",
        "metric-learn 0.7",
        seconds,
        peer_seconds,
        agrees=own_accuracy >= peer_accuracy - 0.005,
        agreement=f"3-NN accuracy on the other 597: {own_accuracy:.3f} against {peer_accuracy:.3f}",
        faster=30,
    )


ROWS = {"kernels": kernels, "kernels-threads": kernel_threads, "lmnn": lmnn}
