"""Segment photos for the page: each is described once, the next in advance, and all on one thread."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regionmetric.errors import InputError, noting_warnings
from regionmetric.files.marks.legend import BACKGROUND, OBJECT
from regionmetric.files.marks.seeds import Marks, Strokes, make_seeds
from regionmetric.models.segment.cut_out import cut_out, make_scene, run_method
from regionmetric.models.segment.methods import DEFAULT, METHODS
from regionmetric.models.segment.rescaling import marks_at
from regionmetric.models.segment.scene import Scene
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.segmenter import Features, Segmenter
from regionmetric.paint.files import stamp_of
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.teacher import Teacher
from regionmetric.picture.frames import at_times, planes_at
from regionmetric.picture.picture import Picture
from regionmetric.picture.spec import InputSpec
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
    result: Segmentation | None
    """None while fewer than two classes are marked. A draft's may be smaller than the photo."""
    draft: bool = False
    objects: int | None = None
    """How many the split gave; in a Z stack, in the whole volume."""
    warnings: tuple[str, ...] = ()

    def of_plane(self, z: int) -> "Answer":
        """One plane of the answer for a volume."""
        if self.result is None:
            return self
        stacks = {name: getattr(self.result, name) for name in ("mask", "painted", "confidence", "instances")}
        planes = {name: stack[z] for name, stack in stacks.items() if stack is not None}
        return replace(self, result=replace(self.result, **planes))


@dataclass
class _Kept:
    stamp: object
    picture: Picture
    outline: Outline
    settings: Settings
    features: tuple[InputSpec, Features] | None = None
    answer: tuple[object, Answer] | None = None
    warnings: list[str] = field(default_factory=list)
    """Those of opening and describing the photo."""

    @cached_property
    def scene(self) -> Scene:
        legible = None if self.settings.features == "handcrafted" else self.picture.legible()
        return make_scene(self.picture.rgb(), self.settings, legible)

    @cached_property
    def small(self) -> Scene:
        """As if the photo had the working size."""
        return replace(self.scene, photo=self.scene.small)


