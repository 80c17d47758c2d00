"""The model that the page's strokes teach. It keeps the model's steps, as the workflow's cache does."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.seeds import Marks
from regionmetric.files.pictures.fingerprints import of_picture
from regionmetric.files.pictures.listing import natural_order
from regionmetric.files.pictures.photos import white_level
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.segmenter import Collected, Features, Segmenter, make_segmenter
from regionmetric.models.segment.specs import common_spec
from regionmetric.paint.folder import SeedFolder
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.study.pictures import Outline
from regionmetric.settings.run import Settings


class Teacher:
    """Keeps each painted photo's examples, and the last model. For one thread only."""

    def __init__(
        self,
        folder: SeedFolder,
        method: str,
        settings: Settings,
        described: Callable[[Segmenter, str], tuple[Features, Marks]],
    ) -> None:
        """`described` gives a photo's features for a model, and its saved marks."""
        self._folder = folder
        self._method = method
        self._settings = settings
        self._described = described
        self._headers: dict[str, Outline] = {}
        self._collected: dict[str, tuple[object, Collected | None]] = {}
        self._fitted: tuple[object, Segmenter] | None = None
        self.refusals: dict[str, str] = {}
        """Why marked photos taught nothing, when each was last looked at."""

    def lesson(self, revisions: Mapping[str, str]) -> object:
        """Changes whenever the model of the photos with these revisions would."""
        return tuple(revisions.items()), tuple(self._folder.legend().keeping().items())

    def model(
        self, revisions: Mapping[str, str], draft: bool = False
    ) -> tuple[Segmenter | None, list[int], bool]:
        """The model of these photos if they have two classes; their classes; and whether it is a draft.

        A `draft` is the last model, briefly trained on: it is quick, and is never saved.
        """
        lesson = self.lesson(revisions)
        last = self._fitted[1] if self._fitted else None
        if last and self._fitted and self._fitted[0] == lesson:
            return last, last.classes.ids, False
        model = make_segmenter(self._method, self._settings)
        model.spec = self._spec(revisions)
        collected = self._collect(model, revisions)
        if len(ids := sorted({key for part in collected.values() for key in part.classes.ids})) < 2:
            return None, ids, False
        may_draft = draft and last and last.classes.ids == ids and last.spec == model.spec
        if last and may_draft and (drafted := last.draft(list(collected.values()))):
            return drafted, ids, True
        model.fit_examples(collected.values())
        model.settle_object(self._described(model, name) for name in collected)
        self._fitted = lesson, model
        return model, ids, False

    def saved(self, split: bool) -> bytes:
        """The content of model.h5."""
        revisions = self._folder.revisions()
        if (model := copy(self.model(revisions)[0])) is None:
            raise InputError("There is no model yet: paint two classes.")
        model.classes = model.classes.named(self._folder.legend())
        taught = (self._folder.picture(name) for name in revisions if self._collected[name][1])
        model.fingerprints = sorted(filter(None, (of_picture(picture, self._settings) for picture in taught)))
        record = model.to_record()
        record["settings"]["segment.split"] = split
        return store.to_bytes(record, "model")

    @cached_property
    def _white_levels(self) -> list[float | None]:
        levels = []
        for files in self._folder.photos.values():
            with suppress(InputError):
                levels.append(white_level(files, self._settings.photos))
        return levels

    def _spec(self, revisions: Mapping[str, str]) -> InputSpec:
        for name in revisions.keys() - self._headers.keys():
            with suppress(InputError):
                self._headers[name] = self._folder.outline(name)
        headers = [self._headers[name] for name in revisions if name in self._headers]
        channels = [header.channels for header in headers]
        sizes = [header.pixel_size for header in headers]
        return common_spec(METHODS[self._method], self._settings, channels, sizes, lambda: self._white_levels)

    def _collect(self, model: Segmenter, revisions: Mapping[str, str]) -> dict[str, Collected]:
        """As in the workflow, a photo whose file or strokes are refused teaches nothing."""
        keep = self._folder.legend().keeping()
        names = sorted(revisions, key=natural_order)
        for name in names:
            stamp = revisions[name], keep, model.spec
            if name not in self._collected or self._collected[name][0] != stamp:
                self._collected[name] = stamp, None
                self.refusals.pop(name, None)
                try:
                    self._collected[name] = stamp, model.collect(*self._described(model, name))
                except InputError as error:
                    self.refusals[name] = str(error)
        return {name: part for name in names if (part := self._collected[name][1])}
