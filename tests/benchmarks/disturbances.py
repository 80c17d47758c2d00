"""What dust, a rim, bleed-through, another exposure and empty fields do to a pixel model.

python -m tests.benchmarks.disturbances [SET ...]
"""

import sys

import numpy as np
from scipy import ndimage

from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.picture.picture import Picture
from tests.benchmarks.pixel_sets import MANY, Collection, collection
from tests.benchmarks.pixels import fitted

_CROP = 96
_HALO = 8


def speck(shape, random, share=0.005):
    """A disc that covers this share of the picture."""
    radius = np.sqrt(share * np.prod(shape) / np.pi)
    centre = random.uniform(radius, np.subtract(shape, radius))
    return np.hypot(*(np.indices(shape) - centre[:, None, None])) < radius


def saturated(shape, random):
    """Ten clusters of 3 x 3 pixels."""
    points = np.zeros(shape, bool)
    points[*random.integers(shape, size=(10, 2)).T] = True
    return ndimage.maximum_filter(points, 3)


def rim(shape, random):
    """What lies outside the largest ellipse in the picture."""
    return np.hypot(*(2 * np.indices(shape) / np.reshape(shape, (2, 1, 1)) - 1)) > 1


SPOTS = {
    "bright dust": (speck, 1023),
    "dark dust": (speck, 0),
    "saturated": (saturated, 4095),
    "rim": (rim, 0),
}


def predicted(model, arrays):
    results = [next(model.predict_planes(Picture.of(pixels), [0])) for pixels in arrays]
    return [result.mask for result in results], sum(bool(result.warnings) for result in results)


def spotted(data, model, plain, place, value):
    """The change of IoU away from the spots, and the number of warnings."""
    random, arrays, scored = np.random.default_rng(0), [], []
    for picture, truth in data.scored:
        spots = place(picture.shape, random)
        arrays.append(np.where(spots[..., None], np.float32(value), picture.read()))
        scored.append((picture, truth * ~ndimage.maximum_filter(spots, 2 * _HALO + 1)))
    masks, warned = predicted(model, arrays)
    elsewhere = Collection([], scored)
    return elsewhere.iou(masks) - elsewhere.iou(plain), warned


def empty_crops(data):
    """From each scored picture, the square farthest from its objects, if it holds none."""
    for picture, truth in data.scored:
        room = ndimage.distance_transform_cdt(np.pad(truth == truth.max(), 1))[1:-1, 1:-1]
        if room.max() > _CROP // 2:
            y, x = np.subtract(np.unravel_index(room.argmax(), room.shape), _CROP // 2)
            yield picture.read(0, np.s_[y : y + _CROP, x : x + _CROP])


def bleed_through(share=0.05):
    """The share of the nuclei called positive in controls, whose marker channel only shows the DNA stain.

    In the painted pictures of many/nuclei, the nuclei of the left half are made positive.
    """
    data, random = collection("nuclei"), np.random.default_rng(0)

    def assay(picture, positive):
        dna = picture.read()[..., 0]
        marker = 100 + dna * np.where(positive, 1, share) + random.normal(0, 1, dna.shape)
        return Picture.of(np.dstack([dna, marker]))

    painted = []
    for picture, labels in data.painted:
        left = np.indices(picture.shape)[1] < picture.shape[1] // 2
        painted.append((assay(picture, left), np.choose(labels, [0, 1 + left, 3]).astype(np.uint8)))
    model = fitted(Collection(painted, []), PixelOptions(), [0])[0]
    for name, positive in (("negative", False), ("positive", True)):
        said = np.concatenate(
            [
                next(model.predict_planes(assay(one, positive), [0])).mask[truth == 1]
                for one, truth in data.scored
            ]
        )
        print(f"{name} controls: {np.mean(said == 2):.1%} positive, {np.mean(said == 1):.1%} negative")


def report(data, model):
    arrays = [picture.read() for picture, _ in data.scored]
    plain, warned = predicted(model, arrays)
    row = [f"IoU {data.iou(plain):.3f} ({warned} of {len(arrays)} warned)"]
    for name, (place, value) in SPOTS.items():
        row.append("{} {:+.3f} ({})".format(name, *spotted(data, model, plain, place, value)))
    for gain in (0.5, 2, 1 / 16, 16):
        masks, warned = predicted(model, [np.rint(pixels * np.float32(gain)) for pixels in arrays])
        row.append(f"x{gain} {data.iou(masks) - data.iou(plain):+.3f} ({warned})")
    masks, warned = predicted(model, empty_crops(data))
    if masks:
        row.append(
            f"{len(masks)} empty crops {np.mean(np.not_equal(masks, model.ids[-1])):.2%} object ({warned})"
        )
    return "; ".join(row)


if __name__ == "__main__":
    for name in sys.argv[1:] or MANY:
        data = collection(name)
        print(name, report(data, fitted(data, PixelOptions(), [0])[0]), sep=": ", flush=True)
    bleed_through()
