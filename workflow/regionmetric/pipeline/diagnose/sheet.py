"""A run's images with their labels, and what the trials say of them."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from regionmetric.files.records import Record
from regionmetric.models.diagnose.diagnosis import Call
from regionmetric.models.diagnose.labels import UNDECIDED
from regionmetric.pipeline.diagnose import scores as scoring
from regionmetric.pipeline.diagnose.arguments import Image
from regionmetric.pipeline.diagnose.records import Called
from regionmetric.pipeline.study.certainty import Sample, group_numbers, warn_of_ungrouped
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.text import word_key

WRONG_UNWARNED = "wrong_without_warning"
UNSCORED = "unscored"


class TrialCall(NamedTuple):
    """What one method says of one image."""

    item: int
    trial: Trial
    call: Call


class Sheet:
    def __init__(self, images: list[Image], classes: list[str], design: Design) -> None:
        self.images, self.classes, self._design = images, classes, design
        codes = {word_key(label): code for code, label in enumerate(classes)}
        self.truth = np.array([codes.get(word_key(image.label or ""), -1) for image in images])
        self.seen = np.array([image.sources[0].seen for image in images])
        self.has_slides = any(image.sources[0].parts for image in images)
        self._load = cache(
            lambda unit: unit.load(Called, "calls", "cell_classes", "cell_pairs", "in_log_odds")
        )

    def record(self, trial: Trial) -> Called:
        """Without the cells' scores and the weights."""
        return self._load(trial.unit)

    def calls(self, trials: Sequence[Trial]) -> list[TrialCall]:
        calls = [
            TrialCall(item, trial, call)
            for trial in trials
            for item, call in zip(trial.test, self.record(trial).calls, strict=True)
        ]
        return sorted(calls, key=lambda call: call.item)

    @cached_property
    def _scorable(self) -> set[int]:
        """The labelled images that are new to the model, and have cells at some sweep point."""
        calls = self.calls([t for t in self._design.trials if t.role == "outer" and not t.unit.failure])
        with_cells = {item for item, _, call in calls if call.score is not None or call.undecided}
        return {item for item in with_cells if self.truth[item] >= 0 and not self.seen[item]}

    def _scorable_calls(self, trials: Sequence[Trial]) -> list[TrialCall]:
        return [call for call in self.calls(trials) if call.item in self._scorable]

    def _made(self, calls: Sequence[TrialCall]) -> list[tuple[Call, bool]]:
        """The calls that name a label, each with whether it is right."""
        return [
            (call, call.label == self.classes[self.truth[item]])
            for item, _, call in calls
            if call.score is not None
        ]

    def scored(self, trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray]:
        """The truth and scores of the scorable images. Those without a call have NaN."""
        calls = self._scorable_calls(trials)
        scores = np.array([list(call.scores.values()) for _, _, call in calls])
        return self.truth[[call.item for call in calls]], scores.reshape(len(calls), len(self.classes))

    def calibration(self, trials: Sequence[Trial]) -> Record:
        """The confidence of each call of an image, and whether it is right. Only log odds imply one."""
        calls = [call for call in self._scorable_calls(trials) if self.record(call.trial).in_log_odds]
        made = [(call, right) for call, right in self._made(calls) if call.tile_count is None]
        return {
            "confidence": np.array([scoring.confidence_of(call.leads) for call, _ in made], float),
            "right": np.array([right for _, right in made], bool),
        }

    def sample(self, tested: Mapping[str, Sequence[Trial]]) -> Sample:
        """Of each method's trials, which call every scorable image once."""
        names = [self.images[item].group for item in sorted(self._scorable)]
        warn_of_ungrouped(names)
        groups = group_numbers(names)
        return Sample(names, {m: scoring.image_estimates(*self.scored(t), groups) for m, t in tested.items()})

    def measure(self, trials: Sequence[Trial]) -> dict[str, float]:
        """The scores, and the numbers of labelled images that they leave out or count as wrong."""
        scores = scoring.image_scores(*self.scored(trials))
        names, table = self.cell_table(trials)
        if names:
            scores |= scoring.cell_scores(table)
        labelled = [call for call in self.calls(trials) if self.truth[call.item] >= 0]
        new = [call for call in labelled if not self.seen[call.item]]
        scores[UNDECIDED] = sum(call.undecided for _, _, call in new)
        scores[WRONG_UNWARNED] = sum(
            not (right or call.warnings) for call, right in self._made(self._scorable_calls(trials))
        )
        if unscored := sum(call.item not in self._scorable for call in new):
            scores[UNSCORED] = unscored
        if len(new) < len(labelled):
            scores[SEEN] = len(labelled) - len(new)
        return scores

    def curves(self, trials: Sequence[Trial]) -> Record:
        """The ROC curve of each class against the rest, the calibration, and the confusion tables."""
        (truth, scores), (names, table) = self.scored(trials), self.cell_table(trials)
        count = len(self.classes)
        undecided = np.isnan(scores).any(axis=1)
        ranks = scoring.ranking(truth, scores)
        return {
            "roc": [np.array(scoring.roc_curve(truth == code, ranks[:, code])) for code in range(count)],
            "calibration": self.calibration(trials),
            "confusion": scoring.confusion(truth[~undecided], scores[~undecided].argmax(axis=1), count),
            "undecided": np.bincount(truth[undecided], minlength=count),
            "cell_classes": names,
            "cell_confusion": table,
        }

    def cell_classes(self, trials: Sequence[Trial]) -> list[str]:
        """The classes that any of these fits gives to cells, in the order of the fit that knows the most."""
        learned = [self.record(call.trial).cell_classes for call in self.calls(trials)]
        learned.sort(key=len, reverse=True)
        return list({word_key(name): name for names in learned for name in names}.values())

    def cell_table(self, trials: Sequence[Trial]) -> tuple[list[str], np.ndarray]:
        """The classes and the confusion table of the cells that have a label.

        Both are empty if the method knows none of those labels, as when its cells took their images' labels.
        """
        fits = [self.record(trial) for trial in trials]
        pairs = [pair for fit in fits for pair in fit.cell_pairs]
        known = {word_key(name) for fit in fits for name in fit.cell_classes}
        if known.isdisjoint(word_key(true) for true, _, _ in pairs):
            pairs = []
        names = {word_key(name): name for name in [p[0] for p in pairs] + [p[1] for p in pairs]}
        codes = {key: code for code, key in enumerate(sorted(names))}
        table = np.zeros((len(codes), len(codes)), np.int64)
        for true, called, count in pairs:
            table[codes[word_key(true)], codes[word_key(called)]] += count
        return [names[key] for key in codes], table
