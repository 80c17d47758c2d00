"""Objects against true outlines: python -m tests.benchmarks.objects nuclei|held-out|monuseg [deep]."""

import sys
import time

import numpy as np

from regionmetric.files.marks.objects import read_objects
from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.segment.objects.examples import collect
from regionmetric.models.segment.objects.model import ObjectWeights
from regionmetric.regions.objects.scores import score_objects
from tests.benchmarks.timing import data_folder

HELD_OUT = (2, 5, 8, 12)


def outlined(name):
    folder = data_folder() / name
    pictures = {path.stem: open_picture(path) for path in sorted((folder / "images").iterdir())}
    return [(one, read_objects(folder / "instances" / f"{stem}.png", one)) for stem, one in pictures.items()]


def report(name, find, cases):
    start = time.process_time()
    found = [find(given) for given, _ in cases]
    seconds = (time.process_time() - start) / len(cases)
    scores = [score_objects(one, truth) for one, (_, truth) in zip(found, cases, strict=True)]
    f1, quality, error = np.mean([(s.f1, s.panoptic_quality, abs(s.count_error)) for s in scores], axis=0)
    print(
        f"{name}: F1 {f1:.3f}, panoptic quality {quality:.3f}, count error {error:.1%}, "
        f"{sum(s.count for s in scores)} objects for {sum(s.true_count for s in scores)}, "
        f"{seconds:.2f} CPU s an image; quality by image {[round(s.panoptic_quality, 2) for s in scores]}"
    )


def learn(name, deep):
    cases = outlined("many/nuclei" if name == "nuclei" else "monuseg/train")
    if name == "nuclei":
        train, test = cases[:2], cases[2:]
    elif name == "held-out":
        train, test = [c for i, c in enumerate(cases) if i not in HELD_OUT], [cases[i] for i in HELD_OUT]
    else:
        train, test = cases, outlined("monuseg/test")
    start = time.process_time()
    model = ObjectWeights.fit([collect(*case) for case in train], deep=deep)
    print(f"trained in {time.process_time() - start:.0f} CPU s; {model.thresholds}")
    report(name, lambda picture: model.predict(picture)[0][0], test)


if __name__ == "__main__":
    learn(sys.argv[1], "deep" in sys.argv)
