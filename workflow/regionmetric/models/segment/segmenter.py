"""The base of the models that learn from marked pictures, and segment any other."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self, get_type_hints

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.labels import label_shape
from regionmetric.files.marks.reading import MarksLike, as_strokes
from regionmetric.files.marks.seeds import Marks
from regionmetric.files.pictures.fingerprints import of_picture
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.files.records import Record, convert, from_record, to_record
from regionmetric.files.shapes import Shapes, check_numbers, check_shapes, within
from regionmetric.learn.progress import Progress, TimedProgress
from regionmetric.models.base import Model
from regionmetric.models.segment import slides
from regionmetric.models.segment.look_alikes import without_look_alikes
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.records import Embedding
from regionmetric.models.segment.rescaling import marks_at, result_at
from regionmetric.models.segment.result import Result, stacked, without_gaps
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.specs import KEPT_SETTINGS, common_spec, unmarked_to_learn_from
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.frames import at_times, planes_at
from regionmetric.picture.gaps import filled
from regionmetric.picture.picture import Picture, Window
from regionmetric.picture.slide import SlideWindow
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.run import Settings
from regionmetric.text import listed

_CHECKED_PICTURES = 3


@dataclass(frozen=True)
class Features:
    """What a model knows of a picture before it sees any marks."""

    picture: Picture
    """In the model's channels, and at its pixel size."""
    original: Picture
    """In the model's channels, and at the size of the marks and the result."""
    deep: Sequence[Embedding] = ()
    """What a pretrained network saw in each plane."""
    inner: Window | None = None
    """If the picture is a window of a slide, the part within its margin."""


@dataclass(frozen=True)
class Collected:
    """What one picture gives a model."""

    examples: Any
    """None if nothing is marked, unless the model learns from unmarked pictures too."""
    classes: Classes


@dataclass(frozen=True)
class Fitted:
    """All that a fit decides."""

    spec: InputSpec
    classes: Classes
    weights: Any


