"""The base of every model. Python, the workflow and the paint page are its clients."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from regionmetric.errors import InputError, machine_trouble
from regionmetric.files import store
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.files.records import Record, to_record
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.picture.slide import SlideWindow
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.load import check, flatten
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import usual_spellings

Features = TypeVar("Features")
Result = TypeVar("Result")


class Model(ABC, Generic[Features, Result]):
    """A spec and weights.

    A model implements four steps, which the workflow caches one by one: `describe`, `collect`,
    `fit_examples` and `predict_features`. The rest is built on those.
    """

    job: ClassVar[str]
    default_method: ClassVar[str]
    kept_settings: ClassVar[tuple[str, ...]]
    """The dotted keys and sections that a saved model passes on to `predict`."""
    fixed_settings: ClassVar[tuple[str, ...]] = ()
    """Those of them that went into the fit, and that `predict` cannot change."""

    def __init__(
        self, method: str | None = None, settings: Settings | Mapping[str, Any] | None = None, **keys: Any
    ) -> None:
        """`settings` has a config's dotted keys. Keywords are keys at the top or of the job's section."""
        self.method = method or self.default_method
        if not isinstance(settings, Settings):
            keys = {key if key in Settings.model_fields else f"{self.job}.{key}": keys[key] for key in keys}
            settings = check(flatten(settings or {}) | keys, type(self).__name__)
        self.settings = settings
        self.spec = InputSpec()
        self.weights: Any = None
        """A dataclass of all that was learned; None before the fit."""
        self.fingerprints: list[str] = []
        """Of the training pictures, by which scores leave them out."""

    @abstractmethod
    def choose_spec(self, pictures: Sequence[Picture]) -> InputSpec:
        """What a model that learns from these pictures sees, from their headers."""

    @abstractmethod
    def describe(self, picture: Picture) -> Features:
        """All that depends on the picture and the spec, but not on marks or weights."""

    @abstractmethod
    def collect(self, features: Features, marks: Any) -> Any:
        """The examples that one picture's marks give."""

    @abstractmethod
    def fit_examples(self, examples: Iterable[Any]) -> Self:
        """Set the weights from the examples of all pictures."""

    @abstractmethod
    def predict_features(self, features: Features) -> Result: ...

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record, source: object) -> Self:
        """The model that `to_record` gave. One that is damaged is refused by the name of its `source`."""

    def fit(self, images: Sequence[PictureLike], marks: Sequence[Any]) -> Self:
        """Learn from pictures, arrays or files, and the marks of each."""
        if len(images) != len(marks):
            raise InputError(f"there are {len(images)} images, but marks for {len(marks)}")
        pictures = [as_picture(image, self.settings.photos) for image in images]
        self.spec = self.choose_spec(pictures)
        return self.fit_examples(
            [self.collect(self.describe(picture), own) for picture, own in zip(pictures, marks, strict=True)]
        )

    def predict(self, image: PictureLike) -> Result:
        """The result for a picture, an array or a file. A whole slide is read in windows."""
        self.check_fitted()
        picture = self.open_new(image)
        if not picture.is_slide or (windows := self.find_windows(picture)) is None:
            return self.predict_features(self.describe(picture))
        return self.join_windows(picture, windows, self.predict_windows(picture, windows))

    def open_new(self, image: PictureLike) -> Picture:
        """A picture to predict. The calibration that was set for training holds only where it has none."""
        return as_picture(image, self.settings.photos.model_copy(update={"trust_files": True}))

    def find_windows(self, slide: Picture) -> list[SlideWindow] | None:
        """The windows of a slide that are worth reading. None, if the model takes a slide whole."""
        return None

    def describe_window(self, slide: Picture, window: SlideWindow) -> Features:
        raise NotImplementedError

    def join_windows(
        self, slide: Picture, windows: Sequence[SlideWindow], results: Iterable[Result | ResultWarning]
    ) -> Result:
        raise NotImplementedError

    def describe_windows(
        self, slide: Picture, windows: Iterable[SlideWindow]
    ) -> Iterator[Features | ResultWarning]:
        """Each window's features in turn. A window that cannot be read gives a warning in their place."""
        for window in windows:
            try:
                yield self.describe_window(slide, window)
            except InputError as error:
                if machine_trouble(error):
                    raise
                yield ResultWarning("damaged", f"{window} is left out: {error}")

    def predict_windows(
        self, slide: Picture, windows: Iterable[SlideWindow]
    ) -> Iterator[Result | ResultWarning]:
        """Each window's result in turn, or the warning that it cannot be read."""
        for features in self.describe_windows(slide, windows):
            yield features if isinstance(features, ResultWarning) else self.predict_features(features)

    def check_fitted(self) -> None:
        if self.weights is None:
            raise InputError(f"this {type(self).__name__} has not learned anything yet; call fit first")

    def to_record(self) -> Record:
        """The content of model.h5."""
        self.check_fitted()
        return {
            "job": self.job,
            "settings": pick(self.settings, *self.kept_settings) | {"methods": [self.method]},
            "spec": to_record(self.spec),
            "weights": to_record(self.weights),
            "fingerprints": self.fingerprints,
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file that `load` and `regionmetric predict` open."""
        store.write(Path(path), self.to_record(), "model")


def as_words(values: Sequence[Any] | None, what: str, count: int) -> list[str]:
    """The labels or groups of `count` images as text in its usual spelling. None and NaN are blank."""
    if values is None:
        return [""] * count
    if isinstance(values, str) or len(values) != count:
        raise InputError(f"there are {count} images, so {what} must be a list of {count}")
    words = ["" if value is None or str(value) in ("nan", "<NA>") else str(value).strip() for value in values]
    spellings = usual_spellings(words)
    return [spellings[word] for word in words]
