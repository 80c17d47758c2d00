"""Splitting against true outlines: python -m tests.benchmarks.split [strokes|truth]."""

import sys

import numpy as np
from PIL import Image
from scipy import ndimage

import regionmetric
from regionmetric.regions.objects.parts import connected_parts
from regionmetric.regions.objects.split import split_objects
from tests.benchmarks.outlines import files_by_stem, outlined, report


def from_strokes(train, test):
    """The masks of a pixel model that learned from the strokes in `train`."""
    training, seeds = outlined(train), files_by_stem(f"{train}/seeds")
    model = regionmetric.PixelModel().fit([training[stem][0] for stem in seeds], list(seeds.values()))
    sets = {
        test: [case for stem, case in outlined(test).items() if stem not in seeds],
        f"the painted images of {train}": [training[stem] for stem in seeds],
    }
    for name, cases in sets.items():
        results = [(model.predict(picture), truth) for picture, truth in cases]
        report(f"{name}, unsplit", lambda result: result.objects, results)
        report(f"{name}, split", lambda result: result.split(result.picture).objects, results)


def from_true_masks():
    """Cracks and the objects of photos should stay whole."""
    sets = {}
    for name in ("many/nuclei", "monuseg/test"):
        sets[name] = [(truth > 0, truth) for _, truth in outlined(name).values()]
    for name, key in (("many/cracks", 1), ("grabcut", 255)):
        masks = [np.array(Image.open(path)) == key for path in files_by_stem(f"{name}/truth").values()]
        sets[name] = [(mask, ndimage.label(mask, np.ones((3, 3)))[0]) for mask in masks]
    for name, cases in sets.items():
        report(f"true masks of {name}, unsplit", connected_parts, cases)
        report(f"true masks of {name}, split", split_objects, cases)


if __name__ == "__main__":
    if "truth" not in sys.argv:
        from_strokes("many/nuclei", "many/nuclei")
        from_strokes("cells/embryos/train", "cells/embryos/test")
    if "strokes" not in sys.argv:
        from_true_masks()
