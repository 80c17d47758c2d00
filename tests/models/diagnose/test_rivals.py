"""Each rival of the diagnose job does what defines it."""

import numpy as np
from scipy.optimize import approx_fprime, nnls
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.fitting import Case, fit_weights
from regionmetric.models.diagnose.methods import forests, gplvm
from regionmetric.models.diagnose.methods.multimodal_src import MultimodalSRC, modalities, sparse_code
from regionmetric.models.diagnose.methods.two_step import TwoStep
from regionmetric.settings.load import check
from tests.generated_cells import NAMES, QUICK, tissue

CLASSES = ["benign", "malignant"]


def fitted(method, make, **settings):
    cases = [Case(make(seed % 2, seed), CLASSES[seed % 2]) for seed in range(12)]
    return fit_weights(method, cases, CLASSES, check(QUICK | settings, "test"))


def cell_accuracy(method, make):
    model = fitted(method, make)
    return np.mean(
        [model.predict(make(seed % 2, seed))[1].argmax(axis=1) == seed % 2 for seed in range(20, 30)]
    )


def rings(label, seed):
    rng = np.random.default_rng(seed)
    points = (1 + 2 * label + rng.normal(0, 0.2, 30)) * np.exp(2j * np.pi * rng.random(30))
    return CellFeatures(
        rng.random((30, 2)), NAMES[:2], np.column_stack([points.real, points.imag]).astype(np.float32)
    )


def test_lmca_and_its_embedded_forms_bend_where_lmnn_is_linear():
    assert cell_accuracy("lmnn", rings) < 0.75
    for method in ("lmca", "kpca-lmca", "gplvm-lmca"):
        assert cell_accuracy(method, rings) > 0.95, method


def test_lmnn_shrinks_the_features_that_are_noise():
    model = fitted("lmnn", lambda label, seed: tissue(3 * label, seed))
    weights = np.linalg.norm(model.parts.cells.metric.components, axis=0)
    assert weights[::2].min() > 1.5 * weights[1::2].max()


def test_neighbours_help_the_methods_that_use_them():
    def faint(label, seed):
        return tissue(0.7 * label, seed)

    assert cell_accuracy("smoothed-forest", faint) > cell_accuracy("pca-forest", faint) + 0.1
    assert cell_accuracy("nime-dp", faint) > cell_accuracy("lmca", faint) + 0.1


def test_pooling_sees_a_difference_in_spread_alone():
    def uneven(label, seed):
        cells = tissue(0, seed)
        return CellFeatures(cells.centres, NAMES, (cells.values - cells.values.mean(axis=0)) * (1 + label))

    model = fitted("pooled", uneven)
    assert [model.predict(uneven(seed % 2, seed))[0].argmax() for seed in range(20, 26)] == [0, 1] * 3


def test_citation_knn_follows_the_closest_pair_of_cells():
    def marked(label, seed):
        cells = tissue(0, seed, count=8)
        cells.values[0] = 4 * label - 2
        return cells

    model = fitted("citation-knn", marked)
    assert [model.predict(marked(seed % 2, seed))[0].argmax() for seed in range(20, 26)] == [0, 1] * 3


def test_pca_forest_splits_along_the_principal_axes():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    x = rng.normal(size=(200, 60)) + y[:, None]
    pipeline = forests.pca_forest(x, y, [], 0)
    assert pipeline[-1].n_features_in_ == 40 and pipeline[-1].feature_importances_.argmax() == 0


def test_two_step_rates_the_telling_features_highest():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 2
    x = rng.normal(size=(1200, 24))
    x[:, [3, 11, 17]] += 1.2 * y[:, None]
    model = TwoStep(x[:900], y[:900], [], 0)
    assert model.rating[[3, 11, 17]].min() > 0.7 > np.median(model.rating)
    assert (model.predict_proba(x[900:]).argmax(axis=1) == y[900:]).mean() > 0.8


def test_the_sparse_code_solves_the_non_negative_lasso():
    rng = np.random.default_rng(0)
    atoms, x = rng.normal(size=(6, 20)) / 20**0.5, rng.normal(size=(1, 20))
    # With independent atoms, the penalty is a shift of the target.
    exact = nnls(atoms.T, x[0] - 0.1 * np.linalg.pinv(atoms) @ np.ones(6))[0]
    assert (exact == 0).any()
    np.testing.assert_allclose(sparse_code(x, atoms)[0], exact, atol=1e-3)


def test_two_modalities_outvote_the_third():
    assert [list(columns) for columns in modalities([*NAMES, "crowding.a"])] == [[0, 1, 6], [2, 3], [4, 5]]
    x = np.array([[1.0, 0] * 3, [0, 1.0] * 3])
    model = MultimodalSRC(x, np.arange(2), NAMES, 0)
    assert model.predict_proba(np.array([[1.0, 0, 1, 0, 0, 1], [1, 0, 0, 1, 0, 1]])).argmax(1).tolist() == [
        0,
        1,
    ]


def test_the_gplvm_has_the_right_gradient_and_unrolls_an_arc():
    rng = np.random.default_rng(0)
    x, start = rng.normal(size=(8, 3)), rng.normal(size=18)
    numeric = approx_fprime(start, lambda at: gplvm.objective(at, x)[0], 1e-7)
    np.testing.assert_allclose(gplvm.objective(start, x)[1], numeric, rtol=1e-3, atol=1e-4)
    angle = rng.uniform(-1.9, 1.9, (60, 1))
    arc = np.hstack([np.sin(angle), np.cos(angle)]) + rng.normal(0, 0.02, (60, 2))
    latent = gplvm.GPLVM(arc, 1, 0).transform(arc)
    assert spearmanr(pdist(latent), pdist(angle))[0] > spearmanr(pdist(arc[:, :1]), pdist(angle))[0] + 0.01
