"""Convex active contours (Nguyen et al. 2012): edge-weighted total variation with a region term."""

import warnings

import numpy as np
from numba import njit
from scipy import ndimage
from scipy.special import softmax

from regionmetric.models.segment.methods.pixel_grid import geodesic_shares, on_pixels
from regionmetric.models.segment.methods.seed_colours import mixture_costs

REGION_WEIGHT = 0.05
COLOUR_SHARE = 0.2
_STEPS = 50
_CHECKS = 100
_GAP = 0.01  # the duality gap that ends the search, as a share of the contour's weighted length


def convex_contour(photo: np.ndarray, seeds: np.ndarray, seed: int = 0) -> np.ndarray:
    """Each class against the rest; a pixel goes to the class with the largest relaxed indicator.

    The mix of colour and geodesic evidence is a constant here, where the paper sets it by how far the colour
    models differ, and the solver is primal-dual in place of split Bregman.
    """
    chances = softmax(-mixture_costs(photo, seeds, seed), axis=1)
    geodesic = 2 * geodesic_shares(chances, seeds) - 1
    against = COLOUR_SHARE * (1 - 2 * chances) + (1 - COLOUR_SHARE) * geodesic
    planes = np.moveaxis(photo, 2, 0).astype(np.float32)
    slope = sum(ndimage.gaussian_gradient_magnitude(plane, 0.7) ** 2 for plane in planes)
    stiffness = 1 / (1 + slope / (np.mean(slope) + 1e-6))
    classes = chances.shape[1]
    costs = REGION_WEIGHT * against.T.reshape(classes, *seeds.shape)
    codes = range(1 if classes == 2 else classes)
    inside = [relaxed_indicator(costs[code], stiffness, seeds == code, seeds >= 0) for code in codes]
    return (inside[0] < 0.5).astype(np.intp) if classes == 2 else np.argmax(inside, axis=0)


def relaxed_indicator(
    cost: np.ndarray, stiffness: np.ndarray, own: np.ndarray, fixed: np.ndarray
) -> np.ndarray:
    """The u in [0, 1] that minimises the sum of stiffness |grad u| + cost u, with u = `own` where `fixed`."""
    problem = cost, stiffness, own & fixed, own | ~fixed
    cost, stiffness, low, high = (np.ascontiguousarray(array, np.float32) for array in problem)
    u = np.clip(cost < 0, low, high).astype(np.float32, order="C")
    ahead = np.pad(u, ((0, 1), (0, 1)), mode="edge")
    flow = np.zeros((2, *ahead.shape), np.float32)
    for _ in range(_CHECKS):
        _primal_dual(u, ahead, flow, (cost, stiffness, low, high))
        down, right = np.diff(u, axis=0, append=u[-1:]), np.diff(u, axis=1, append=u[:, -1:])
        length = (stiffness * np.hypot(down, right)).sum(dtype=np.float64)
        pressure = cost - np.diff(flow[0, :, 1:], axis=0) - np.diff(flow[1, 1:], axis=1)
        gap = length + (cost * u - pressure * np.where(pressure > 0, low, high)).sum(dtype=np.float64)
        if gap <= _GAP * max(length, 1):
            return u
    warnings.warn(
        f"convex-contour did not converge in {_STEPS * _CHECKS} steps", RuntimeWarning, stacklevel=2
    )
    return u


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _primal_dual(u: np.ndarray, ahead: np.ndarray, flow: np.ndarray, problem: tuple) -> None:
    """Chambolle-Pock steps. `ahead` repeats its last row and column; `flow` has zeros before its first."""
    (height, width), (cost, stiffness, low, high) = u.shape, problem
    primal, dual = np.float32(0.5), np.float32(0.25)  # their product times |grad|^2 = 8 may not pass 1
    for _ in range(_STEPS):
        for y in range(height):
            for x in range(width):
                down = flow[0, y + 1, x + 1] + dual * (ahead[y + 1, x] - ahead[y, x])
                right = flow[1, y + 1, x + 1] + dual * (ahead[y, x + 1] - ahead[y, x])
                shrink = stiffness[y, x] / max(stiffness[y, x], np.sqrt(down * down + right * right))
                flow[0, y + 1, x + 1], flow[1, y + 1, x + 1] = down * shrink, right * shrink
            for x in range(width):
                falling = flow[0, y + 1, x + 1] - flow[0, y, x + 1]
                outflow = falling + flow[1, y + 1, x + 1] - flow[1, y + 1, x]
                new = min(max(u[y, x] + primal * (outflow - cost[y, x]), low[y, x]), high[y, x])
                ahead[y, x], u[y, x] = new + new - u[y, x], new
            ahead[y, width] = ahead[y, width - 1]
        for x in range(width):
            ahead[height, x] = ahead[height - 1, x]


segment = on_pixels(convex_contour)
