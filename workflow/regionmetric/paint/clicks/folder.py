"""The clicks folder as the paint page sees it. Every edit goes to the files at once."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.atomic import write_atomically
from regionmetric.files.digests import digest_of
from regionmetric.files.marks.clicks import clicks_table, read_clicks
from regionmetric.files.marks.legend import Legend
from regionmetric.models.measure.records import Clicks
from regionmetric.paint.clicks.classes import ClickClasses
from regionmetric.paint.clicks.inputs import ImageSet
from regionmetric.paint.files import (
    ConflictError,
    check_within,
    keep_original,
    make_folder,
    stamp_of,
)
from regionmetric.paint.messages import ClassChange
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class SavedClicks:
    """What the folder holds for one image."""

    clicks: Clicks = field(default_factory=lambda: Clicks(np.zeros((0, 4)), []))
    ids: list[int] = field(default_factory=list)
    """The id of each click's class."""
    problem: str | None = None
    """Why the file cannot be used; there are no clicks then."""
    plain: bool = True
    """Whether the file is just as the page would write it, so that it holds nothing but these clicks."""
    stamp: tuple[object, ...] = ()

    @property
    def revision(self) -> str:
        """Changes when the clicks do, but not with the names of their classes."""
        return digest_of(repr((self.clicks.points.tolist(), self.ids, self.problem)).encode())


class ClickFolder:
    """Reads and writes the tables of clicks of the images. Safe between threads."""

    def __init__(self, images: Path, folder: Path, settings: Settings) -> None:
        self.inputs = ImageSet(images, folder, settings)
        make_folder(folder, images, "clicks")
        self.folder = folder
        self.lock = threading.RLock()
        self.replaced: list[str] = []
        """The files that were copied to the originals, because they held more than the page showed."""
        self._files = self.inputs.click_files()
        self._classes = ClickClasses(folder)
        self._saved: dict[str, SavedClicks] = {}
        self.everything()
        self._classes.fill_up()

    def legend(self) -> Legend:
        """The name and colour of each class, by its id."""
        with self.lock:
            return self._classes.legend()

    def class_id(self, label: str) -> int:
        with self.lock:
            return self._classes.id_of(label)

    def look_for_files(self) -> None:
        """Find the files that other programs have added."""
        with self.lock:
            self._files = self.inputs.click_files()

    def load(self, name: str) -> SavedClicks:
        """One image's clicks, as they are on the disk now."""
        with self.lock:
            if not (path := self._file(name)):
                self._saved.pop(name, None)
                return SavedClicks()
            if name not in self._saved or self._saved[name].stamp != stamp_of(path):
                self._saved[name] = self._read(path)
            return self._saved[name]

    def everything(self) -> dict[str, SavedClicks]:
        """The clicks of all images that have a file."""
        with self.lock:
            return {name: self.load(name) for name in self.inputs.photos if self._file(name)}

    def progress(self) -> dict[str, str]:
        """For each image: "new", "started", "done" with two classes, or "failed"."""
        progress = dict.fromkeys(self.inputs.photos, "new")
        for name, saved in self.everything().items():
            count = min(len(set(saved.ids)), 2)
            progress[name] = "failed" if saved.problem else ("new", "started", "done")[count]
        return progress

    def save(
        self, name: str, points: np.ndarray, ids: list[int], base: str | None, keep_copy: bool = False
    ) -> str:
        """Replace the image's clicks, if they are still at revision `base` or that is None.

        Sending again what is saved changes nothing. Whatever the sender has not seen is copied first.
        """
        with self.lock:
            self.look_for_files()
            saved = self.load(name)
            if (
                not saved.problem
                and saved.ids == ids
                and np.array_equal(saved.clicks.points, points.round(3))
            ):
                return saved.revision
            if base not in (None, saved.revision):
                raise ConflictError
            labels = [self._classes.name_of(key) for key in ids]
            self._classes.write()
            self._write(name, Clicks(points, labels), keep_copy or base is None or not saved.plain)
            return self.load(name).revision

    def change_class(self, change: ClassChange) -> int:
        """Add, recolour or rename a class, and return its id. A new name goes into every table."""
        with self.lock:
            self.look_for_files()
            tables = self.everything()
            key = self._classes.change(change)
            for name, saved in tables.items():
                if change.name and key in saved.ids:
                    labels = [self._classes.name_of(other) for other in saved.ids]
                    self._write(name, Clicks(saved.clicks.points, labels), keep_copy=not saved.plain)
            self._classes.write()
            return key

    def remove_class(self, key: int) -> None:
        """Its clicks are taken from every table, after that is copied to the originals."""
        with self.lock:
            if len(self.legend().names.keys() - {key}) < 2:
                raise InputError("At least two classes are needed. Rename this one, or add another first.")
            for name, saved in self.everything().items():
                if key in saved.ids:
                    kept = np.array(saved.ids) != key
                    self.save(name, saved.clicks.points[kept], np.array(saved.ids)[kept].tolist(), None)
            self._classes.remove(key)
            self._classes.write()

    def _read(self, path: Path) -> SavedClicks:
        stamp = stamp_of(path)
        try:
            points, labels = read_clicks(path)
            self._classes.include(labels)
        except InputError as error:
            return SavedClicks(problem=str(error), plain=False, stamp=stamp)
        ids = [self._classes.id_of(label) for label in labels]
        plain = path.read_bytes() == clicks_table(points, labels)
        return SavedClicks(Clicks(points, labels), ids, plain=plain, stamp=stamp)

    def _write(self, name: str, clicks: Clicks, keep_copy: bool) -> None:
        old = self._file(name)
        new = old if old and old.suffix == ".csv" else self.folder / f"{name}.csv"
        check_within(self.folder, [new, old or new], "clicks")
        if new != old and new.exists():
            raise InputError(f"{new} is in the way of the clicks of {name}. Move it out of the folder.")
        if old and keep_copy:
            keep_original(old, self.folder)
            self.replaced.append(old.name)
        if clicks.labels:
            write_atomically(new, clicks_table(clicks.points, clicks.labels))
            self._files[name] = new
        if old and (old != new or not clicks.labels):
            old.unlink()

    def _file(self, name: str) -> Path | None:
        path = self._files.get(name)
        return path if path and path.is_file() else None
