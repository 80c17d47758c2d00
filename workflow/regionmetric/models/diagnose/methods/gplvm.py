"""The Gaussian process latent variable model (Lawrence 2005), as an embedding of cells.

Simplified: it is fitted on a random few hundred cells, and other cells are placed by kernel ridge regression
from features to latent positions, not by optimising each one's likelihood.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from regionmetric.models.diagnose.classifiers import EMBEDDING_SIZE
from regionmetric.models.diagnose.methods.embedded_lmca import KernelPcaLMCA

_CELLS = 250
_STEPS = 40  # stopped early on purpose: the embedding is kept near its PCA start
_LEAST_NOISE = 1e-3


def objective(
    parameters: NDArray[np.floating], x: NDArray[np.floating]
) -> tuple[float, NDArray[np.floating]]:
    """The negative log posterior and its gradient.

    `parameters` holds the latent positions Z (n, q), flat, then the logarithms of the signal s and noise v:
    d/2 log|K| + tr(K^-1 X X')/2 + |Z|^2/2, with K = s exp(-|z_i - z_j|^2 / 2q) + v I.
    """
    n, dimensions = x.shape
    latent, (signal, noise) = parameters[:-2].reshape(n, -1), np.exp(parameters[-2:])
    width = latent.shape[1]
    smooth = signal * np.exp(-cdist(latent, latent, "sqeuclidean") / (2 * width))
    factor = cho_factor(smooth + noise * np.eye(n))
    inverse = cho_solve(factor, np.eye(n))
    solved = inverse @ x
    value = dimensions * np.log(np.diag(factor[0])).sum() + ((solved * x).sum() + (latent**2).sum()) / 2
    by_kernel = (dimensions * inverse - solved @ solved.T) / 2
    pull = by_kernel * smooth
    by_latent = 2 * (pull @ latent - pull.sum(axis=1)[:, None] * latent) / width + latent
    return float(value), np.concatenate([by_latent.ravel(), [pull.sum(), noise * np.trace(by_kernel)]])


class GPLVM:
    """Fitted on the scaled features `x`."""

    def __init__(self, x: NDArray[np.floating], components: int, seed: int):
        chosen = x[np.random.default_rng(seed).permutation(len(x))[:_CELLS]].astype(float)
        centred = chosen - chosen.mean(axis=0)
        left, strength, _ = np.linalg.svd(centred, full_matrices=False)
        start = (left * strength)[:, :components]
        start /= max(start.std(), 1e-6)
        bounds = [(None, None)] * start.size + [(np.log(_LEAST_NOISE), -np.log(_LEAST_NOISE))] * 2
        flat, options = np.concatenate([start.ravel(), [0, -1]]), {"maxiter": _STEPS}
        found = minimize(objective, flat, (centred,), "L-BFGS-B", jac=True, bounds=bounds, options=options)
        self.latent = found.x[:-2].reshape(start.shape)
        self.placer = KernelRidge(alpha=0.01, kernel="rbf", gamma=0.1 / x.shape[1]).fit(chosen, self.latent)

    def transform(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        return self.placer.predict(x).reshape(len(x), -1)


class GplvmLMCA(KernelPcaLMCA):
    @cached_property
    def embedding(self) -> GPLVM:
        return GPLVM(self.training.x, EMBEDDING_SIZE, self.training.seed)
