"""The model of the measure job: how objects are found, measured and classified."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from regionmetric.errors import InputError, machine_trouble, warn
from regionmetric.files import store
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.files.records import Record, from_record, to_record
from regionmetric.files.shapes import check_numbers
from regionmetric.models.base import Model
from regionmetric.models.loading import load
from regionmetric.models.measure import slides
from regionmetric.models.measure.classes import thresholds
from regionmetric.models.measure.frames import measure_frames
from regionmetric.models.measure.methods import DEFAULT, METHODS
from regionmetric.models.measure.parts import DamagedWindowError
from regionmetric.models.measure.records import Clicks, Examples, Measurements
from regionmetric.models.measure.rows import Recipe
from regionmetric.models.measure.sources import ObjectsLike, Source, forget_slides, found_by, open_source
from regionmetric.models.measure.value_types import type_fault, usual_type
from regionmetric.models.method import check_method
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.picture.slide import SlideWindow
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.run import Settings
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.models.segment.segmenter import Segmenter

PathLikeText = str | PathLike[str]
KINDS = ("objects", "children", "whole_cells")


class Measurer(Model[Measurements, Measurements]):
    """Measures objects, and gives them classes from clicks or by thresholds."""

    job = "measure"
    default_method = DEFAULT
    kept_settings = ("photos", "measure", "features", "deep.dinov2", "cells")
    fixed_settings = ("features", "deep.dinov2", "cells")

    def __init__(
        self,
        method: str | None = None,
        settings: Settings | Mapping[str, Any] | None = None,
        *,
        objects: "Segmenter | PathLikeText | None" = None,
        children: "Segmenter | PathLikeText | None" = None,
        whole_cells: "Segmenter | PathLikeText | None" = None,
        **keys: Any,
    ) -> None:
        """`objects`, `children` and `whole_cells` are fitted models of segment, or their files."""
        super().__init__(method, settings, **keys)
        check_method(self.job, METHODS, self.method, type(self).__name__)
        models = zip(KINDS, (objects, children, whole_cells), strict=True)
        self.finders = {kind: _as_finder(kind, model) for kind, model in models if model is not None}
        self.given: list[str] = []
        """The kinds of objects that came from files or arrays in training, and that `predict` needs again."""

    def measure(
        self,
        image: PictureLike,
        objects: ObjectsLike = None,
        children: ObjectsLike = None,
        whole_cells: ObjectsLike = None,
        regions: PathLikeText | None = None,
        describe: bool = False,
        all_labels: bool = True,
    ) -> Measurements:
        """A row for each object, without classes. A whole slide is read in windows.

        Each kind of objects is an array of ids, or a file with a label image, GeoJSON or a table of centres;
        without it, its model finds them. `regions` is a GeoJSON file of the areas in which objects count.
        `describe` adds what a classifier needs. Without `all_labels`, only the first frame has `labels`.
        """
        picture = self._open(image, objects)
        if fault := type_fault(str(picture.dtype), self.spec.value_type):
            raise InputError(f"{picture.source}: {fault}.")
        recipe = Recipe.of(self.settings, picture, regions, describe)
        given = self._given_sources(picture, objects, children, whole_cells)
        if not picture.is_slide:
            return measure_frames(picture, self._sources(picture, given), recipe, all_labels)
        windows = self._windows(picture, self.finders.keys() - given.keys())
        results = [self._measure_window(picture, window, given, recipe) for window in windows]
        given.clear()  # Joining needs the memory.
        return self.join_windows(picture, windows, results)

    def find_windows(self, slide: Picture) -> list[SlideWindow]:
        """If a model finds the objects, windows that show only glass are left out."""
        return self._windows(slide, set(self.finders))

    def measure_window(
        self,
        slide: Picture,
        window: SlideWindow,
        objects: ObjectsLike = None,
        children: ObjectsLike = None,
        whole_cells: ObjectsLike = None,
        regions: PathLikeText | None = None,
        describe: bool = False,
    ) -> Measurements:
        """One window's part of `measure`. Only `join_windows` makes its ids and its seams right.

        The files are read once for all windows that are given the same `slide` object.
        """
        recipe = Recipe.of(self.settings, slide, regions, describe)
        given = self._given_sources(slide, objects, children, whole_cells)
        return self._measure_window(slide, window, given, recipe)

    def join_windows(
        self, slide: Picture, windows: Sequence[SlideWindow], results: Iterable[Measurements | ResultWarning]
    ) -> Measurements:
        forget_slides()
        boxes, parts, warnings = [], [], []
        for window, result in zip(windows, results, strict=True):
            if isinstance(result, ResultWarning):
                warnings.append(result)
            else:
                boxes.append(window.box)
                parts.append(result)
        damaged = sum(any(warning.kind == "damaged" for warning in part.warnings) for part in parts)
        if damaged == len(parts):
            cause = [*warnings, *(warning for part in parts for warning in part.warnings)][0].detail
            raise InputError(f"{slide.source}: no window can be measured; {cause}")
        joined = slides.join_windows(slide, boxes, parts)
        return replace(joined, warnings=(*warnings, *joined.warnings))

    def choose_spec(self, pictures: Sequence[Picture]) -> InputSpec:
        """All channels are measured as they are. The finders have specs of their own."""
        return InputSpec(value_type=usual_type(str(picture.dtype) for picture in pictures))

    def describe(self, picture: Picture) -> Measurements:
        return self.measure(picture, describe=True)

    def collect(self, features: Measurements, marks: Clicks | None) -> Examples:
        """The described objects of one picture, with the classes of those that were clicked."""
        from regionmetric.models.measure.classes.clicks import clicked_labels

        if features.description is None:
            raise InputError("To be classified from clicks, objects must be measured with describe=True.")
        if marks is None:
            return Examples(features.description, [""] * len(features))
        labels, missed = clicked_labels(features, marks)
        if missed:
            warn(f"{missed:,} of {len(marks.labels):,} clicks are on no object, and are not used.")
        return Examples(features.description, labels)

    def fit_examples(self, examples: Iterable[Examples]) -> Self:
        from regionmetric.models.measure.classes.classifier import CellClassifier

        self.weights = CellClassifier.fit(list(examples), self.method, self.settings)
        return self

    def fit(
        self,
        images: Sequence[PictureLike],
        clicks: Sequence[Any],
        objects: Sequence[ObjectsLike] | None = None,
        children: Sequence[ObjectsLike] | None = None,
        whole_cells: Sequence[ObjectsLike] | None = None,
    ) -> Self:
        """Learn classes. Each argument is a list with an entry for each image.

        An image's clicks are a file, rows of (x, y, label), `Clicks`, or None.
        """
        lists = dict(zip(KINDS, (objects, children, whole_cells), strict=True))
        given = {kind: values for kind, values in lists.items() if values is not None}
        for name, values in ({"images": images, "clicks": clicks} | given).items():
            if isinstance(values, str | PathLike | Picture | Clicks) or len(values) != len(images):
                raise InputError(f"fit takes {name} as a list, with an entry for each image")
        self.given = []
        pictures = [
            self._open(image, None if objects is None else objects[place])
            for place, image in enumerate(images)
        ]
        self.spec = self.choose_spec(pictures)
        examples = []
        for place, picture in enumerate(pictures):
            files: dict[str, Any] = {kind: values[place] for kind, values in given.items()}
            examples.append(
                self.collect(self.measure(picture, **files, describe=True), _as_clicks(clicks[place]))
            )
        self.given = [kind for kind in given if kind not in self.finders]
        return self.fit_examples(examples)

    def predict(
        self,
        image: PictureLike,
        objects: ObjectsLike = None,
        children: ObjectsLike = None,
        whole_cells: ObjectsLike = None,
        regions: PathLikeText | None = None,
    ) -> Measurements:
        """`measure`, with the classes."""
        picture = self._open(image, objects, is_new=True)
        describe = self.weights is not None
        return self.predict_features(self.measure(picture, objects, children, whole_cells, regions, describe))

    def predict_features(self, features: Measurements) -> Measurements:
        """The measurements with `predicted` and `score`, if there are weights or thresholds.

        The score is the chance of the predicted class, or the value that the thresholds were applied to.
        """
        chosen = self.settings.measure
        if self.weights is not None:
            if features.description is None:
                raise InputError("To be classified, objects must be measured with describe=True.")
            chances = self.weights.chances(features.description)
            predicted = np.array(self.class_names)[chances.argmax(axis=1)]
            score = chances.max(axis=1).astype(float).round(4)
        elif chosen.classify and chosen.thresholds:
            score = _column(features, chosen.classify).astype(float)
            predicted = thresholds.classes_by_threshold(score, chosen.thresholds)
        else:
            return features
        return replace(features, objects=features.objects | {"predicted": predicted, "score": score})

    @property
    def class_names(self) -> list[str]:
        if self.weights is not None:
            return list(self.weights.classes)
        return thresholds.class_names(self.settings.measure.thresholds)

    def check_fitted(self) -> None:
        """A recipe is of use without classes."""

    def to_record(self) -> Record:
        finders = {kind: finder.to_record() for kind, finder in self.finders.items()}
        return super().to_record() | {"finders": finders, "given": to_record(self.given)}

    @classmethod
    def from_record(cls, record: Record, source: object) -> Self:
        from regionmetric.models.measure.classes.classifier import CellClassifier
        from regionmetric.models.segment.segmenter import Segmenter

        with store.complete(source, "model of measure"):
            check_numbers(source, {"weights": record["weights"]})
            model = cls(record["settings"]["methods"][0], record["settings"])
            if record["weights"] is not None:
                model.weights = from_record(CellClassifier, record["weights"])
            model.spec = from_record(InputSpec, record["spec"])
            model.given = list(record["given"])
            model.fingerprints = record["fingerprints"]
            finders = dict(record["finders"].items())
            if unknown := {*finders, *model.given} - set(KINDS):
                raise KeyError(*unknown)
        model.finders = {kind: Segmenter.from_record(finder, source) for kind, finder in finders.items()}
        return model

    def _open(self, image: PictureLike, objects: ObjectsLike, is_new: bool = False) -> Picture:
        """An array in the shape of a stack of ids is a Z stack of one channel."""
        if isinstance(image, np.ndarray) and image.ndim == 3 and image.shape == getattr(objects, "shape", ()):
            image = Picture.from_array(image, axes="ZYX")
        return self.open_new(image) if is_new else as_picture(image, self.settings.photos)

    def _given_sources(self, picture: Picture, *arguments: ObjectsLike) -> dict[str, Source]:
        given = {kind: value for kind, value in zip(KINDS, arguments, strict=True) if value is not None}
        for kind in ("objects", *self.given):
            if kind not in given and kind not in self.finders:
                raise InputError(
                    f"{picture.source}: this model has nothing that finds the {kind.replace('_', ' ')}. Give "
                    f"them as `{kind}` (--{kind.replace('_', '-')}): label images, GeoJSON or centres."
                )
        chosen = self.settings.measure
        has_ring = bool(chosen.ring or chosen.ring_um)
        has_cells = "whole_cells" in {*given, *self.finders}
        if has_ring and has_cells:
            raise InputError("Whole cells take the place of a ring, so give only one of the two.")
        sources = {
            kind: open_source(value, picture, chosen.diameter, outer=kind == "whole_cells")
            for kind, value in given.items()
        }
        if "objects" in sources and sources["objects"].whole_cells and not (has_ring or has_cells):
            sources["whole_cells"] = sources["objects"].whole_cells
        return sources

    def _sources(self, picture: Picture, given: dict[str, Source], context: Any = None) -> dict[str, Source]:
        wanted = (kind for kind in self.finders if kind not in given)
        return given | {kind: found_by(self.finders[kind], picture, context) for kind in wanted}

    def _windows(self, slide: Picture, found_kinds: set[str]) -> list[SlideWindow]:
        if not found_kinds:
            return slides.all_windows(slide)
        from regionmetric.models.segment.slides import find_windows

        if not all(self.finders[kind].takes_windows for kind in found_kinds):
            raise InputError(
                f"{slide.source}: this model of segment sees a picture as a whole, and cannot find the "
                "objects of a slide. Set photos.level to measure one level at once."
            )
        windows = find_windows(slide, slides.SIDE)
        if "objects" in found_kinds:
            return [window for window in windows if not window.context["glass"]] or windows
        return [replace(window, context=windows[0].context) for window in slides.all_windows(slide)]

    def _measure_window(
        self, slide: Picture, window: SlideWindow, given: dict[str, Source], recipe: Recipe
    ) -> Measurements:
        """A window whose pixels cannot be decoded has a warning and no rows."""
        sources = self._sources(slide, given, window.context)
        try:
            return slides.measure_window(slide, window.box, sources, recipe)
        except DamagedWindowError as error:
            if machine_trouble(error):
                raise
            warning = ResultWarning("damaged", f"{window} is left out: {error}")
            return replace(slides.measure_nothing(slide, sources, recipe), warnings=(warning,))


def _as_finder(kind: str, given: "Segmenter | PathLikeText") -> "Segmenter":
    is_path = isinstance(given, str | PathLike)
    model: Any = load(given) if isinstance(given, str | PathLike) else given
    if getattr(model, "job", None) != "segment":
        raise InputError(
            f"{given if is_path else type(given).__name__}: `{kind}` takes a model of segment here. Label "
            "images and other files are given with each image."
        )
    model.check_fitted()
    return model


def _as_clicks(given: Any) -> Clicks | None:
    if given is None or isinstance(given, Clicks):
        return given
    if isinstance(given, str | PathLike):
        from regionmetric.files.marks.clicks import read_clicks

        return Clicks(*read_clicks(Path(given)))
    try:
        rows = [((float(x), float(y), 0, 0), str(label)) for x, y, label in given]
    except (TypeError, ValueError):
        raise InputError("The clicks of an image are a file, or rows of (x, y, label).") from None
    return Clicks(np.array([point for point, _ in rows]).reshape(-1, 4), [label for _, label in rows])


def _column(measurements: Measurements, name: str) -> np.ndarray:
    numeric = {key: values for key, values in measurements.objects.items() if values.dtype.kind in "iuf"}
    for key, values in numeric.items():
        if word_key(key) == word_key(name):
            return values
    if not len(measurements):
        # A file of QuPath without cells does not show that they would have rings.
        return np.empty(0)
    raise InputError(f"measure.classify is {name!r}, but the columns are: {listed(list(numeric), 100)}.")
