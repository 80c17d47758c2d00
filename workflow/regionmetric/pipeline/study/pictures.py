"""What every job's plan knows of its pictures: their files and, from the headers, what they hold."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, Self

from regionmetric.errors import InputError
from regionmetric.files.digests import fingerprint_of_files
from regionmetric.files.pictures.listing import list_files, list_pictures, picture_files
from regionmetric.files.pictures.scenes import are_items, scene_id, scene_named, scenes_in
from regionmetric.files.pictures.sets import PictureFiles, Scene, source_of
from regionmetric.files.pictures.suffixes import is_from_instrument
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.limits import MAX_VALUES
from regionmetric.picture.spans import Span, spans_of
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.settings.run import Settings
from regionmetric.text import refuse, repeated_ids

Files = tuple[Path, ...]
_WINDOW_BYTES = 25_000_000  # what a slide weighs for a unit that reads it in windows


@dataclass(frozen=True)
class Outline:
    """That of a refused picture is empty; the stage that reads it names the fault."""

    channels: tuple[str, ...] = ()
    planes: int = 1
    dtype: str = "uint8"
    shape: tuple[int, ...] = (0, 0)
    pixel_size: float | None = None
    down: float = 1
    """How many pixels of the pyramid's level 0 one of its pixels spans."""
    slide: bool = False
    times: int = 1
    from_instrument: bool = False
    """Whether its file is in a microscope's or a scanner's format."""

    @classmethod
    def of(cls, header: Mapping[str, Any], files: Files) -> Self:
        """From what `files.photos.outline` says of the picture in these files."""
        return cls(
            channels=tuple(header["channels"]),
            planes=header["planes"],
            dtype=header["dtype"],
            shape=tuple(header["shape"]),
            pixel_size=header["pixel_size"] and math.sqrt(math.prod(header["pixel_size"])),
            down=header["down"],
            slide=header["slide"],
            times=header["times"],
            from_instrument=is_from_instrument(source_of(files).name),
        )


class Pictures:
    """The pictures of a run as `settings.photos` reads them. A file is opened only if its content is new."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._settings = graph, settings
        # Where pictures are split into folds, a copy in another format would leak between them.
        self._namesakes = settings.job not in ("diagnose", "tag")
        self._links = graph.scanner("regionmetric.files.pictures.decode:linked_files")
        self._scan = graph.scanner("regionmetric.files.pictures.photos:outline", settings.photos)
        self._pixels = graph.scanner("regionmetric.files.pictures.fingerprints:of_pixels", settings.photos)
        self._titles = graph.scanner("regionmetric.files.pictures.scenes:image_titles", settings.photos)
        self._scenes = cache(self._scenes_of)
        self._known_outline = cache(self._outline)

    def listed(self, source: Path, exclude: Iterable[Path | None]) -> dict[str, Files]:
        """The pictures in a folder, or the one that `source` is, by id."""
        return list_pictures(
            source, self._settings.photos, self._links, exclude, self._titles, self._namesakes
        )

    def rows(self, source: Path, exclude: Iterable[Path | None]) -> dict[SheetRow, Files]:
        """The `listed` pictures as the rows of a sheet without labels, each with its files."""
        rows = {}
        for name, files in self.listed(source, exclude).items():
            scene = files.name if isinstance(files, Scene) else None
            rows[SheetRow(name, source_of(files), (), None, None, None, 0, scene=scene)] = files
        return rows

    def file_id(self, path: Path) -> str:
        """The id that the file or set of files has on its own."""
        (name,) = list_files(path, self._settings.photos, self._links)
        return name

    def files(self, path: Path, scene: str | None = None) -> Files:
        """All the files of the picture that a sheet names."""
        if scene and (scenes := self._scenes(path)):
            return scene_named(scenes, scene)
        return picture_files(path, self._settings.photos, self._links)

    def by_scene(self, sheet: Path, rows: Iterable[SheetRow], grouped: bool = True) -> list[SheetRow]:
        """The rows in the order of their ids, with one for each image where a row names a file of several.

        If `grouped`, those that share a row's label are a group, so that they stay in one fold.
        """
        items, faults = [], []
        for row in rows:
            scenes = self._scenes(row.image) if row.image else []
            if row.scene:
                try:
                    name = scene_named(scenes, row.scene).name if scenes else row.scene
                    items.append(replace(row, id=scene_id(row.id, name), scene=name))
                except InputError as error:
                    faults.append(f"row {row.row}: {error}")
            elif not are_items(scenes, self._settings.photos):
                items.append(row)
            elif row.cells or row.regions:
                faults.append(
                    f"row {row.row}: the file has {len(scenes)} images, and cells or regions belong to one. "
                    f"Name it, as in {source_of(scenes[0]).name}#{scenes[0].name}"
                )
            else:
                group = row.group or (row.id if grouped and row.labels else None)
                items += [
                    replace(row, id=scene_id(row.id, scene.name), scene=scene.name, group=group)
                    for scene in scenes
                ]
        repeats = repeated_ids((row.id, row.row) for row in items)
        refuse(
            sheet,
            faults + [f"{fault}; give a picture one row, with any one of its files" for fault in repeats],
        )
        return sorted(items, key=lambda row: row.id)

    def _scenes_of(self, path: Path) -> list[Scene]:
        return scenes_in(self.files(path), self._settings.photos, self._titles)

    def outline(self, files: Files) -> Outline:
        """What the headers say. The scenes of a file differ in size, so each weighs that file anew."""
        return self._outline(files) if isinstance(files, Scene) else self._known_outline(files)

    def _outline(self, files: Files) -> Outline:
        """It also has memory and time estimated from the decoded size."""
        found = self._scan(files)
        for path in files:
            self._graph.weigh(path, min(found["bytes"], 4 * MAX_VALUES) // len(files) if found else 0)
        return Outline.of(found, files) if found else Outline()

    def spans(self, files: Files) -> list[Span]:
        """The spans of a time series that is too long to be worked on at once; none for any other picture."""
        header = self.outline(files)
        spans = spans_of(header.times, header.planes // header.times, header.shape)
        return spans if len(spans) > 1 else []

    def fingerprint(self, files: Files) -> str:
        """Text that is equal for copies of a picture. A model stores it to recognise its training pictures.

        A small picture is known by its pixels, so also in another lossless format. A large one is known
        by the bytes of its files.
        """
        if pixels := self._pixels(files):
            return pixels
        return fingerprint_of_files(files, lambda path: self._graph.file(path)[0], self._settings)

    def argument(self, files: Files) -> PictureFiles:
        """The picture for a stage, whose memory and time are estimated from its decoded size."""
        self.outline(files)
        return PictureFiles(files)

    def in_windows(self, files: Files) -> PictureFiles:
        """A slide for a stage that holds no more than a window of it."""
        argument = self.argument(files)
        for path in files:
            self._graph.weigh(path, _WINDOW_BYTES // len(files))
        return argument

    def windows_within(self, windows: list[dict[str, Any]], regions: Path) -> list[dict[str, Any]]:
        """Those records of a slide's windows that reach into the regions. None does if those are refused."""
        boxes = [window["box"] for window in windows]
        touched = self._graph.scanner("regionmetric.files.marks.annotations:touched", boxes)(regions)
        return list(compress(windows, touched or ()))

    def white_levels(self, pictures: Iterable[Files]) -> Iterator[float | None]:
        """The `white_level` of each picture of more than 8 bits. Each is read only when its turn comes."""
        scan = self._graph.scanner("regionmetric.files.pictures.photos:white_level", self._settings.photos)
        return (scan(files) for files in pictures if self.outline(files).dtype != "uint8")
