"""The model that the page's strokes teach, fitted as the workflow fits it."""

import math
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import yaml

from regionmetric.errors import InputError
from regionmetric.files.digests import file_digest, fingerprint_of_files
from regionmetric.files.pictures.fingerprints import of_pixels
from regionmetric.files.pictures.listing import natural_order
from regionmetric.files.pictures.photos import open_picture, white_level
from regionmetric.models.segment import learning
from regionmetric.models.segment.background import model_with_object_checked
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.learners import common_pixel_size, kept_settings
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.records import Painted, Trained
from regionmetric.paint.folder import SeedFolder
from regionmetric.picture.channel_names import commonest_channels
from regionmetric.picture.channels import match_channels
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.study.pictures import with_white
from regionmetric.settings.load import dump
from regionmetric.settings.run import Settings

_NOT_PASSED_ON = ("job", "input", "seeds", "out", "segment.model", "segment.sequence", "segment.split")


class Teacher:
    """Keeps each painted photo's examples, and the last model. For one thread only."""

    def __init__(
        self, folder: SeedFolder, method: str, settings: Settings, frame: Callable[[str], Frame]
    ) -> None:
        """`frame` gives a photo with its saved seeds, as the model needs it."""
        self._folder, self._method, self._given, self._frame = folder, method, settings, frame
        self._painted: dict[str, tuple[object, Painted | None]] = {}
        self._channels: dict[str, tuple[str, ...]] = {}
        self._pixel_sizes: dict[str, float | None] = {}
        self._fitted: tuple[object, Trained] | None = None

    @cached_property
    def settings(self) -> Settings:
        """A model of regions needs all photos on one scale."""
        photos = self._given.photos
        if photos.white or "regions" not in METHODS[self._method].builds_on:
            return self._given
        levels = []
        for files in self._folder.photos.values():
            with suppress(InputError):
                levels.append(white_level(files, photos))
        return with_white(self._given, levels)

    def picture(self, name: str) -> Picture:
        """The photo as the model reads it."""
        return open_picture(self._folder.photos[name], self.settings.photos)

    def lesson(self, revisions: Mapping[str, str]) -> object:
        """Changes whenever the model of the photos with these revisions would."""
        return tuple(revisions.items()), tuple(self._folder.legend().keeping().items())

    def model(
        self, revisions: Mapping[str, str], draft: bool = False
    ) -> tuple[Trained | None, list[int], bool]:
        """The model of these photos if they have two classes; their classes; and whether it is a draft.

        A `draft` is the last model, briefly trained on: it is quick, and is never saved.
        """
        lesson = self.lesson(revisions)
        if self._fitted and self._fitted[0] == lesson:
            return self._fitted[1], self._fitted[1].model.ids.tolist(), False
        painted = self._examples(revisions)
        if len(ids := sorted({key for one in painted for key in one.classes})) < 2:
            return None, ids, False
        last = self._fitted and self._fitted[1]
        if (
            draft
            and last
            and hasattr(last.model, "adjusted")
            and (last.model.ids.tolist(), last.channels) == (ids, painted[0].channels)
        ):
            model = last.model.adjusted([one.examples for one in painted if one.examples])
            return replace(last, model=model), ids, True
        trained = learning.fit(self._method, painted, self.settings)
        frames = map(self._frame, self._taught(revisions))
        self._fitted = lesson, model_with_object_checked(trained, frames, self.settings)
        return self._fitted[1], ids, False

    def saved(self, split: bool) -> bytes:
        """The content of model.h5."""
        revisions = self._folder.revisions()
        trained = self.model(revisions)[0]
        if trained is None:
            raise InputError("There is no model yet: paint two classes.")
        kept = kept_settings(self.settings, self._method) | {"segment.split": split}
        fingerprints = [self._fingerprint(name) for name in self._taught(revisions)]
        return learning.model_bytes(trained, kept, self._folder.legend(), fingerprints)

    def _taught(self, revisions: Mapping[str, str]) -> list[str]:
        """The photos among these whose examples were collected."""
        return [name for name in sorted(revisions, key=natural_order) if self._painted[name][1]]

    def _fingerprint(self, name: str) -> str:
        files = self._folder.photos[name]
        by_pixels = of_pixels(files, self.settings.photos)
        return by_pixels or fingerprint_of_files([file_digest(path) for path in files], self.settings)

    def _examples(self, revisions: Mapping[str, str]) -> list[Painted]:
        """As in the workflow, a photo whose file or strokes are refused teaches nothing."""
        for name in revisions.keys() - self._channels.keys():
            with suppress(InputError):
                picture = self.picture(name)
                self._channels[name] = picture.channels
                self._pixel_sizes[name] = picture.pixel_size and math.sqrt(math.prod(picture.pixel_size))
        size = common_pixel_size(self._pixel_sizes.get(name) for name in revisions)
        channels = commonest_channels(self._channels.get(name, ()) for name in revisions)
        keep, names = self._folder.legend().keeping(), sorted(revisions, key=natural_order)
        for name in names:
            if self._painted.get(name, [None])[0] != (stamp := (revisions[name], keep, channels, size)):
                self._painted[name] = stamp, None
                with suppress(InputError):
                    frame = self._frame(name)
                    if frame.picture.channels != channels:
                        frame = replace(frame, picture=match_channels(frame.picture, channels))
                    self._painted[name] = stamp, learning.collect(self._method, frame, self.settings, size)
        return [one for name in names if (one := self._painted[name][1])]


def command(folder: SeedFolder, settings: Settings, model: bool, split: bool) -> str:
    """The shell command that gives the page's masks for the whole folder."""
    usual = dump(Settings.model_validate({}))
    chosen = {
        key: value
        for key, value in dump(settings).items()
        if key not in _NOT_PASSED_ON and value != usual.get(key)
    }
    chosen |= {key: True for key, on in (("segment.model", model), ("segment.split", split)) if on}
    seeds = folder.folder.absolute()
    words = ["regionmetric", "segment", str(folder.images.absolute()), "--seeds", str(seeds)]
    for key, value in chosen.items():
        typed = yaml.safe_dump([value], default_flow_style=True, width=10**6, allow_unicode=True).strip()[
            1:-1
        ]
        words += ["--set", f"{key}={typed}"]
    return shlex.join([*words, "-o", f"{seeds}-results"])
