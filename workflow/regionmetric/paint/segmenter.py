"""Segment photos for the page: each is described once, the next in advance, and all on one thread."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.photos import read_photo
from regionmetric.files.seeds import BACKGROUND, OBJECT, Seeds, Strokes, make_seeds
from regionmetric.jobs.segment.api import make_scene
from regionmetric.jobs.segment.methods import DEFAULT, METHODS
from regionmetric.jobs.segment.result import Result
from regionmetric.jobs.segment.scene import Scene
from regionmetric.jobs.segment.segmenting import run_method
from regionmetric.paint.folder import SeedFolder
from regionmetric.settings.run import Settings

_KEPT_PHOTOS = 3


@dataclass(frozen=True)
class Answer:
    """What one revision of a photo's saved seeds gives."""

    revision: str
    photo: np.ndarray
    seeds: Seeds
    result: Result | None
    """None while fewer than two classes are marked."""


@dataclass
class _Kept:
    stamp: tuple[int, int]
    scene: Scene
    answer: Answer | None = None


class Segmenter:
    """Runs the main method on the saved seeds, as the workflow does."""

    def __init__(self, folder: SeedFolder, settings: Settings) -> None:
        self.method = settings.methods[0] if settings.methods else DEFAULT
        known = [name for name, method in METHODS.items() if method.function]
        if self.method not in known:
            raise InputError(f"There is no method {self.method!r}; choose from {', '.join(known)}.")
        self._folder, self._settings = folder, settings
        # One thread: the methods set process-wide thread limits, and fill a scene's cache as they go.
        self._worker = ThreadPoolExecutor(1, "segmenter")
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._ahead: list[Future[None]] = []
        self._lock = threading.Lock()

    def prepare(self, names: Sequence[str]) -> None:
        """Start describing these photos, in place of those that were asked for before and still wait."""
        with self._lock:
            for waiting in self._ahead:
                waiting.cancel()
            # A photo's error is dropped with its future; `answer` meets it again and reports it.
            self._ahead = [self._worker.submit(self._warm, name) for name in names]

    def answer(self, name: str) -> Answer:
        """Segment from the seeds as they are saved when the thread is free."""
        return self._worker.submit(self._answer, name).result()

    def close(self, wait: bool = False) -> None:
        """Drop the work that has not started, and perhaps wait for the rest."""
        self._worker.shutdown(wait, cancel_futures=True)

    def _describe(self, name: str) -> _Kept:
        path = self._folder.photos[name]
        status = path.stat()
        stamp = (status.st_mtime_ns, status.st_size)
        if name not in self._kept or self._kept[name].stamp != stamp:
            self._kept[name] = _Kept(
                stamp, make_scene(read_photo(path, self._settings.photos), self._settings)
            )
        self._kept.move_to_end(name)
        if len(self._kept) > _KEPT_PHOTOS:
            self._kept.popitem(last=False)
        return self._kept[name]

    def _warm(self, name: str) -> None:
        """Describe a photo, and run the method on two dots: that fills the scene's cache and compiles."""
        known = name in self._kept
        scene = self._describe(name).scene
        if not known:
            labels = np.zeros(scene.photo.shape[:2], np.uint8)
            labels[len(labels) // 2, len(labels[0]) // 2], labels[0, 0] = OBJECT, BACKGROUND
            run_method(self.method, scene, make_seeds(Strokes(labels), name), self._settings)

    def _answer(self, name: str) -> Answer:
        kept = self._describe(name)
        photo = kept.scene.photo
        seeds, revision = self._folder.seeds(name, photo.shape, self._settings.segment.object)
        if kept.answer is not None and kept.answer.revision == revision:
            result = kept.answer.result
        elif len(seeds.classes) > 1:
            result = run_method(self.method, kept.scene, seeds, self._settings)
        else:
            result = None
        kept.answer = Answer(revision, photo, seeds, result)
        return kept.answer
