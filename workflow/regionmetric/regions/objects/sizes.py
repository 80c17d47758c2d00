"""The typical size among the pieces of a mask."""

import numpy as np


def usual(values: np.ndarray, radii: np.ndarray) -> float:
    """The median over pieces, weighted by radius so that neither specks nor one giant decide it."""
    return float(np.quantile(values, 0.5, weights=radii, method="inverted_cdf"))
