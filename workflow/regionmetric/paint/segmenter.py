"""Segment photos for the page: each is described once, the next in advance, and all on one thread."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.seeds import BACKGROUND, OBJECT, Seeds, Strokes, make_seeds
from regionmetric.files.pictures.photos import outline
from regionmetric.models.segment import learning
from regionmetric.models.segment.api import make_scene
from regionmetric.models.segment.background import object_is_given, with_object_checked
from regionmetric.models.segment.counting import with_split_objects
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.marks import shrink_seeds
from regionmetric.models.segment.methods import DEFAULT, METHODS
from regionmetric.models.segment.records import Segmented
from regionmetric.models.segment.scene import Scene
from regionmetric.models.segment.segmenting import run_method
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.strokes import stamp_of
from regionmetric.paint.teacher import Teacher
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.segment.kinds import PIXEL_MODEL, algorithm_of
from regionmetric.pipeline.study.pictures import Outline
from regionmetric.settings.run import Settings

_KEPT_PHOTOS = 3
_DOUBT_SECONDS = 0.15  # of measuring at a time, so that a stroke never waits long


@dataclass(frozen=True)
class Question:
    name: str
    model: bool = False
    """Whether all photos' strokes teach one model; otherwise only the photo's own count."""
    split: bool = False
    plane: int | None = None
    """The only plane of a stack that is wanted."""
    draft: bool = False
    """Whether a quick approximation will do."""


@dataclass(frozen=True)
class Answer:
    """What one revision of the saved seeds gives."""

    revision: str
    marked: list[int]
    found: Segmented | None
    """None while fewer than two classes are marked. A draft's may be smaller than the photo."""
    draft: bool = False


@dataclass
class _Kept:
    stamp: object
    picture: Picture
    outline: Outline
    settings: Settings
    frame: Frame | None = None
    answer: tuple[object, Answer] | None = None

    @cached_property
    def scene(self) -> Scene:
        return make_scene(self.picture.rgb(), self.settings)

    @cached_property
    def small(self) -> Scene:
        """As if the photo had the working size."""
        return replace(self.scene, photo=self.scene.small)


