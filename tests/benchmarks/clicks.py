"""Classes of cells from a few clicks: python -m tests.benchmarks.clicks --help."""

import argparse
import time

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from regionmetric import Measurer
from regionmetric.files.marks.clicks import read_clicks
from regionmetric.models.measure.classes.classifier import CellClassifier
from regionmetric.models.measure.classes.clicks import clicked_labels
from regionmetric.models.measure.methods import METHODS
from regionmetric.models.measure.records import Clicks, Description, Examples
from regionmetric.settings.run import Settings
from tests.benchmarks.timing import data_folder


def labelled(measurer, image, objects, points):
    """All objects of an image with their true classes."""
    measurements = measurer.measure(image, objects, describe=True)
    labels, _ = clicked_labels(measurements, Clicks(*read_clicks(points)))
    return Examples(measurements.description, labels)


def crchisto(measurer):
    """The tiles to click in, the tiles to score, and the clicks of each class."""
    folder = data_folder() / "crchisto"
    train, test = [], []
    for number in range(1, 101):
        cells = folder / "cells" / f"img{number}.csv"
        tile = labelled(measurer, folder / "images" / f"img{number}.jpg", cells, cells)
        (train if number % 3 == 1 else test).append(tile)
    return train, test, 25


def ki67(measurer):
    folder = data_folder() / "ki67"
    names = ("images/field{}.jpg", "instances/field{}.png", "points/field{}.csv")
    fields = [labelled(measurer, *(folder / name.format(number) for name in names)) for number in range(5)]
    return fields[:1], fields[1:], 10


def with_few_labels(pictures, each, seed):
    labels = np.array([label for picture in pictures for label in picture.labels])
    random = np.random.default_rng(seed)
    kept = np.zeros(len(labels), bool)
    for name in np.unique(labels[labels != ""]):
        kept[random.choice(np.flatnonzero(labels == name), each, replace=False)] = True
    parts = np.split(
        np.where(kept, labels, ""), np.cumsum([len(picture.labels) for picture in pictures[:-1]])
    )
    return [
        Examples(picture.description, part.tolist()) for picture, part in zip(pictures, parts, strict=True)
    ]


def score(name, train, test, each, options):
    true = np.array([label for picture in test for label in picture.labels])
    known = true != ""
    for method in options.methods:
        scores = []
        for seed in range(options.draws):
            classifier = CellClassifier.fit(with_few_labels(train, each, seed), method, Settings())
            chances = np.concatenate([classifier.chances(picture.description) for picture in test])
            pair = true[known], np.array(classifier.classes)[chances.argmax(axis=1)][known]
            scores.append((accuracy_score(*pair), f1_score(*pair, average="macro")))
        accuracy, f1 = np.transpose(scores)
        print(
            f"{name}, {method}, {known.sum()} cells: accuracy {accuracy.mean():.3f} ({accuracy.min():.3f} to "
            f"{accuracy.max():.3f}), macro F1 {f1.mean():.3f} ({f1.min():.3f} to {f1.max():.3f})",
            flush=True,
        )


def speed(method, count, features):
    """Random features of objects in no order, with 100 clicks."""
    random = np.random.default_rng(0)
    values = random.standard_normal((count, features), np.float32)
    centres = random.uniform(0, 30 * count**0.5, (count, 3)) * [1, 1, 0]
    description = Description(
        [str(number) for number in range(features)], values, centres, np.zeros(count, int)
    )
    examples = [Examples(description, list("abcd" * 25) + [""] * (count - 100))]
    CellClassifier.fit(examples, method, Settings()).chances(description, np.arange(1))
    start = time.process_time()
    classifier = CellClassifier.fit(examples, method, Settings())
    fitted = time.process_time()
    classifier.chances(description)
    print(
        f"{method}, {count} objects, {features} features: fit {fitted - start:.3f} CPU s, "
        f"chances {time.process_time() - fitted:.3f}"
    )


def main():
    sets = {"crchisto": crchisto, "ki67": ki67}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=[*sets, "speed"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--features", choices=["handcrafted", "dinov2"], default="handcrafted")
    parser.add_argument("--draws", type=int, default=4)
    parser.add_argument("--objects", type=int, default=5000, help="for speed")
    options = parser.parse_args()
    for name in options.sets:
        if name == "speed":
            for method in options.methods:
                speed(method, options.objects, 138 if options.features == "handcrafted" else 522)
        else:
            score(name, *sets[name](Measurer(features=options.features)), options)


if __name__ == "__main__":
    main()