class Segmenter(Model[Any, Segmentation]):
    """A subclass has a line in `METHODS`, and implements `sample`, `learn` and `classify`.

    The examples and the weights are stored as the return types of `sample` and `learn`.
    """

    job = "segment"
    kept_settings = KEPT_SETTINGS
    shapes: ClassVar[Shapes] = {}
    """Those of the arrays in the weights, by which a damaged model is refused."""
    classes: Classes

    def __init__(
        self, method: str | None = None, settings: Settings | Mapping[str, Any] | None = None, **keys: Any
    ) -> None:
        name = type(self).__name__
        methods = [method for method, line in METHODS.items() if line.class_name == name]
        if not methods:
            raise InputError(f"{name} has no line in the table of segment's methods")
        if method is not None and method not in methods:
            raise InputError(f"{name} has no method {method!r}; choose from {', '.join(methods)}")
        super().__init__(method or methods[0], settings, **keys)
        self.line = METHODS[self.method]
        self.progress: Progress = TimedProgress()
        """What `learn` hands to a trainer that takes long. It is not stored."""

    @abstractmethod
    def sample(self, features: Any, marks: Marks) -> Any:
        """The examples of one picture. `marks` fit `features.picture`, and may have just one class.

        If the model's line builds on "unmarked", they may also be empty.
        """

    @abstractmethod
    def learn(self, examples: list[Any]) -> Any:
        """The weights, from the examples of all pictures. These have two classes or more between them."""

    @abstractmethod
    def classify(self, features: Any, planes: Sequence[int]) -> Iterator[Result]:
        """The result for each of these planes of `features.picture`."""

    def background(self) -> int | None:
        """The class that is not made of objects, if the weights can tell."""
        return None

    def draft(self, collected: Sequence[Collected]) -> Self | None:
        """A quick stand-in for a new fit on examples that have changed a little, if the model has one."""
        return None

    def fit(self, images: Sequence[PictureLike], marks: Sequence[MarksLike]) -> Self:
        """Learn from pictures and the marks of each: an array, a file, `Marks`, or None if it has none.

        A single picture and its marks need no lists.
        """
        if (
            isinstance(marks, Marks | str | Path)
            or isinstance(images, Picture | str | Path)
            or getattr(marks, "ndim", None) == 2
        ):
            images, marks = [images], [marks]  # type: ignore[list-item]
        elif not (isinstance(images, Iterable) and isinstance(marks, Iterable)):
            raise InputError("fit takes a list of images, and a list with the marks of each")
        images, marks = list(images), list(marks)
        if len(images) != len(marks):
            raise InputError(f"there are {len(images)} images, but marks for {len(marks)}")
        pictures = [as_picture(image, self.settings.photos) for image in images]
        pairs = list(zip(pictures, self.check_marks(marks, pictures), strict=True))
        marked = [(picture, checked) for picture, checked in pairs if checked is not None]
        unmarked = [picture for picture, checked in pairs if checked is None]
        sampled = [(picture, _no_marks(picture)) for picture in unmarked_to_learn_from(self.line, unmarked)]
        self.weights = None
        self.spec = self.choose_spec([picture for picture, _ in marked], pictures)
        self.fit_examples(self.collect(self.describe(picture), given) for picture, given in marked + sampled)
        self.settle_object((self.describe(picture), checked) for picture, checked in marked)
        fingerprints = (of_picture(picture, self.settings) for picture, _ in marked)
        self.fingerprints = sorted(filter(None, fingerprints))
        return self

    def predict(self, image: PictureLike, strokes: MarksLike = None) -> Segmentation:
        """The result for a picture, an array or a file. Pixels under any `strokes` keep their class."""
        self.check_fitted()
        picture = self.open_new(image)
        if strokes is None:
            result = super().predict(picture)
        else:
            marks = as_strokes([strokes], [picture], None, self.classes.colours)[0]
            if marks and (unknown := sorted(set(marks.classes) - set(self.classes.ids))):
                raise InputError(
                    f"{picture.source}: its strokes have a colour or class that the model lacks "
                    f"({listed(unknown)}); fit it again with them"
                )
            result = self.predict_features(self.describe(picture), marks)
        result = replace(result.with_full_confidence(), picture=picture)
        return result.split(picture) if self.settings.segment.split else result

    def check_marks(self, marks: Sequence[MarksLike], pictures: Sequence[Picture]) -> list[Marks | None]:
        return as_strokes(marks, pictures, self.chosen_object)

    @property
    def chosen_object(self) -> int | None:
        return self.settings.segment.object

    def choose_spec(self, pictures: Sequence[Picture], others: Sequence[Picture] = ()) -> InputSpec:
        """`others` will be segmented with the marked `pictures`, and so share their white."""

        def white_levels() -> list[float | None]:
            return [picture.white_level for picture in {*pictures, *others}]

        channels = (picture.channels for picture in pictures)
        sizes = (math.sqrt(math.prod(picture.pixel_size)) for picture in pictures if picture.pixel_size)
        return common_spec(self.line, self.settings, channels, sizes, white_levels)

    def describe(self, picture: Picture, deep: Sequence[Embedding] | None = None) -> Any:
        """`deep` is what the network saw, if that is known already."""
        picture.check_size()
        original = filled(replace(self.spec, pixel_size=None).conform(picture))
        if deep is None and self.uses_network:
            from regionmetric.models.segment.embedding import embed_planes

            deep = embed_planes(original, self.settings)
        return Features(self.at_scale(original), original, deep or ())

    def at_scale(self, picture: Picture) -> Picture:
        scaled = self.spec.conform(picture)
        scaled.check_size()
        return scaled

    @property
    def uses_network(self) -> bool:
        return "deep" in self.line.builds_on and self.settings.features != "handcrafted"

    def collect(self, features: Features, marks: Marks) -> Collected:
        marks = marks_at(without_look_alikes(marks, features.original), features.picture.shape)
        is_sampled = "unmarked" in self.line.builds_on or marks.outlines is not None or marks.labels.any()
        return Collected(
            self.sample(features, marks) if is_sampled else None, Classes.of(marks, self.chosen_object)
        )

    def fit_examples(self, examples: Iterable[Collected]) -> Self:
        """The examples may be typed, or still the records that were stored. Then call `settle_object`."""
        collected = list(examples)
        self.classes = Classes.pooled([part.classes for part in collected], self.chosen_object)
        kind = get_type_hints(self.sample)["return"]
        given = (part.examples for part in collected if part.examples is not None)
        self.weights = self.learn([convert(kind, to_record(part)) for part in given])
        self.classes = replace(self.classes, background=self.background())
        return self

    def settle_object(self, marked: Iterable[tuple[Features, Marks]]) -> None:
        """Check which class is the object on the first few marked pictures, if the user has not said so."""

        def masks() -> Iterator[np.ndarray]:
            for features, marks in islice(marked, _CHECKED_PICTURES):
                plane = int(np.count_nonzero(marks.planes, axis=(1, 2)).argmax())
                yield self._result(features, marks, plane).mask

        self.classes = self.classes.settled(masks())

    def predict_features(
        self, features: Features, marks: Marks | None = None, plane: int | None = None
    ) -> Segmentation:
        """The result for the picture or for one `plane` of it. Pixels under the `marks` keep their class."""
        if features.inner:
            return self._predict_window(features, features.inner)
        marks = without_look_alikes(marks or _no_marks(features.original), features.original)
        result = self._result(features, marks, plane)
        painted = marks.labels if plane is None else marks.planes[plane]
        classes = self.classes.settled(result.mask.reshape(-1, *features.original.shape))
        return Segmentation(**vars(result), painted=painted, classes=classes)

    def _predict_window(self, features: Features, inner: Window) -> Segmentation:
        from regionmetric.models.segment.glass import segment_tissue

        def segment(part: Picture) -> Result:
            return self._result(Features(self.at_scale(part), part), _no_marks(part), None)

        zoom = features.picture.shape[1] / features.original.shape[1]
        result = segment_tissue(features.original, inner, zoom, segment)
        return Segmentation(**vars(result), painted=np.zeros_like(result.mask), classes=self.classes)

    def predict_frames(self, features: Features, times: range, marks: Marks | None = None) -> Segmentation:
        """The part of a time series' result that lies at these `times`. The `marks` are of those alone."""
        frames = at_times(features.original, times)
        marks = without_look_alikes(marks or _no_marks(frames), frames)
        result = self.segment_planes(features, marks, planes_at(times, features.picture.depth))
        return Segmentation(**vars(result), painted=marks.labels, classes=self.classes)

    def _result(self, features: Features, marks: Marks, plane: int | None) -> Result:
        if plane is None:
            return self.segment_planes(features, marks, range(features.picture.planes))
        return self.segment_planes(features, replace(marks, labels=marks.planes[plane]), [plane])

    def segment_planes(self, features: Any, marks: Marks, planes: Sequence[int]) -> Result:
        """`classify` as one result at the picture's own size. `marks` are those of the `planes`."""
        result = stacked(self.classify(features, planes), len(planes), features.picture.depth)
        result = result_at(result, features.original.shape)
        if marks.labels.any():
            painted = marks.labels > 0
            result.mask[painted] = marks.labels[painted]
            if result.confidence is not None:
                result.confidence[painted] = 255
        return without_gaps(result, features.original, planes)

    @property
    def takes_windows(self) -> bool:
        """Superpixels and networks see a picture shrunk as a whole, so a window would be at another scale."""
        return not self.uses_network

    def find_windows(self, slide: Picture) -> list[SlideWindow] | None:
        return slides.find_windows(slide, slides.SIDE) if self.takes_windows else None

    def describe_window(self, slide: Picture, window: SlideWindow) -> Features:
        picture, inner = slides.read_window(slide, window, self.spec.pixel_size)
        return replace(self.describe(picture, deep=()), inner=inner)

    def join_windows(
        self, slide: Picture, windows: Sequence[SlideWindow], results: Iterable[Segmentation | ResultWarning]
    ) -> Segmentation:
        result = slides.joined(slide, windows, results)
        unpainted = np.broadcast_to(np.uint8(0), slide.shape)
        return Segmentation(**vars(result), painted=unpainted, classes=self.classes)

    @property
    def fitted(self) -> Fitted:
        return Fitted(self.spec, self.classes, self.weights)

    def restore(self, fitted: Fitted) -> Self:
        """Take over a fit, whose weights may still be the record that was stored."""
        self.spec = fitted.spec
        self.classes = fitted.classes
        self.weights = convert(get_type_hints(self.learn)["return"], to_record(fitted.weights))
        return self

    def to_record(self) -> Record:
        return super().to_record() | {"learner": self.method, "classes": to_record(self.classes)}

    @classmethod
    def from_record(cls, record: Record, source: object) -> Self:
        path = Path(str(source))
        with store.complete(source, "model of segment"):
            learner = record["learner"]
            is_known = learner in METHODS and METHODS[learner].model
        if not is_known:
            raise InputError(f"{source}: its model {learner!r} is unknown; upgrade regionmetric")
        check_numbers(path, record)
        shapes = within("weights", METHODS[learner].load_model().shapes)
        check_shapes(path, record, {"spec/channels": "channels", **shapes})
        with store.complete(source, "model of segment"):
            model = make_segmenter(learner, record["settings"]).restore(from_record(Fitted, record))
            model.fingerprints = record["fingerprints"]
        model.check_weights(path)
        return model  # type: ignore[return-value]

    def check_weights(self, source: Path) -> None:
        """Refuse stored weights for a fault that their `shapes` do not show."""


def _no_marks(picture: Picture) -> Marks:
    return Marks(np.zeros(label_shape(picture), np.uint8))


def make_segmenter(method: str, settings: Settings | Mapping[str, Any]) -> Segmenter:
    """The model in a line of `METHODS`, not yet fitted."""
    return METHODS[method].load_model()(method, settings)
