import os
import platform
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import sparse
from scipy.spatial.distance import pdist

from regionmetric import InputError, graph_kernels
from regionmetric.files.records import from_record, to_record
from regionmetric.learn import kernel_loops, kernels
from regionmetric.learn.kernels import Landmarks, bandwidths, kernel_columns, kernels_between
from tests.reference import nime as literal

KINDS = ("dp", "hd", "mp", "rbf")


def random_graph(count, width=5, degree=3, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(count, width)), sparse.csr_array(
        random.random((count, count)) < degree / count
    )


def assert_literal(features, adjacency, alphas):
    expected = literal.graph_kernels(features, adjacency, *alphas)
    for kind, kernel in graph_kernels(features, adjacency, *alphas).items():
        assert kernel.dtype == np.float32
        np.testing.assert_allclose(kernel, expected[kind], atol=2e-4)
        np.testing.assert_array_equal(kernel, kernel.T)
    columns = np.arange(len(features))[::-2]
    found = kernel_columns(features, adjacency, columns, *alphas, KINDS)
    np.testing.assert_allclose(found, [expected[kind][:, columns] for kind in KINDS], atol=2e-4)


def test_a_path_of_three_worked_by_hand():
    path = sparse.csr_array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    found = graph_kernels([[0.0], [1.0], [3.0]], path, np.log(2), np.log(3))
    # f(0, 1) = 1/2, f(1, 2) = 1/16, f(0, 2) = 1/512; sample 0 has the neighbours {1}, and sample 1 {0, 2}.
    assert found["dp"][0, 1] == pytest.approx((1 / 2 + 9 / 32) / np.sqrt(2 * (1 + 513 / 1024)), abs=1e-5)
    assert found["hd"][0, 1] == pytest.approx((1 / 2 + 1 / 9 / 2) / np.sqrt(2 * 1.25), abs=1e-5)
    assert found["mp"][0, 1] == pytest.approx((1 / 2 + 1 / 2 + 9 / 32) / 3, abs=1e-5)


@given(st.integers(1, 20), st.integers(1, 9), st.integers(0, 8), st.floats(0.1, 10), st.integers(0, 999))
def test_small_graphs_equal_the_equations(count, width, degree, scale, seed):
    features, adjacency = random_graph(count, width, degree, seed)
    assert_literal(features, adjacency, bandwidths(features, scale))


def test_a_graph_of_several_panels_equals_the_equations():
    features, adjacency = random_graph(139, 148, 6)
    assert_literal(features.astype(np.float32), adjacency, bandwidths(features))


@pytest.mark.parametrize("case", ["offset", "duplicates", "far clusters", "constant"])
def test_float32_keeps_its_digits(case):
    features, adjacency = random_graph(30, 40, 1.5)
    alphas = bandwidths(features)
    if case == "offset":
        features += 1e7
    elif case == "duplicates":
        features = features[np.arange(30) % 4]
    elif case == "far clusters":
        features[::2] += 1000
    else:
        features[:] = 3
    assert_literal(features, adjacency, alphas)


def test_only_the_pattern_of_the_adjacency_counts():
    features, _ = random_graph(3)
    plain = sparse.csr_array([[0, 1, 1], [1, 0, 0], [0, 0, 0]])
    untidy = sparse.csr_matrix(([5.0, 1, 1, 0.2, 0], [2, 1, 1, 0, 1], [0, 3, 4, 5]), shape=(3, 3))
    for form in (untidy, untidy.tocoo(), plain.toarray()):
        np.testing.assert_equal(
            graph_kernels(features, form, 0.1, 0.3), graph_kernels(features, plain, 0.1, 0.3)
        )
    assert untidy.nnz == 5


def test_reordering_the_samples_reorders_the_kernels():
    features, adjacency = random_graph(400)
    order = np.random.default_rng(1).permutation(400)
    assert bandwidths(features) == bandwidths(features[order])
    moved = graph_kernels(features[order], adjacency[order][:, order], 0.1, 0.3)
    for kind, kernel in graph_kernels(features, adjacency, 0.1, 0.3).items():
        np.testing.assert_allclose(moved[kind], kernel[np.ix_(order, order)], atol=1e-5)


