"""The colours of each class, as the segmentation rivals learn them from seeds."""

import numpy as np
from scipy import ndimage

_MOST_EXAMPLES = 5000
_REACH = 20  # pixels from the unmarked area; a trimap's far corners say little about the boundary
_BINS = 32
_COMPONENTS = 5


def examples(photo: np.ndarray, seeds: np.ndarray) -> list[np.ndarray]:
    """For each class, (m, 3) colours spread evenly over its seeds that lie near unmarked pixels."""
    near = ndimage.maximum_filter(seeds < 0, 2 * _REACH + 1)
    found = []
    for code in range(seeds.max() + 1):
        own = seeds == code
        colours = photo[own & near] if (own & near).any() else photo[own]
        found.append(colours[:: -(-len(colours) // _MOST_EXAMPLES)].astype(np.float64))
    return found


def histogram_costs(photo: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(pixels, k) negative log-likelihoods under smoothed RGB histograms."""
    bins = tuple(photo.reshape(-1, 3).T // (256 // _BINS))
    costs = []
    for colours in examples(photo, seeds):
        counts = np.histogramdd(colours, _BINS, [(0, 256)] * 3)[0]
        costs.append(-np.log(ndimage.gaussian_filter(counts / len(colours), 1.0) + 1e-6)[bins])
    return np.column_stack(costs)


def mixture_costs(photo: np.ndarray, seeds: np.ndarray, seed: int) -> np.ndarray:
    """(pixels, k) negative log-likelihoods under mixtures of five Gaussians."""
    from sklearn.mixture import GaussianMixture

    pixels = photo.reshape(-1, 3).astype(np.float64)
    costs = []
    for colours in examples(photo, seeds):
        count = min(_COMPONENTS, len(np.unique(colours, axis=0)))
        mixture = GaussianMixture(count, reg_covar=10.0, tol=1e-2, random_state=seed)
        mixture.fit(colours if len(colours) > 1 else colours[[0, 0]])
        # A colour unlike any class's seeds is evidence for none of them.
        costs.append(-np.logaddexp(mixture.score_samples(pixels), np.log(1e-2 / 256**3)))
    return np.column_stack(costs)
