"""Train on one lab's colon and call the other's: `python -m tests.benchmarks.labs [FEATURES METHOD]`.

Each model is then adapted with five images of each class, ten times over, and scored on the images of the
other patients. Last, it meets crchisto's tiles without epithelium, which are tissue of kinds never seen.
"""

import math
import sys

import numpy as np
from sklearn.metrics import roc_auc_score

import regionmetric as rm
from regionmetric.files.tables.sheets import read_sheet
from regionmetric.models.diagnose.examples import LabelledImage
from tests.benchmarks.timing import data_folder

PIXEL_SIZES = {"glas": 0.62, "torino": 1.2, "crchisto": 0.55}
DRAWS, EACH = 10, 5


def lab(name):
    """Its pictures, labels and patients. An image without a patient is its own."""
    rows = read_sheet(data_folder() / name / "sheet.csv", "diagnose")
    pictures = [rm.open_picture(row.image, pixel_size=PIXEL_SIZES[name]) for row in rows]
    return (
        pictures,
        np.array([row.labels[0] for row in rows]),
        np.array([row.group or row.id for row in rows]),
    )


def calls_of(model, described):
    return [model.predict_features(cells).call for cells in described]


def summary(calls, labels):
    right = np.array([call.label for call in calls]) == labels
    scores = np.array([call.score or 0 for call in calls])
    warned = np.array([bool(call.warnings) for call in calls])
    sure = np.abs(scores) >= math.log(9)
    return (
        f"accuracy {right.mean():.3f}, AUC {roc_auc_score(labels == 'malignant', scores):.3f}; "
        f"of {len(calls)}, {sum(call.undecided for call in calls)} undecided, {warned.sum()} warned, "
        f"{(~right & ~warned).sum()} wrong without a warning; "
        f"{right[sure].sum()} of {sure.sum()} right at 90%"
    )


def adapted_accuracies(model, pictures, described, labels, patients):
    """(draws, 2): before and after."""
    before = np.array([call.label for call in calls_of(model, described)]) == labels
    accuracies = []
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        drawn = np.concatenate(
            [
                random.choice(np.flatnonzero(labels == label), EACH, replace=False)
                for label in np.unique(labels)
            ]
        )
        examples = [
            model.collect(model.describe(pictures[i], copies=True), LabelledImage(str(i), labels[i]))
            for i in drawn
        ]
        tested = np.flatnonzero(~np.isin(patients, patients[drawn]))
        calls = calls_of(model.adapt_examples(examples), [described[i] for i in tested])
        accuracies.append((before[tested].mean(), np.mean([call.label for call in calls] == labels[tested])))
    return np.array(accuracies)


def main(first, second, features="handcrafted", method="nime-plus"):
    model = rm.Diagnoser(method, settings={"features": features}).fit(*lab(first))
    pictures, labels, patients = lab(second)
    described = [model.describe(picture) for picture in pictures]
    print(f"{first} to {second}: {summary(calls_of(model, described), labels)}", flush=True)
    if (features, method) != ("handcrafted", "nime-plus"):
        return
    before, after = adapted_accuracies(model, pictures, described, labels, patients).T
    print(
        f"  adapted: from {before.mean():.3f} to {after.mean():.3f} ({after.min():.3f} to {after.max():.3f})"
    )
    pictures, labels, _ = lab("crchisto")
    calls = [
        model.predict(picture).call
        for picture, label in zip(pictures, labels, strict=True)
        if label == "none"
    ]
    silent = sum(call.label == "malignant" and not call.warnings for call in calls)
    print(
        f"  of {len(calls)} tiles without epithelium, "
        f"{sum(call.score is None for call in calls)} get no call, "
        f"and {silent} are malignant without a warning",
        flush=True,
    )


if __name__ == "__main__":
    for pair in (("glas", "torino"), ("torino", "glas")):
        main(*pair, *sys.argv[1:])
