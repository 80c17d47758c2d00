"""Graph cut (Boykov and Jolly 2001): colour histograms, and edges that are cheap to cut at a contrast."""

import numpy as np

from regionmetric.models.segment.methods.pixel_grid import contrasts, cut, grid_edges, on_pixels
from regionmetric.models.segment.methods.seed_colours import histogram_costs

SMOOTHNESS = 200.0
NOISE = 10.0  # the RGB distance that still counts as no edge


def graph_cut(photo: np.ndarray, seeds: np.ndarray, seed: int = 0) -> np.ndarray:
    """The minimum cut of the pixels; alpha-expansion for more than two classes."""
    edges, lengths = grid_edges(photo.shape)
    weights = SMOOTHNESS * np.exp(-contrasts(photo, edges) / (2 * NOISE**2)) / lengths
    return cut(histogram_costs(photo, seeds), seeds, edges, weights)


segment = on_pixels(graph_cut)
