"""Geodesic graph cut (Price, Morse and Cohen 2010): geodesic distance to the seeds in the unary term."""

import numpy as np
from scipy.special import softmax

from regionmetric.models.segment.methods.pixel_grid import (
    cut,
    fitted_affinity,
    geodesic_shares,
    grid_edges,
    on_pixels,
)
from regionmetric.models.segment.methods.seed_colours import histogram_costs

SMOOTHNESS = 5.0
COLOUR_WEIGHT = 0.2


def geodesic_cut(photo: np.ndarray, seeds: np.ndarray, seed: int = 0) -> np.ndarray:
    """Where the geodesics are sure they rule; where they nearly tie, the photo's edges place the boundary.

    The balance of the terms is a constant here; the paper scales it by the colour models' error on the seeds.
    """
    chances = softmax(-histogram_costs(photo, seeds), axis=1)
    shares = geodesic_shares(chances, seeds)
    sureness = 1 - 2 * shares.min(axis=1)
    costs = sureness[:, None] * shares + COLOUR_WEIGHT * (1 - chances)
    edges, lengths = grid_edges(photo.shape)
    weights = SMOOTHNESS * (1 + sureness[edges].mean(axis=1)) * fitted_affinity(photo, edges) / lengths
    return cut(costs, seeds, edges, weights)


segment = on_pixels(geodesic_cut)
