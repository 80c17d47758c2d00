"""Reading a set with true outlines, and scoring objects against them."""

import time

import numpy as np

from regionmetric.files.marks.objects import read_objects
from regionmetric.files.pictures.photos import open_picture
from regionmetric.regions.objects.scores import score_objects
from tests.benchmarks.timing import data_folder


def files_by_stem(folder):
    return {path.stem: path for path in sorted((data_folder() / folder).iterdir())}


def outlined(name):
    """Each picture and its true objects, by the file's stem."""
    instances = files_by_stem(f"{name}/instances")
    pictures = {stem: open_picture(path) for stem, path in files_by_stem(f"{name}/images").items()}
    return {stem: (picture, read_objects(instances[stem], picture)) for stem, picture in pictures.items()}


def report(name, find, cases):
    """Each case is an argument of `find`, and the true objects."""
    start = time.process_time()
    objects = [find(given) for given, _ in cases]
    seconds = time.process_time() - start
    megapixels = sum(truth.size for _, truth in cases) / 1e6
    scores = [score_objects(ids, truth) for ids, (_, truth) in zip(objects, cases, strict=True)]
    f1, quality, error = np.mean([(s.f1, s.panoptic_quality, abs(s.count_error)) for s in scores], axis=0)
    print(
        f"{name}: F1 {f1:.3f}, panoptic quality {quality:.3f}, count error {error:.1%}, "
        f"{sum(s.count for s in scores)} objects for {sum(s.true_count for s in scores)}, "
        f"{seconds / len(cases):.2f} CPU s an image, {seconds / megapixels:.2f} a megapixel; "
        f"by image {[round(s.panoptic_quality, 2) for s in scores]}",
        flush=True,
    )
