"""Describe each cell by its shape, stain, texture and crowding.

A feature's name starts with its family. Stain and texture are measured in the nucleus and in two Gaussian
windows around it, "near" and "far". Every length scales with the nuclei's diameter, so that features of
images at different magnifications are comparable.
"""

import numpy as np
from numpy.typing import NDArray

from regionmetric.picture.filters import smooth
from regionmetric.regions.cell_graph import crowding
from regionmetric.regions.cell_windows import STAINS, Windows
from regionmetric.regions.objects.pooling import Moments, totals
from regionmetric.regions.stains import separate
from regionmetric.regions.texture import PATTERN_BINS
from regionmetric.regions.tiles import cell_tiles, inside, pixels_of

Columns = dict[str, NDArray[np.floating]]


def describe_cells(
    photo: NDArray[np.uint8],
    unmix: NDArray[np.float32],
    labels: NDArray[np.int32],
    centres: NDArray[np.float64],
    diameter: float,
    counted: NDArray[np.bool_] | None = None,
) -> tuple[list[str], NDArray[np.float32]]:
    """Names (d) and values (n, d) for n >= 1 cells; cell i has the id i + 1 in `labels`.

    Pixels that are not `counted` are left out of the windows, as is what lies beyond the image's edge.
    """
    pixels = pixels_of(centres, photo.shape)
    step = max(1, round(diameter / 3))
    features: Columns = {}
    axes, local_id = np.zeros(len(centres), complex), np.zeros(len(centres) + 1, np.int32)
    for tile in cell_tiles(photo.shape, margin=int(10 * diameter), step=step):
        cells = inside(pixels, tile.kept)
        if not len(cells):
            continue
        local_id[cells + 1] = np.arange(1, len(cells) + 1)
        window, here = labels[tile.read], pixels[cells] - tile.origin
        nuclear = window > 0
        pool = _Pool(window, nuclear, local_id, here, diameter)
        local_id[cells + 1] = 0
        windows = Windows(
            np.ones_like(nuclear) if counted is None else counted[tile.read], here, diameter, step
        )
        stains = separate(photo[tile.read], unmix)
        shape, axes[cells] = _shape(pool, stains[0])
        found = shape | _stain(pool, windows, stains, nuclear) | _texture(pool, windows, stains)
        for name, values in found.items():
            if name not in features:
                features[name] = np.zeros(len(centres), np.float32)
            features[name][cells] = values
    features |= crowding(centres, axes, diameter)
    return list(features), np.column_stack(list(features.values())).astype(np.float32)


class _Pool:
    """Averages images over the nuclei of one tile. `local_id` numbers those from 1, and others 0."""

    def __init__(
        self,
        labels: NDArray[np.int32],
        nuclear: NDArray[np.bool_],
        local_id: NDArray[np.int32],
        pixels: NDArray[np.intp],
        diameter: float,
    ):
        self.pixels, self.diameter = pixels, diameter
        places = np.flatnonzero(nuclear)
        cell = local_id.take(labels.take(places))
        # Each centre counts once more, so that a cell whose pixels others have taken still has one.
        self.cell = np.concatenate([cell[cell > 0] - 1, np.arange(len(pixels))])
        self.places = np.concatenate([places[cell > 0], pixels[:, 0] * labels.shape[1] + pixels[:, 1]])
        self.moments = Moments(len(pixels), 2)
        self.moments.add(self.cell, np.column_stack(np.divmod(self.places, labels.shape[1])))
        self.area = self.moments.area

    def mean(self, values: NDArray) -> NDArray[np.floating]:
        """The mean for each nucleus of `values`, one for each of its pixels."""
        return totals(self.cell, values, len(self.area)) / self.area


