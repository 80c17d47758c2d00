"""Classify objects for the page with a `Measurer`, whose steps it keeps as the workflow's cache does."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.digests import digest_of
from regionmetric.models.measure.measurer import Measurer
from regionmetric.models.measure.records import Clicks, Examples
from regionmetric.paint.clicks.folder import ClickFolder, SavedClicks
from regionmetric.paint.clicks.measured import Measured
from regionmetric.pipeline.measure.images import training_ids
from regionmetric.text import listed


@dataclass(frozen=True)
class Answer:
    """What the saved clicks of all images give for the n objects of one."""

    revision: str
    marked: list[int]
    """The ids of the classes that an object of any image was given."""
    clicked: np.ndarray
    """(n,) whether the object was clicked."""
    left: int
    """The number of images that the classifier still has to see, once they are measured."""
    notes: list[str]
    predicted: np.ndarray | None = None
    """(n,) class ids. None while fewer than two classes are marked."""
    scores: np.ndarray | None = None


class ClickWorker:
    """Measures images on a thread of its own, so that a click never waits for another image."""

    def __init__(self, folder: ClickFolder) -> None:
        self._folder = folder
        self._inputs = folder.inputs
        self._measurer = folder.inputs.measurer()
        self.method = self._measurer.method
        self._measuring = ThreadPoolExecutor(1, "measurer")
        self._outcomes: dict[str, tuple[object, Measured | Exception]] = {}
        self._background: Future[None] | None = None
        self._fitting = threading.Lock()
        self._examples: dict[str, tuple[object, Examples]] = {}
        self._fitted: tuple[object, Measurer] | None = None

    def measured(self, name: str) -> Measured:
        """An image's objects. It waits for no other image than the one that is being measured."""
        stamp = self._inputs.stamp(name)
        if name not in self._outcomes or self._outcomes[name][0] != stamp:
            self._measuring.submit(self._measure, name).result()
        outcome = self._outcomes[name][1]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def lesson(self) -> str:
        """Changes whenever the classifier would."""
        stamps = [(name, stamp) for name, (stamp, _) in self._outcomes.copy().items()]
        tables = [(name, saved.stamp) for name, saved in self._folder.everything().items()]
        return digest_of(repr((stamps, tables)).encode())

    def answer(self, name: str) -> Answer:
        """Classify an image's objects from the clicks as they are saved now."""
        measured = self.measured(name)
        with self._fitting:
            tables = self._folder.everything()
            training = self._training_names(tables)
            left = len(set(training) - self._outcomes.copy().keys())
            if left and (self._background is None or self._background.done()):
                self._background = self._measuring.submit(self._measure_next)
            model, marked = self._fit(training, tables)
        saved = tables.get(name, SavedClicks())
        rows = measured.clicked_rows(saved.clicks.points)
        clicked = np.isin(np.arange(len(measured.bare)), rows)
        answer = Answer(
            saved.revision, marked, clicked, left, self._notes(int(np.count_nonzero(rows < 0)), tables)
        )
        if model is None:
            return answer
        columns = model.predict_features(measured.bare).objects
        names, positions = np.unique(columns["predicted"], return_inverse=True)
        ids = np.array([self._folder.class_id(label) for label in names.tolist()], int)
        return replace(answer, predicted=ids[positions], scores=columns["score"])

    def saved_model(self) -> bytes:
        """The content of model.h5, once all images that teach it are measured."""
        tables = self._folder.everything()
        training = self._training_names(tables)
        for name in training:
            with suppress(InputError):
                self.measured(name)
        with self._fitting:
            model = self._fit(training, tables)[0]
        if model is None:
            raise InputError("There is no model yet: click objects of two classes.")
        return store.to_bytes(model.to_record(), "model")

    def close(self, wait: bool = False) -> None:
        """Drop the work that has not started, and perhaps wait for the rest."""
        self._measuring.shutdown(wait, cancel_futures=True)

    def _training_names(self, tables: Mapping[str, SavedClicks]) -> list[str]:
        return training_ids(list(self._inputs.photos), tables.keys())

    def _measure_next(self) -> None:
        """Measure one more image, those with clicks first, and then queue up behind the page's requests."""
        tables = self._folder.everything()
        names = [*tables, *self._training_names(tables)]
        if name := next((name for name in names if name not in self._outcomes), None):
            self._measure(name)
            self._background = self._measuring.submit(self._measure_next)

    def _measure(self, name: str) -> None:
        stamp = self._inputs.stamp(name)
        if name in self._outcomes and self._outcomes[name][0] == stamp:
            return
        try:
            measurements = self._inputs.measure(self._measurer, name)
            self._outcomes[name] = stamp, Measured.of(measurements)
        except Exception as error:  # As in the workflow, one image's failure is not the others'.
            self._outcomes[name] = stamp, error

    def _fit(self, names: list[str], tables: Mapping[str, SavedClicks]) -> tuple[Measurer | None, list[int]]:
        """The model of those images that are measured, if they have two classes; and their classes' ids."""
        outcomes = self._outcomes.copy()
        examples = {}
        lesson = []
        for name in names:
            stamp, measured = outcomes.get(name, (None, None))
            if isinstance(measured, Measured):
                saved = tables.get(name, SavedClicks())
                lesson.append((stamp, saved.stamp))
                if name not in self._examples or self._examples[name][0] != lesson[-1]:
                    self._examples[name] = lesson[-1], self._collect(measured, saved.clicks)
                examples[name] = self._examples[name][1]
        labels = {label for picture in examples.values() for label in picture.labels} - {""}
        marked = sorted(set(map(self._folder.class_id, labels)))
        if len(marked) < 2:
            return None, marked
        if self._fitted is None or self._fitted[0] != lesson:
            self._fitted = lesson, copy(self._measurer).fit_examples(list(examples.values()))
        return self._fitted[1], marked

    def _collect(self, measured: Measured, clicks: Clicks) -> Examples:
        """Clicks that miss are left out here, since the page shows them and the terminal need not."""
        if not clicks.labels:
            return self._measurer.collect(measured.bare, None)
        hits = measured.clicked_rows(clicks.points) >= 0
        return self._measurer.collect(
            measured.whole, Clicks(clicks.points[hits], [*compress(clicks.labels, hits)])
        )

    def _failures(self) -> list[str]:
        return [
            name for name, (_, outcome) in self._outcomes.copy().items() if isinstance(outcome, Exception)
        ]

    def _notes(self, missed: int, tables: Mapping[str, SavedClicks]) -> list[str]:
        notes = []
        if missed:
            notes.append(
                f"Clicks on no object teach nothing. This image has {missed:,}, shown as red squares."
            )
        if failed := self._failures():
            notes.append(f"The page cannot measure or learn from these images: {listed(failed)}.")
        if damaged := [name for name, table in tables.items() if table.problem]:
            notes.append(f"The clicks of these images cannot be read: {listed(damaged)}.")
        return notes