class Worker:
    """Runs the main method on the saved seeds, as the workflow does."""

    def __init__(self, folder: SeedFolder, settings: Settings) -> None:
        self.method = settings.methods[0] if settings.methods else DEFAULT
        from_strokes = {name: line for name, line in METHODS.items() if "outlines" not in line.builds_on}
        known = [name for name, line in from_strokes.items() if not line.training_minutes]
        if self.method in from_strokes and self.method not in known:
            raise InputError(
                f"{self.method} trains for minutes, which is too slow for a preview. Paint with --set "
                f"segment.model=true instead, and then run segment with --methods {self.method}."
            )
        if self.method not in known:
            raise InputError(f"There is no method {self.method!r}; choose from {', '.join(known)}.")
        self.has_model = bool(METHODS[self.method].model)
        self._folder, self._settings = folder, settings
        # One thread: the methods set process-wide thread limits, and fill a scene's cache as they go.
        self._worker = ThreadPoolExecutor(1, "segmenter")
        self._teacher = Teacher(folder, self.method, settings, self._described)
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._doubts: dict[str, tuple[object, float | None]] = {}
        self._refusals: dict[str, tuple[object, str]] = {}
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
        """The model's mean uncertainty on each photo that it takes, and how many are left for later calls."""
        return self._worker.submit(self._measure_doubts).result()

    def refusals(self) -> dict[str, str]:
        """Why the one model refuses photos, of those that it has met since the marks last changed."""
        revisions = self._folder.revisions()
        lesson = self._teacher.lesson(revisions)
        # Copies, because the worker's thread may be adding to both.
        marked, shown = self._teacher.refusals.copy(), self._refusals.copy()
        causes = {name: cause for name, (seen, cause) in shown.items() if seen == lesson}
        return causes | {name: cause for name, cause in marked.items() if name in revisions}

    def saved_model(self, split: bool) -> bytes:
        """The content of model.h5."""
        return self._worker.submit(self._teacher.saved, split).result()

    def close(self, wait: bool = False) -> None:
        """Drop the work that has not started, and perhaps wait for the rest."""
        self._worker.shutdown(wait, cancel_futures=True)

    def _open(self, name: str) -> _Kept:
        stamp = [*map(stamp_of, self._folder.photos[name])]
        if name not in self._kept or self._kept[name].stamp != stamp:
            warnings: list[str] = []
            with noting_warnings(warnings):
                picture, outline = self._folder.picture(name), self._folder.outline(name)
            self._kept[name] = _Kept(stamp, picture, outline, self._settings, warnings=warnings)
        self._kept.move_to_end(name)
        if len(self._kept) > _KEPT_PHOTOS:
            self._kept.popitem(last=False)
        return self._kept[name]

    def _described(self, model: Segmenter, name: str) -> tuple[Features, Marks]:
        kept = self._open(name)
        if kept.features is None or kept.features[0] != model.spec:
            with noting_warnings(kept.warnings):
                kept.features = model.spec, model.describe(kept.picture)
        # The warnings of a photo's marks belong to its own answer, which reads them again.
        with noting_warnings([]):
            return kept.features[1], self._folder.seeds(name, kept.picture)[0]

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
        warnings: list[str] = []
        with self._folder.lock, noting_warnings(warnings):
            seeds, revision = self._folder.seeds(name, kept.picture)
            taught = self._folder.revisions() if question.model else {name: revision}
        lesson = self._teacher.lesson(taught)
        depth, plane = kept.picture.depth, question.plane or 0
        # Objects are split in the whole volume, so all its planes share one answer.
        in_volume = question.split and question.plane is not None and depth > 1
        if in_volume:
            stamp = replace(question, draft=False, plane=plane - plane % depth), lesson
        else:
            stamp = replace(question, draft=False), lesson
        if not (kept.answer and kept.answer[0] == stamp):
            try:
                with noting_warnings(warnings):
                    result, marked, draft = self._segment(question, kept, seeds, taught, in_volume)
            except InputError as error:
                if question.model:
                    self._refusals[name] = lesson, str(error)
                raise
            objects = None
            if result:
                warnings += [f"The result may be wrong: {warning.detail}." for warning in result.warnings]
                objects = None if result.instances is None else int(result.instances.max())
            distinct = tuple(dict.fromkeys(kept.warnings + warnings))
            answer = Answer(revision, marked, result, draft, objects, distinct)
            if draft:
                return answer
            kept.answer = stamp, answer
        return kept.answer[1].of_plane(plane % depth) if in_volume else kept.answer[1]

    def _segment(
        self, question: Question, kept: _Kept, seeds: Marks, taught: dict[str, str], in_volume: bool
    ) -> tuple[Segmentation | None, list[int], bool]:
        """The result, the marked classes, and whether it is a draft. A volume's draft is of one plane."""
        name = question.name
        result = None
        draft = False
        if question.model or self._by_model(kept, bool(seeds.box)):
            model, marked, draft = self._teacher.model(taught, question.draft)
            if name in taught and name in self._teacher.refusals:
                raise InputError(self._teacher.refusals[name])
            if model:
                features, marks = self._described(model, name)
                if in_volume and not question.draft:
                    return (
                        _split_volume(model, features, marks, kept.picture, question.plane or 0),
                        marked,
                        False,
                    )
                result = model.predict_features(features, marks, question.plane)
                draft = draft or in_volume
        elif len(marked := seeds.classes) > 1:
            result, draft = self._alone(kept, seeds, question.draft)
        if result and question.split and not draft:
            result = result.split(kept.picture)
        return result, marked, draft

    def _alone(self, kept: _Kept, seeds: Marks, draft: bool) -> tuple[Segmentation, bool]:
        """The draft of a large photo has the working size."""
        shape = kept.scene.regions.labels.shape
        if draft and shape != seeds.labels.shape:
            return cut_out(self.method, kept.small, marks_at(seeds, shape), self._settings), True
        return cut_out(self.method, kept.scene, seeds, self._settings), False

    def _measure_doubts(self) -> tuple[dict[str, float], int]:
        revisions, teacher = self._folder.revisions(), self._teacher
        lesson = teacher.lesson(revisions)
        if not self.has_model or (model := teacher.model(revisions)[0]) is None:
            return {}, 0
        stale = [name for name in self._folder.photos if self._doubts.get(name, [None])[0] != lesson]
        deadline = time.monotonic() + _DOUBT_SECONDS
        while stale and time.monotonic() < deadline:
            self._doubts[name := stale.pop(0)] = lesson, None
            try:
                picture = self._folder.picture(name)
                marks = self._folder.seeds(name, picture)[0]
                sure = model.predict_features(model.describe(picture), marks, picture.planes // 2).confidence
                self._doubts[name] = lesson, None if sure is None else 1 - float(sure.mean()) / 255
            except (InputError, OSError) as error:
                self._refusals[name] = lesson, str(error)
        return {name: doubt for name, (_, doubt) in self._doubts.items() if doubt is not None}, len(stale)


def _split_volume(
    model: Segmenter, features: Features, marks: Marks, picture: Picture, plane: int
) -> Segmentation:
    """The Z stack that holds `plane`, segmented and split as the workflow does it."""
    if picture.times == 1:
        return model.predict_features(features, marks).split(picture)
    times = range(plane // picture.depth, plane // picture.depth + 1)
    planes = planes_at(times, picture.depth)
    painted = None if marks.painted is None else marks.painted[planes]
    marks = replace(marks, labels=marks.planes[planes], painted=painted)
    return model.predict_frames(features, times, marks).split(at_times(picture, times))
