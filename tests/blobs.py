"""Generated label images of round objects, and noisy pictures of them."""

import numpy as np
from scipy import ndimage


def balls(shape, centres, radii, aspect=1):
    """Ids from 1. Where balls overlap, a voxel goes to the nearer. A step in z is `aspect` pixels long."""
    steps = np.array([aspect, 1, 1][-len(shape) :])
    grid = np.moveaxis(np.indices(shape), 0, -1)
    radii = np.broadcast_to(radii, len(centres))
    away = np.array(
        [np.linalg.norm((grid - c) * steps, axis=-1) / r for c, r in zip(centres, radii, strict=True)]
    )
    return np.where(away.min(axis=0) <= 1, away.argmin(axis=0) + 1, 0).astype(np.int32)


def scattered(shape, count, radius, seed, aspect=1):
    """Up to `count` balls, some of which touch."""
    random, centres = np.random.default_rng(seed), []
    steps = np.array([aspect, 1, 1][-len(shape) :])
    for centre in random.uniform(radius / steps, shape - radius / steps, (20 * count, len(shape))):
        if all(np.linalg.norm((centre - other) * steps) > 1.8 * radius for other in centres):
            centres.append(centre)
    return balls(shape, centres[:count], radius, aspect)


def glowing(objects, seed, channels=1):
    """(..., channels) uint16. Only the last channel shows the objects."""
    pixels = np.random.default_rng(seed).normal(1000, 10, (*objects.shape, channels))
    pixels[..., -1] += ndimage.gaussian_filter(200.0 * (objects > 0), 1, axes=(-2, -1))
    return pixels.astype(np.uint16)
