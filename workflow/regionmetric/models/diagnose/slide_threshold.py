"""Where a slide's call falls, from the scores of slides whose patients were held out."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from regionmetric.models.diagnose.classifiers import Floats, Indices
from regionmetric.models.diagnose.weights import SlideThreshold
from regionmetric.text import listed

FEWEST_PATIENTS = 3  # of each label; with fewer, even a perfect order of the slides is likely by chance
_CHANCE = 0.05
_LEAST_ODDS = 2  # as for a close call of an image


def without_ground(classes: Sequence[str], fault: str) -> SlideThreshold:
    """The threshold of a model that calls no slide."""
    return SlideThreshold(np.zeros(len(classes)), 0, fault)


def too_few_patients(y: Indices, patients: Indices, classes: Sequence[str]) -> str:
    """Words for the labels `y` of slides that too few `patients` have; empty if all have enough."""
    rare = [label for code, label in enumerate(classes) if len(set(patients[y == code])) < FEWEST_PATIENTS]
    if not rare:
        return ""
    return f"fewer than {FEWEST_PATIENTS} patients had usable training slides labelled {listed(rare)}"


def choose_threshold(scores: Floats, y: Indices, patients: Indices, classes: Sequence[str]) -> SlideThreshold:
    """From the (n, classes) leads of held-out slides, and their labels `y`."""
    if fault := too_few_patients(y, patients, classes):
        return without_ground(classes, fault)
    # A patient's slides of one label are one piece of evidence.
    cases, case_of = np.unique(np.column_stack([patients, y]), axis=0, return_inverse=True)
    means = np.array([scores[case_of == case].mean(axis=0) for case in range(len(cases))])
    slope, offsets = _calibration(np.minimum(scores, 0), y, case_of)
    if slope <= 0 or _by_chance(means, cases[:, 1]) > _CHANCE:
        fault = "in training, the slides of held-out patients were not told apart better than by chance"
        return without_ground(classes, fault)
    return SlideThreshold(offsets / slope, math.log(_LEAST_ODDS) / slope)


def _by_chance(scores: Floats, y: Indices) -> float:
    """The p-value of the label whose slides rank best (Mann and Whitney), corrected for the number tried."""
    from scipy.stats import mannwhitneyu

    codes = [1] if scores.shape[1] == 2 else range(scores.shape[1])
    tests = [mannwhitneyu(scores[y == c, c], scores[y != c, c], alternative="greater") for c in codes]
    return len(tests) * float(min(test.pvalue for test in tests))


def _calibration(odds: Floats, y: Indices, case_of: Indices) -> tuple[float, Floats]:
    """The slope and each label's offset that turn the (n, classes) `odds` into log probabilities.

    Labels weigh alike, and so do the cases of a label. As in Platt's scaling, a label's target is the less
    sure the fewer cases it has, so a few slides that happen to lie apart leave a band between them.
    """
    from scipy.optimize import minimize

    labels = odds.shape[1]
    counts = np.array([len(set(case_of[y == code])) for code in range(labels)])[y, None]
    targets = (np.eye(labels)[y] * counts + 1) / (counts + labels)
    weighted = targets / counts / np.bincount(case_of)[case_of, None]

    def loss(weights: Floats) -> float:
        return -float((weighted * log_softmax(weights[0] * odds + np.r_[0, weights[1:]], axis=1)).sum())

    fitted = minimize(loss, np.zeros(labels)).x
    return float(fitted[0]), np.r_[0, fitted[1:]]
