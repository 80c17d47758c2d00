"""Dense DINOv2 features of a photo, pooled over regions or sampled at points."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse

from regionmetric.regions.networks import load_network
from regionmetric.settings.networks import DeepSettings

# Both networks were trained on ImageNet's channel statistics.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# Neighbouring tiles share at least this many patches, so that no patch is seen only at a tile's edge.
_OVERLAP = 4
_PIXELS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class PatchGrid:
    """Features on a regular grid that covers the whole photo, whatever the photo's size."""

    patches: np.ndarray
    """(rows, columns, d) float32."""
    summary: np.ndarray
    """(d,) float32: the class token, averaged over the tiles."""

    def at(self, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """(n, d) features at `points`, (n, 2) as x, y in the pixels of a photo of `shape`; bilinear."""
        weights = self._weights(points[:, 1], points[:, 0], shape)
        return weights @ self.patches.reshape(-1, self.patches.shape[2])

    def pool(self, labels: np.ndarray) -> np.ndarray:
        """(n, d) means of the interpolated features over the regions 0..n-1 of `labels`, (h, w).

        `labels` covers the photo at any resolution. A number that it lacks gets zeros.
        """
        flat = labels.ravel()
        count, cells = int(flat.max()) + 1, self.patches.shape[0] * self.patches.shape[1]
        shares = sparse.csr_array((count, cells), dtype=np.float32)
        for start in range(0, flat.size, _PIXELS_AT_ONCE):
            owner = flat[start : start + _PIXELS_AT_ONCE]
            pixel = np.arange(owner.size)
            members = sparse.csr_array((np.ones(owner.size, np.float32), (owner, pixel)), (count, owner.size))
            y, x = np.divmod(start + pixel, labels.shape[1])
            shares = shares + members @ self._weights(y, x, labels.shape)
        areas = np.maximum(shares.sum(axis=1), 1)[:, None]
        return (shares @ self.patches.reshape(cells, -1)) / areas

    def _weights(self, y: np.ndarray, x: np.ndarray, shape: tuple[int, ...]) -> sparse.csr_array:
        """(n, rows * columns): each position's share of its four nearest patches."""
        rows, columns = self.patches.shape[:2]
        corners = list(product(_between(y, shape[0], rows), _between(x, shape[1], columns)))
        index = np.stack([row * columns + column for (row, _), (column, _) in corners], axis=1)
        share = np.stack([vertical * horizontal for (_, vertical), (_, horizontal) in corners], axis=1)
        starts = np.arange(0, index.size + 1, 4)
        return sparse.csr_array((share.ravel(), index.ravel(), starts), (len(y), rows * columns))


def patch_features(
    photo: np.ndarray, settings: DeepSettings, scale: float = 1.0, max_patches: int = 40_000, tile: int = 37
) -> PatchGrid:
    """DINOv2's last layer over `photo`, (h, w, 3) uint8.

    The photo is resized by `scale`, so that a patch of 14 network pixels covers 14 / scale of the photo's,
    and further if it would have more than `max_patches`. The network sees overlapping tiles of at most
    `tile` patches a side (37 is the size that it was trained at), which bounds its memory.
    """
    model = load_network("dinov2", settings)
    import torch

    step = model.config.patch_size
    rows, columns = grid_shape(photo.shape, scale / step, max_patches)
    resized = Image.fromarray(photo).resize((columns * step, rows * step), Image.Resampling.BICUBIC)
    total = np.zeros((rows, columns, model.config.hidden_size), np.float32)
    weight = np.zeros((rows, columns, 1), np.float32)
    summaries = []
    for (top, bottom), (left, right) in product(tile_spans(rows, tile), tile_spans(columns, tile)):
        pixels = network_input(resized.crop((left * step, top * step, right * step, bottom * step)), model)
        with torch.inference_mode():
            tokens = model(pixel_values=pixels).last_hidden_state[0].cpu().numpy()
        taper = np.outer(_taper(bottom - top), _taper(right - left))[..., None]
        total[top:bottom, left:right] += taper * tokens[1:].reshape(bottom - top, right - left, -1)
        weight[top:bottom, left:right] += taper
        summaries.append(tokens[0].copy())
    total /= weight
    return PatchGrid(total, np.mean(summaries, axis=0))


def network_input(image: Image.Image, model: Any) -> Any:
    """`image` as a normalised (1, 3, h, w) tensor on the model's device."""
    import torch

    pixels = (np.asarray(image, np.float32) / 255 - _MEAN) / _DEVIATION
    return torch.from_numpy(pixels.transpose(2, 0, 1)[None].copy()).to(model.device)


def grid_shape(shape: tuple[int, ...], patches_per_pixel: float, max_patches: int) -> tuple[int, int]:
    """Rows and columns of patches for a photo of `shape`: at least 1 each, at most `max_patches` in all."""
    density = min(patches_per_pixel, (max_patches / (shape[0] * shape[1])) ** 0.5)
    short = max(1, round(min(shape[:2]) * density))
    long = max(1, min(round(max(shape[:2]) * density), max_patches // short))
    return (short, long) if shape[0] <= shape[1] else (long, short)


def tile_spans(length: int, tile: int) -> list[tuple[int, int]]:
    """The fewest equal, overlapping spans of at most `tile` that cover 0..length."""
    if length <= tile:
        return [(0, length)]
    overlap = min(_OVERLAP, tile // 4)
    count = -(-(length - overlap) // (tile - overlap))
    size = -(-(length - overlap) // count) + overlap
    starts = [index * (length - size) // (count - 1) for index in range(count)]
    return [(start, start + size) for start in starts]


def _taper(length: int) -> np.ndarray:
    """Weights that rise from a tile's edges, so that tiles blend without a seam."""
    rising = np.arange(1, length + 1, dtype=np.float32)
    return np.minimum(np.minimum(rising, rising[::-1]), _OVERLAP + 1)


def _between(pixel: np.ndarray, pixels: int, patches: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Along one axis, the patches before and after each pixel's centre, with their weights."""
    position = np.clip((pixel + 0.5) * (patches / pixels) - 0.5, 0, patches - 1)
    before = position.astype(np.int64)
    beyond = (position - before).astype(np.float32)
    return [(before, 1 - beyond), (np.minimum(before + 1, patches - 1), beyond)]