@pytest.mark.parametrize("kinds", [KINDS, ("dp",), ("hd",), ("mp", "rbf"), ("rbf",)])
def test_blocks_against_landmarks_of_other_graphs(kinds, monkeypatch):
    monkeypatch.setattr(kernels, "_BLOCK", 1)
    graphs = [random_graph(count, seed=count) for count in (150, 90, 20)]
    features = np.concatenate([graph[0] for graph in graphs])
    whole = graph_kernels(features, sparse.block_diag([graph[1] for graph in graphs]), 0.1, 0.3)
    whole["rbf"] = graph_kernels(features, None, 0.1, 0.3)["dp"]
    parts = [Landmarks.take(*graphs[1], np.arange(70)), Landmarks.take(*graphs[2], [4, 2, 4])]
    landmarks = from_record(Landmarks, to_record(Landmarks.join(parts)))
    expected = np.array([whole[kind][:150, [*range(150, 220), 244, 242, 244]] for kind in kinds])
    samples = Landmarks.take(*graphs[0])
    np.testing.assert_allclose(kernels_between(samples, landmarks, 0.1, 0.3, kinds), expected, atol=1e-5)
    some = kernels_between(samples.subset([9, 3]), landmarks, 0.1, 0.3, kinds)
    np.testing.assert_allclose(some, expected[:, [9, 3]], atol=1e-5)


def test_bandwidths_follow_the_median_distance_of_unequal_samples():
    features, _ = random_graph(50)
    width = 2 * np.median(pdist(features))
    assert bandwidths(features, 2) == pytest.approx((1 / width**2, 1 / width))
    assert bandwidths([[0]] * 9 + [[4]]) == (1 / 16, 1 / 4)
    assert bandwidths(np.ones((5, 2))) == (1, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, a: graph_kernels(np.where(x > 1, np.nan, x), a, 1, 1), r"nan in row \d+, column"),
        (lambda x, a: graph_kernels(x[0], a, 1, 1), "shape"),
        (lambda x, a: graph_kernels(x[:5], a, 1, 1), "5 x 5 adjacency"),
        (lambda x, a: graph_kernels(x, a, -1, 1), "alpha1"),
        (lambda x, a: graph_kernels(x * 1e25, a, 1, 1), "too large"),
        (lambda x, a: graph_kernels(np.zeros((20_001, 1)), None, 1, 1), "too many"),
        (lambda x, a: kernel_columns(x, a, [10], 1, 1), r"0\.\.9"),
        (lambda x, a: kernel_columns(x, a, [1], 1, 1, ["ck"]), "among dp"),
        (lambda x, a: kernels_between(Landmarks.take(x, a), Landmarks.take(x[:, :2], a), 1, 1), "5 features"),
        (lambda x, a: Landmarks(x, np.array([0, 1]), np.array([10])).validate(), "damaged"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(*random_graph(10))


def test_the_exponential_is_accurate_and_never_subnormal():
    x = np.append(np.linspace(0, 40, 5000), [100, 1e30]).astype(np.float32)[None]
    out = np.empty_like(x)
    kernel_loops.decay(x, np.float32(1), out)
    np.testing.assert_allclose(out, np.exp(-x.astype(np.float64)), rtol=1e-5, atol=1e-17)
    assert out[0, 0] == 1
    assert out.min() > np.finfo(np.float32).tiny


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")
@pytest.mark.parametrize(
    ("name", "instruction"),
    [("decay", "pslld"), ("finish_hd", "r?sqrtps"), ("pool", "minps"), ("to_distances", "cmp[a-z]*ps")],
)
def test_inner_loops_are_vectorised(name, instruction):
    graph_kernels(*random_graph(3), 1, 1)
    cached = getattr(kernel_loops, name)
    fresh = njit(fastmath=True, error_model="numpy")(cached.py_func)  # cached code cannot be inspected
    fresh.compile(cached.signatures[0])
    assert re.search(rf"\tv?{instruction}\t", fresh.inspect_asm(fresh.signatures[0]))


THREADED = """
import hashlib
import numpy as np
from scipy import sparse
from regionmetric.learn.kernel_metric import fit_metric
from regionmetric.learn.kernels import graph_kernels, kernel_columns
from regionmetric.learn.linear_metric import fit_linear
from regionmetric.settings.learn import NimeSettings

random = np.random.default_rng(0)
x, graph = random.normal(size=(2500, 40)), sparse.random_array((2500, 2500), density=0.002, random_state=0)
columns, y = kernel_columns(x, graph, np.arange(300), 0.01, 0.1), x[:300, 0] > 0
results = [
    *graph_kernels(x, graph, 0.01, 0.1).values(),
    fit_metric(columns[:, :300], columns[:, :300], y, NimeSettings()).decision(columns),
    fit_linear(x[:300], y, NimeSettings()).decision(x),
]
print([hashlib.sha256(result.tobytes()).hexdigest() for result in results])
"""


def test_one_and_two_threads_give_the_same_bits():
    def run(count):
        names = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], str(count))
        return subprocess.check_output([sys.executable, "-c", THREADED], env=os.environ | names)

    assert run(1) == run(2) != b""
