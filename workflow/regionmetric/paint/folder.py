"""The seeds folder as the paint page sees it. Every edit goes to the files at once."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.atomic import write_atomically
from regionmetric.files.digests import digest_of
from regionmetric.files.marks.labels import box_as_stored, label_shape, values_in
from regionmetric.files.marks.legend import (
    BACKGROUND,
    OBJECT,
    Box,
    BoxClasses,
    Legend,
    assign_colour_ids,
    default_colour,
    legend_path,
    read_legend,
    write_legend,
)
from regionmetric.files.marks.mark_files import folder_ground
from regionmetric.files.marks.owners import Filed, Owner, find_marks, place, read_owners, write_owners
from regionmetric.files.marks.seeds import (
    Marks,
    Strokes,
    border_colour,
    make_seeds,
    read_strokes,
)
from regionmetric.files.pictures.listing import list_pictures
from regionmetric.files.pictures.photos import open_picture, outline
from regionmetric.paint.files import (
    ConflictError,
    check_fits_page,
    check_within,
    keep_original,
    make_folder,
    stamp_of,
)
from regionmetric.paint.removed import bring_back
from regionmetric.paint.strokes import Survey, encode, survey
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.study.pictures import Outline
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Saved:
    """What the folder holds for one photo."""

    labels: np.ndarray
    box: Box | None
    revision: str
    problem: str | None = None
    """Why the stroke file cannot be used; `labels` is then empty."""
    box_classes: BoxClasses | None = None


def _box_within(box: Box | None, picture: Picture) -> Box | None:
    """The part of a box that lies on the photo, which may have been replaced by a smaller one."""
    if box is None:
        return None
    x0, y0, x1, y1 = np.clip(box, 0, picture.shape[::-1] * 2).tolist()
    return (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None


class SeedFolder:
    """Reads and writes the stroke files and the legend of the photos in `images`. Safe between threads."""

    def __init__(self, images: Path, seeds: Path, settings: Settings) -> None:
        self.photos = list_pictures(images, settings.photos, exclude=[seeds], namesakes=True)
        make_folder(seeds, images, "seeds")
        self.images, self.folder, self._settings = images, seeds, settings
        self.lock = threading.RLock()
        self._filed = find_marks(self.photos, seeds)
        self._surveys: dict[str, Survey] = {}
        # The strokes last used, by their file's stamp: decoding a large photo's takes longer than its result.
        self._latest: tuple[tuple[object, ...], Strokes] | None = None
        for name in [name for name, filed in self._filed.items() if filed.path]:
            self._survey(name)
        # Layers stay layers: as class ids, their object would be the lower id, whichever colour has that.
        layers, painted = self._brushes(), any(one.ids for one in self._surveys.values())
        self._layers = set(self.photos if layers and not painted else layers)
        self.legend()

    def picture(self, name: str) -> Picture:
        """The photo, from its header, if it is small enough to paint on."""
        picture = open_picture(self.photos[name], self._settings.photos)
        check_fits_page(picture)
        return picture

    def outline(self, name: str) -> Outline:
        """The photo's header, as a plan sees it."""
        return Outline.of(outline(self.photos[name], self._settings.photos), self.photos[name])

    def legend(self) -> Legend:
        """The saved legend, completed with every class in use; a new folder has object and background."""
        with self.lock:
            legend, surveys = read_legend(self.folder), self._surveys.values()
            legend.colours = assign_colour_ids(self._brushes(), legend)[1]
            used = {*legend.names, *legend.colours, *(key for one in surveys for key in one.ids)}
            used.update(*legend.box_classes.values())
            if not (legend.names or legend.colours) and used <= {OBJECT, BACKGROUND}:
                legend.names = {OBJECT: "object", BACKGROUND: "background"}
            for key in (OBJECT, BACKGROUND):
                used |= {key} if len(used) < 2 else set()
            known = {key: colour for one in surveys for key, colour in one.colours.items()} | legend.colours
            legend.colours = {key: known.get(key) or default_colour(key) for key in sorted(used)}
            return legend

    def colour_ids(self) -> dict[str, dict[str, int]]:
        """The class of each brush, for the photos whose strokes are coloured layers."""
        with self.lock:
            return assign_colour_ids(self._brushes(), read_legend(self.folder))[0]

    def users(self, key: int) -> list[str]:
        """The photos on which a class is painted, or whose box names it."""
        with self.lock:
            layers = [name for name, ids in self.colour_ids().items() if key in ids.values()]
            painted = [name for name, one in self._surveys.items() if key in one.ids]
            boxed = [name for name, (_, classes) in self._boxes().items() if key in (classes or ())]
            return sorted({*layers, *painted, *boxed})

    def ground(self) -> int | None:
        """The folder's background class, if its name or the coloured layers tell it."""
        with self.lock:
            return folder_ground(read_legend(self.folder), self.colour_ids(), self._border_colour)

    def settle_boxes(self) -> None:
        """Store with each box that names no classes those that it has now."""
        with self.lock:
            legend = self.legend()
            for name, (_, classes) in self._boxes().items():
                with suppress(InputError):
                    if not classes and (classes := self.load(name, self.picture(name)).box_classes):
                        legend.box_classes[self._entry(name)] = classes
            write_legend(self.folder, legend)

    def progress(self) -> dict[str, str]:
        """For each photo: "new", "started", "done" with two classes or a box, or "failed"."""
        with self.lock:
            progress = dict.fromkeys(self.photos, "new")
            for name, one in self._surveys.items():
                count = min(len(one.brushes or one.ids), 2)
                progress[name] = "failed" if one.problem else ("new", "started", "done")[count]
            return progress | {name: "done" for name in self._boxes() if progress[name] != "failed"}

    def revision(self, name: str) -> str:
        """Changes whenever the photo's saved strokes or box do."""
        with self.lock:
            return self._revision(name, self._boxes().get(name))

    def revisions(self) -> dict[str, str]:
        """Those of all photos that have marks."""
        with self.lock:
            boxes = self._boxes()
            return {name: self._revision(name, boxes.get(name)) for name in sorted({*self._surveys, *boxes})}

    def load(self, name: str, picture: Picture) -> Saved:
        """One photo's strokes and box, for painting on."""
        with self.lock:
            problem = self._survey(name).problem
            labels = (
                np.zeros(label_shape(picture), np.uint8) if problem else self._strokes(name, picture).labels
            )
            box, classes = self._box(name, picture)
            if box and not classes:
                with suppress(InputError):
                    seeds = self.seeds(name, picture)[0]
                    assert seeds.object_id and seeds.ground_id
                    classes = BoxClasses(seeds.object_id, seeds.ground_id)
            return Saved(labels, _box_within(box, picture), self.revision(name), problem, classes)

    def seeds(self, name: str, picture: Picture) -> tuple[Marks, str]:
        """The seeds that the workflow would read for this photo, and their revision."""
        with self.lock:
            saved, legend = read_legend(self.folder), self.legend()
            box, classes = self._box(name, picture)
            seeds = make_seeds(
                self._strokes(name, picture),
                str(self._file(name) or name),
                self._settings.segment.object,
                box,
                legend.names,
                legend.colours,
                need_two=False,
                keep=saved.keeping(),
                ground=(saved.unticked_ground or self.ground()) if box and not classes else saved.background,
                known_ids={*saved.names, *assign_colour_ids(self._brushes(), saved)[1]},
                box_classes=classes,
            )
            return seeds, self.revision(name)

    def save(
        self,
        name: str,
        picture: Picture,
        labels: np.ndarray,
        box: Box | None,
        base: str | None,
        keep_copy: bool = False,
        box_classes: BoxClasses | None = None,
    ) -> str:
        """Replace the photo's strokes and box, if they are still at revision `base` or that is None.

        Sending again what is saved changes nothing. Whatever the sender has not seen is copied first.
        """
        with self.lock:
            if base != self.revision(name):
                saved = self.load(name, picture)
                same_box = saved.box == box and box_classes in (None, saved.box_classes)
                if same_box and not saved.problem and np.array_equal(saved.labels, labels):
                    return saved.revision
                if base is not None:
                    raise ConflictError
            owners, old, entry = read_owners(self.folder), self._file(name), self._entry(name)
            new = self.folder / f"{entry}.{'tif' if picture.planes > 1 else 'png'}"
            check_within(self.folder, [new, old or new], "seeds")
            keep_copy = keep_copy or base is None
            own = not keep_copy and entry in owners and owners[entry].digest == self._survey(name).digest
            for path in {path for path in (old, new) if path and path.exists() and not (own and path == old)}:
                keep_original(path, self.folder)
            # The legend first: it pins the ids of colours that the new file holds only as numbers.
            legend = self.legend()
            bring_back(self.folder, [*values_in(labels), *(box_classes or ())], legend)
            old_box = legend.boxes.get(entry)
            if old_box not in (None, box) and (keep_copy or _box_within(old_box, picture) != old_box):
                keep_original(legend_path(self.folder), self.folder)
            legend.boxes = {key: kept for key, kept in (legend.boxes | {entry: box}).items() if kept}
            legend.box_classes.pop(entry, None)
            if box and box_classes:
                legend.box_classes[entry] = box_classes
            if legend != read_legend(self.folder):
                write_legend(self.folder, legend)
            self._filed[name] = Filed(entry, new)
            if painted := labels.any():
                self._write(name, new, labels, picture, legend)
            if old and (old != new or not painted):
                old.unlink()
            owners[entry] = Owner(
                place(self.photos[name], self.folder), self._survey(name).digest, as_stored=True
            )
            write_owners(self.folder, {k: one for k, one in owners.items() if k != entry or painted or box})
            return self.revision(name)

    def _write(self, name: str, path: Path, labels: np.ndarray, picture: Picture, legend: Legend) -> None:
        if name in self._layers and picture.planes == 1:
            write_atomically(path, encode(labels, picture, legend.colours, layer=True))
            if not self._survey(name).problem and np.array_equal(self._strokes(name, picture).labels, labels):
                return
            # Black alone, or colours that are nearly the same, cannot be read back from a layer.
            self._layers.remove(name)
        write_atomically(path, content := encode(labels, picture, legend.colours))
        self._surveys[name] = Survey(stamp_of(path), digest_of(content), values_in(labels))
        self._latest = self._surveys[name].stamp, Strokes(labels)

    def _entry(self, name: str) -> str:
        """The name under which a photo's marks are filed: its id, unless another photo's marks have that."""
        taken = {*read_owners(self.folder), *self.photos}
        others = (f"{name}-{number}" for number in range(2, len(taken) + 3))
        return self._filed[name].name or next(other for other in others if other not in taken)

    def _file(self, name: str) -> Path | None:
        filed = self._filed[name]
        known = (filed.path, filed.name and self.folder / f"{filed.name}.png")
        return next((path for path in known if path and path.is_file()), None)

    def _revision(self, name: str, box: tuple[Box, BoxClasses | None] | None) -> str:
        return digest_of(f"{box}{self._survey(name).digest}".encode())

    def _boxes(self) -> dict[str, tuple[Box, BoxClasses | None]]:
        legend = read_legend(self.folder)
        return {
            name: (legend.boxes[filed.name], legend.box_classes.get(filed.name))
            for name, filed in self._filed.items()
            if filed.name in legend.boxes
        }

    def _box(self, name: str, picture: Picture) -> tuple[Box | None, BoxClasses | None]:
        box, classes = self._boxes().get(name, (None, None))
        return box_as_stored(box, self._file(name), picture), classes

    def _brushes(self) -> dict[str, list[tuple[str, bool]]]:
        return {name: one.brushes for name, one in self._surveys.items() if one.brushes}

    def _border_colour(self, name: str) -> str | None:
        return border_colour(path) if (path := self._file(name)) else None

    def _strokes(self, name: str, picture: Picture) -> Strokes:
        known, path = self._survey(name), self._file(name)
        if not path:
            return Strokes(np.zeros(label_shape(picture), np.uint8))
        if known.brushes or not self._latest or self._latest[0] != known.stamp:
            self._latest = known.stamp, read_strokes(path, picture, self.colour_ids().get(name))
        return self._latest[1]

    def _survey(self, name: str) -> Survey:
        if not (path := self._file(name)):
            self._surveys.pop(name, None)
            return Survey()
        if self._surveys.get(name, Survey()).stamp != stamp_of(path):
            try:
                picture = self.picture(name)
            except InputError:
                picture = None
            self._surveys[name] = survey(path, picture)
        return self._surveys[name]
