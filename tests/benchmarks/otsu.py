"""`predict` on GlaS, with all outputs, against the Otsu recipe: `python -m tests.benchmarks.otsu MODEL`."""

import resource
import sys
import tempfile
import time

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import color, feature, filters, segmentation

from tests.benchmarks.timing import data_folder
from tests.listing import list_images
from tests.workflow_runs import regionmetric


def recipe(path):
    stain = filters.gaussian(color.rgb2hed(np.array(Image.open(path).convert("RGB")))[..., 0], 1)
    mask = ndimage.binary_opening(stain > filters.threshold_otsu(stain), iterations=2)
    distance, markers = ndimage.distance_transform_edt(mask), np.zeros(mask.shape, int)
    peaks = feature.peak_local_max(distance, min_distance=5)
    markers[*peaks.T] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, markers, mask=mask)


if __name__ == "__main__":
    folder, started = data_folder() / "glas" / "images", time.process_time()
    for path in list_images(folder).values():
        recipe(path)
    theirs = time.process_time() - started
    with tempfile.TemporaryDirectory() as out:
        regionmetric("predict", sys.argv[1], folder, "-o", out, "--cores", "1", timeout=None)
    ours = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"predict: {ours:.1f} CPU s; the recipe: {theirs:.1f}; {ours / theirs:.2f} times")
