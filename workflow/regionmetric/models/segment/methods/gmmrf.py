"""GMMRF (Blake et al. 2004): a graph cut with Gaussian mixtures, and a contrast scale fitted to the photo."""

import numpy as np

from regionmetric.models.segment.methods.pixel_grid import cut, fitted_affinity, grid_edges, on_pixels
from regionmetric.models.segment.methods.seed_colours import mixture_costs

SMOOTHNESS = 150.0


def gmmrf(photo: np.ndarray, seeds: np.ndarray, seed: int = 0) -> np.ndarray:
    """The smoothness is a constant here; the paper learns it by pseudo-likelihood."""
    edges, lengths = grid_edges(photo.shape)
    weights = SMOOTHNESS * fitted_affinity(photo, edges) / lengths
    return cut(mixture_costs(photo, seeds, seed), seeds, edges, weights)


segment = on_pixels(gmmrf)