def _shape(pool: _Pool, haematoxylin: NDArray[np.float32]) -> tuple[Columns, NDArray[np.complexfloating]]:
    """Moments of the outline, and the stain's curvature at the centre, which needs no outline."""
    (yy, xy), (_, xx) = pool.moments.covariance().transpose(1, 2, 0) / pool.diameter**2
    spread = xx + yy + 1 / (6 * pool.diameter**2)  # a pixel has a spread of its own
    axes = (xx - yy + 2j * xy) / spread
    major, minor = (np.sqrt(spread * (1 + sign * np.abs(axes)) / 2) for sign in (1, -1))
    area = pool.area / pool.diameter**2
    features = {
        "shape.area": np.log(area),
        "shape.length": 4 * major,
        "shape.width": 4 * minor,
        "shape.elongation": np.abs(axes),
        "shape.ellipse_fill": np.minimum(area / (4 * np.pi * major * minor), 1),
    }
    for size, width in (("small", 0.15), ("large", 0.35)):
        blurred = smooth(haematoxylin, width * pool.diameter)
        reach = max(1, round(width * pool.diameter))
        offsets = np.array([-reach, 0, reach])
        rows = np.clip(pool.pixels[:, :1] + offsets, 0, blurred.shape[0] - 1)
        columns = np.clip(pool.pixels[:, 1:] + offsets, 0, blurred.shape[1] - 1)
        patch = blurred[rows[:, :, None], columns[:, None, :]]
        across, down = patch[:, 1] @ [-1, 2, -1], patch[:, :, 1] @ [-1, 2, -1]
        ridge = np.hypot(across - down, (patch @ [-1, 0, 1]) @ [-1, 0, 1] / 2)
        features |= {
            f"shape.blob_{size}": across + down,
            f"shape.ridge_{size}": ridge / (np.abs(across + down) + ridge + 0.01),
            f"stain.centre_{size}": patch[:, 1, 1],
        }
    return features, axes


def _stain(pool: _Pool, windows: Windows, stains: NDArray[np.float32], nuclear: NDArray[np.bool_]) -> Columns:
    features: Columns = {}
    around = windows.stains(stains, nuclear)
    for name, stain in zip(STAINS, stains, strict=True):
        inner = stain.take(pool.places)
        moments = {"nucleus": (pool.mean(inner), pool.mean(inner * inner))}
        moments |= {place: (means[name], means[f"{name}_square"]) for place, means in around.items()}
        for place, (mean, square) in moments.items():
            features[f"stain.{name}_{place}"] = mean
            features[f"stain.{name}_deviation_{place}"] = np.sqrt(np.abs(square - mean**2))
        for place, means in around.items():
            features[f"stain.{name}_between_{place}"] = means[f"{name}_between"] / (means["between"] + 0.01)
    for place, means in around.items():
        features[f"stain.unstained_{place}"] = np.sqrt(means["unstained"])
        features[f"crowding.nuclear_share_{place}"] = 1 - means["between"]
    grain = stains[0].take(pool.places) - features["stain.haematoxylin_nucleus"][pool.cell]
    square = grain * grain
    features["texture.chromatin_skew"] = pool.mean(square * grain) / (pool.mean(square) + 1e-3) ** 1.5
    return features


def _texture(pool: _Pool, windows: Windows, stains: NDArray[np.float32]) -> Columns:
    """Band energies, the coherence of edges, and local binary patterns, at three scales."""
    features: Columns = {}
    density = finer = stains[0] + stains[1]
    for scale, size in (("fine", 1 / 12), ("medium", 1 / 6), ("coarse", 1 / 3)):
        blurred = smooth(density, size * pool.diameter)
        around = windows.texture(finer, blurred, max(1, round(size * pool.diameter)))
        energies = {"nucleus": pool.mean(np.abs(finer.take(pool.places) - blurred.take(pool.places)))}
        for place, energy in (energies | {place: means["energy"] for place, means in around.items()}).items():
            features[f"texture.energy_{scale}_{place}"] = np.log(energy + 1e-3)
        for place, means in around.items():
            coherent = np.hypot(means["straight"], means["diagonal"])
            features[f"texture.coherence_{scale}_{place}"] = coherent / (means["edges"] + 1e-6)
        for place, means in around.items():
            for code in range(PATTERN_BINS):
                features[f"texture.pattern{code}_{scale}_{place}"] = np.sqrt(means[f"pattern{code}"])
        finer = blurred
    return features