class Segmenter:
    """Runs the main method on the saved seeds, as the workflow does."""

    def __init__(self, folder: SeedFolder, settings: Settings) -> None:
        self.method = settings.methods[0] if settings.methods else DEFAULT
        known = [name for name, line in METHODS.items() if "outlines" not in line.builds_on]
        if self.method not in known:
            raise InputError(f"There is no method {self.method!r}; choose from {', '.join(known)}.")
        self.has_model = bool(METHODS[self.method].model)
        self._folder, self._settings = folder, settings
        # One thread: the methods set process-wide thread limits, and fill a scene's cache as they go.
        self._worker = ThreadPoolExecutor(1, "segmenter")
        self._teacher = Teacher(folder, self.method, settings, self._frame)
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._doubts: dict[str, tuple[object, float]] = {}
        self._ahead: list[Future[None]] = []
        self._lock = threading.Lock()

    def prepare(self, names: Sequence[str]) -> None:
        """Start describing these photos, in place of those that were asked for before and still wait."""
        with self._lock:
            for waiting in self._ahead:
                waiting.cancel()
            # A photo's error is dropped with its future; `answer` meets it again and reports it.
            self._ahead = [self._worker.submit(self._warm, name) for name in names]

    def answer(self, question: Question) -> Answer:
        """Segment from the seeds as they are saved when the thread is free."""
        return self._worker.submit(self._answer, question).result()

    def doubts(self) -> tuple[dict[str, float], int]:
        """The model's mean uncertainty on each photo, and how many are left for later calls."""
        return self._worker.submit(self._measure_doubts).result()

    def saved_model(self, split: bool) -> bytes:
        """The content of model.h5."""
        return self._worker.submit(self._teacher.saved, split).result()

    def close(self, wait: bool = False) -> None:
        """Drop the work that has not started, and perhaps wait for the rest."""
        self._worker.shutdown(wait, cancel_futures=True)

    def _open(self, name: str) -> _Kept:
        stamp = [*map(stamp_of, self._folder.photos[name])]
        if name not in self._kept or self._kept[name].stamp != stamp:
            files, picture = self._folder.photos[name], self._folder.picture(name)
            header = Outline.of(outline(files, self._settings.photos), files)
            self._kept[name] = _Kept(stamp, picture, header, self._settings)
        self._kept.move_to_end(name)
        if len(self._kept) > _KEPT_PHOTOS:
            self._kept.popitem(last=False)
        return self._kept[name]

    def _frame(self, name: str) -> Frame:
        kept, teacher = self._open(name), self._teacher
        seeds = self._folder.seeds(name, kept.picture)[0]
        kept.frame = kept.frame or learning.make_frame(
            teacher.picture(name), seeds, self.method, teacher.settings
        )
        return replace(kept.frame, seeds=seeds)

    def _by_model(self, kept: _Kept, boxed: bool) -> bool:
        if algorithm_of(self.method, kept.outline, boxed, self._settings) == PIXEL_MODEL:
            return True
        picture = kept.picture
        if picture.planes > 1:
            raise InputError(f"{picture.source}: {self.method} takes no stacks; choose {DEFAULT}.")
        return False

    def _warm(self, name: str) -> None:
        """Describe a photo, and run the method on two dots: that fills the scene's cache and compiles."""
        known, kept = name in self._kept, self._open(name)
        if not (known or self._by_model(kept, False)):
            labels = np.zeros(kept.small.photo.shape[:2], np.uint8)
            labels[len(labels) // 2, len(labels[0]) // 2], labels[0, 0] = OBJECT, BACKGROUND
            scene = kept.small if kept.small.photo.shape != kept.scene.photo.shape else kept.scene
            run_method(self.method, scene, make_seeds(Strokes(labels), name), self._settings)

    def _answer(self, question: Question) -> Answer:
        if question.model and not self.has_model:
            raise InputError(f"{self.method} needs strokes on every photo, so it has no model to teach.")
        name, kept = question.name, self._open(question.name)
        with self._folder.lock:
            seeds, revision = self._folder.seeds(name, kept.picture)
            taught = self._folder.revisions() if question.model else {name: revision}
        stamp = replace(question, draft=False), self._teacher.lesson(taught)
        if kept.answer and kept.answer[0] == stamp:
            return kept.answer[1]
        if question.model or self._by_model(kept, bool(seeds.box)):
            trained, marked, draft = self._teacher.model(taught, question.draft)
            found = (
                learning.predict(trained, replace(self._frame(name), plane=question.plane))
                if trained
                else None
            )
        else:
            marked = seeds.classes
            found, draft = self._alone(kept, seeds, question.draft) if marked[1:] else (None, False)
        if found and question.split and not draft:
            found = with_split_objects(found, kept.picture)
        answer = Answer(revision, marked, found, draft)
        kept.answer = kept.answer if draft else (stamp, answer)
        return answer

    def _alone(self, kept: _Kept, seeds: Seeds, draft: bool) -> tuple[Segmented, bool]:
        """The draft of a large photo has the working size."""
        scene, shape = kept.scene, kept.scene.regions.labels.shape
        if draft := draft and shape != seeds.labels.shape:
            scene, zoom = kept.small, shape[1] / seeds.labels.shape[1]
            x0, y0, x1, y1 = (round(side * zoom) for side in seeds.box or (0, 0, 0, 0))
            box = seeds.box and (x0, y0, max(x1, x0 + 1), max(y1, y0 + 1))
            seeds = replace(seeds, labels=shrink_seeds(seeds.labels, shape), box=box)
        result = learning.segmented(run_method(self.method, scene, seeds, self._settings), seeds)
        return result if object_is_given(seeds, self._settings) else with_object_checked(result), draft

    def _measure_doubts(self) -> tuple[dict[str, float], int]:
        revisions, teacher = self._folder.revisions(), self._teacher
        lesson, trained = teacher.lesson(revisions), self.has_model and teacher.model(revisions)[0]
        if not trained:
            return {}, 0
        stale = [name for name in self._folder.photos if self._doubts.get(name, [None])[0] != lesson]
        deadline = time.monotonic() + _DOUBT_SECONDS
        while stale and time.monotonic() < deadline:
            self._doubts[name := stale.pop(0)] = lesson, 0.0
            with suppress(InputError, OSError):
                picture = teacher.picture(name)
                frame = learning.make_frame(
                    picture, self._folder.seeds(name, picture)[0], self.method, teacher.settings
                )
                sure = learning.predict(trained, replace(frame, plane=picture.planes // 2)).confidence
                self._doubts[name] = lesson, 0.0 if sure is None else 1 - float(sure.mean()) / 255
        return {name: doubt for name, (_, doubt) in self._doubts.items()}, len(stale)
