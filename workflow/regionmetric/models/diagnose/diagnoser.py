"""The model of the diagnose job."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files import store
from regionmetric.files.marks.cell_list import Cells
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.pictures.photos import PictureLike, as_picture, single_plane
from regionmetric.files.records import Record, from_record
from regionmetric.models.base import Model
from regionmetric.models.diagnose.adaptation import adapt_weights
from regionmetric.models.diagnose.cells import CellShapes, DescribedCells, steps_of
from regionmetric.models.diagnose.describe import describe
from regionmetric.models.diagnose.detector import detect, detector_of, read_detector
from regionmetric.models.diagnose.diagnosis import NOT_READ, Diagnosis, SlideScale
from regionmetric.models.diagnose.drivers import find_drivers
from regionmetric.models.diagnose.examples import LabelledImage, Tile, TileCells
from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.fitting import fit_weights
from regionmetric.models.diagnose.inputs import (
    CellFile,
    checked_marks,
    fingerprints_of,
    pictures_to_learn_from,
    settings_for,
)
from regionmetric.models.diagnose.labels import check_rule, order_classes
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.models.diagnose.patches import patches_of
from regionmetric.models.diagnose.slide_call import join_tiles
from regionmetric.models.diagnose.spec import CellSpec, is_tiled, pixel_size_of, tiles_to_copy
from regionmetric.models.diagnose.stored import checked_weights
from regionmetric.models.diagnose.tile_cache import TileCache
from regionmetric.models.diagnose.tiling import find_tiles, measured_pixels
from regionmetric.models.diagnose.training import train
from regionmetric.models.diagnose.weights import Weights
from regionmetric.models.method import check_features, check_method
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.picture.slide import Slide, SlideWindow
from regionmetric.settings.load import check, dump
from regionmetric.settings.run import Settings
from regionmetric.text import word_key

if TYPE_CHECKING:
    from regionmetric.models.segment.methods.object_model import ObjectModel

_MARGIN = 4  # diameters around a tile, in which its cells have their neighbours
_SHARED = 0.2  # diameters beyond a tile, in which its neighbour may miss a cell that it sees further in
# These describe the training files. A model keeps their scale, and new files have their own.
_NOT_KEPT = ("photos.pixel_size", "cells.pixel_size", "cells.diameter", "cells.detector")


class Diagnoser(Model[DescribedCells, Diagnosis]):
    """Learns to call H&E images and whole slides from their cells. It is for research only.

    `method` is one of the diagnose job's. `settings` has a config's dotted keys, such as
    `{"cells.pixel_size": 0.5}`, and a keyword such as `positive="tumour"` is a key of `diagnose`.
    """

    job = "diagnose"
    default_method = "nime-plus"
    kept_settings = ("photos", "cells", "features", "deep.dinov2", "diagnose")
    fixed_settings = ("diagnose", "cells.neighbours")
    spec: CellSpec
    weights: Weights | None

    def __init__(
        self, method: str | None = None, settings: Settings | Mapping[str, Any] | None = None, **keys: Any
    ) -> None:
        super().__init__(method, settings, **keys)
        check_method(self.job, METHODS, self.method, "Diagnoser")
        self._training_settings = self.settings
        self.spec = CellSpec()
        self.detector: ObjectModel | None = None
        """The object model that finds the cells, if there is one."""

    def fit(  # type: ignore[override]
        self,
        images: Sequence[PictureLike | None],
        labels: Sequence[Any],
        groups: Sequence[Any] | None = None,
        *,
        cells: Sequence[CellFile | None] | None = None,
    ) -> Self:
        """Learn from images or slides, and a label for each.

        `groups` names each image's patient. `cells` has a file of your own cells for each image, or None.
        Where the file has measurements, its image may be None.
        """
        marks, files = checked_marks(images, labels, groups, cells)
        settings = self._training_settings
        check_features(self.job, settings.features, "fit")
        classes = order_classes([image.label for image in marks], settings.diagnose.positive, "fit")
        check_rule(settings.diagnose.rule, classes, "fit")

        # The work is done on another model, so that this one is unchanged if it fails.
        model = type(self)(self.method, settings_for(settings, "fit", images, files))
        model.detector = read_detector(settings.cells.detector) if settings.cells.detector else None
        pictures = pictures_to_learn_from(images, files, settings)
        model.spec = model.choose_spec(pictures)
        model.fit_examples(model._examples(pictures, files, marks), classes)
        model.fitted_weights.own_cells = all(files)
        model.fingerprints = sorted(fingerprints_of(pictures, files, settings))
        model.settings = check(dump(model.settings) | dict.fromkeys(model._not_kept), "fit")
        vars(self).update(vars(model), _training_settings=settings)
        return self

    def adapt(
        self,
        images: Sequence[PictureLike | None],
        labels: Sequence[Any],
        *,
        cells: Sequence[CellFile | None] | None = None,
    ) -> Self:
        """A copy of the model that suits another lab, from a few of that lab's images of every label.

        The images are taken as `predict` takes them, so each brings its own pixel size.
        """
        self.check_fitted()
        marks, files = checked_marks(images, labels, None, cells)
        settings_for(self.settings, "adapt", images, files)
        pictures = pictures_to_learn_from(images, files, self.settings)
        model = self.adapt_examples(self._examples(pictures, files, marks))
        model.fingerprints = sorted({*self.fingerprints, *fingerprints_of(pictures, files, self.settings)})
        return model

    def adapt_examples(self, examples: Iterable[LabelledImage]) -> Self:
        """The adapted copy. The examples' labels are matched to the model's whatever their spelling."""
        weights = self.fitted_weights
        known = {word_key(label): label for label in weights.classes}
        images = [replace(image, label=known.get(word_key(image.label), image.label)) for image in examples]
        model = copy(self)
        model.weights = adapt_weights(weights, images)
        return model

    def predict(self, image: PictureLike | None, *, cells: CellFile | None = None) -> Diagnosis:
        """The diagnosis of a picture, an array or a file. `cells` is a file of your own cells in it."""
        weights = self.fitted_weights
        settings_for(self.settings, "predict", [image], [cells])
        if weights.own_cells and not (cells or self.detector):
            warn(
                "the model learned from cells that came in files, but none is given. The nuclei are "
                "detected instead, and may differ enough to mislead it"
            )
        picture = None if image is None else as_picture(image, self.settings.photos)
        if picture and not cells:
            diagnosis = super().predict(picture)
        else:
            diagnosis = self.predict_features(self.describe(picture, Path(cells) if cells else None))
        return replace(diagnosis.with_cells_withheld(), picture=picture and self.spec.conform(picture))

    def choose_spec(self, pictures: Sequence[Picture | None]) -> CellSpec:
        sizes = [self._pixel_size(picture) for picture in pictures]
        shapes = [picture.shape if picture and not picture.is_slide else None for picture in pictures]
        whites = (picture.white or picture.white_level for picture in pictures if picture)
        white = self.settings.photos.white or max(filter(None, whites), default=None)
        return CellSpec.of_training(self.settings.cells, sizes, shapes, white)

    def describe(
        self,
        picture: Picture | None,
        cells: Path | None = None,
        *,
        columns: Sequence[str] | None = None,
        patches: np.ndarray | None = None,
        copies: bool = False,
    ) -> DescribedCells:
        """The cells in the file `cells`, or else those found in the picture.

        columns: the measurements to take from the file; by default those that were learned from, or all.
        patches: the picture's `deep_patches`, if they are known already.
        copies: also describe parts of the picture as other labs might show them, to learn from.
        """
        settings, spec = self.settings.cells, self.spec
        pixel_size = self._pixel_size(picture)
        photo = scanned = given = None
        zoom = 1.0
        if picture:
            picture = single_plane(spec.conform(picture))
            photo, scanned = picture.rgb(), picture.visible()
            zoom = spec.zoom(settings, pixel_size)
            if patches is None and self.settings.features != "handcrafted":
                patches = self.deep_patches(picture)
        if cells:
            given = _read_cells(cells, picture, pixel_size or spec.usual_pixel_size, spec.diameter / zoom)
        elif picture and self.detector:
            given = detect(self.detector, picture, pixel_size, zoom / spec.usual_zoom, scanned)
        if columns is None and self.weights:
            columns = self.weights.columns
        described = describe(
            photo, given, settings, spec, pixel_size, columns, scanned, patches, copies=copies
        )
        return described.at_level_0(np.zeros(2), steps_of(picture))

    def deep_patches(self, picture: Picture) -> np.ndarray:
        """What the pretrained network sees in a picture."""
        photo = single_plane(self.spec.conform(picture)).rgb()
        return patches_of(photo, self.settings.deep, self.spec.diameter / self._zoom(picture))

    def collect(self, features: DescribedCells, marks: LabelledImage) -> LabelledImage:
        """`marks` has the image's label and group, and gets its cells."""
        return replace(marks, cells=features.features, copies=features.copies)

    def fit_examples(
        self,
        examples: Iterable[LabelledImage],
        classes: Sequence[str] | None = None,
        *,
        to_predict: Mapping[str, CellFeatures] | None = None,
        explain: bool = True,
    ) -> Self:
        """`classes` are all labels, of two the positive one last; by default those of the examples.

        to_predict: images by name whose cells may lack a measurement, which is then left out.
        explain: also find the measurements that drive the calls.
        """
        images = list(examples)
        if classes is None:
            classes = order_classes([image.label for image in images], self.settings.diagnose.positive, "fit")
        fit = partial(
            fit_weights, self.method, classes=classes, settings=self.settings, to_predict=to_predict
        )
        self.weights, cases = train(images, classes, self.settings, fit)
        if explain:
            self.weights.drivers = find_drivers(self.weights, cases)
        return self

    def predict_features(self, features: DescribedCells) -> Diagnosis:
        call, cell_scores = self.fitted_weights.judge(features.features)
        if self.spec.calls_unscored_cells:
            cell_scores = replace(cell_scores, unscored_label=call.label)
        return Diagnosis(call, cell_scores, None, features.shapes.take(cell_scores.counted))

    def find_windows(self, slide: Picture) -> list[SlideWindow] | None:
        if not is_tiled(slide.is_slide, slide.shape, self.spec):
            return None
        return find_tiles(slide, self.spec, self._zoom(slide))

    def describe_window(self, slide: Picture, window: SlideWindow) -> DescribedCells:
        """The cells of a tile and of its margin. Those in the margin only serve as neighbours."""
        spec, slide_zoom = self.spec, self._zoom(slide)
        diameter = spec.diameter / slide_zoom
        cutting = Slide(spec.conform(slide)).cut(window.box, 1 / slide_zoom, _MARGIN * diameter)
        zoom = slide_zoom * cutting.steps[0]
        if pixel_size := self._pixel_size(slide):
            pixel_size *= cutting.steps[0]
        scanned = measured_pixels(cutting, window.context["gains"], spec.diameter / zoom)
        given = patches = None
        if self.detector:
            tile = Picture.of(cutting.photo, source=slide.source)
            given = detect(self.detector, tile, pixel_size, zoom / spec.usual_zoom, scanned)
        if self.settings.features != "handcrafted":
            patches = patches_of(cutting.photo, self.settings.deep, spec.diameter / zoom)
        described = describe(
            cutting.photo,
            given,
            self.settings.cells,
            spec,
            pixel_size,
            None,
            scanned,
            patches,
            copies=window.context.get("copies", False),
            zoom=zoom,
        ).at_level_0(cutting.origin, cutting.steps)
        half = np.divide(window.box[2:], 2)

        def in_tile(cells: CellFeatures) -> CellFeatures:
            inside = np.abs(cells.centres - (window.box[:2] + half)) <= half + _SHARED * diameter
            return replace(cells, values=cells.values.astype(np.float16), inside=inside.all(axis=1))

        copies = [in_tile(cells) for cells in described.copies]
        return replace(described, features=in_tile(described.features), copies=copies)

    def describe_windows(
        self, slide: Picture, windows: Iterable[SlideWindow]
    ) -> Iterator[DescribedCells | ResultWarning]:
        """The cause of a tile's damage names a file, so it is told at once and is no part of the result."""
        for cells in super().describe_windows(slide, windows):
            if isinstance(cells, ResultWarning):
                warn(cells.detail)
                yield NOT_READ
            else:
                yield cells

    def join_windows(
        self, slide: Picture, windows: Sequence[SlideWindow], results: Iterable[Diagnosis | ResultWarning]
    ) -> Diagnosis:
        tiles = list(results)
        diagnosis = join_tiles(self.fitted_weights, windows, tiles, self.scale_of(slide))
        scored = [tile for tile in tiles if isinstance(tile, Diagnosis)]
        counted = np.concatenate([np.zeros(0, bool), *(tile.cell_scores.counted for tile in scored)])
        shapes = CellShapes.join([tile.shapes for tile in scored if tile.shapes])
        shapes = shapes.take(diagnosis.cell_scores.counted[counted])
        shapes = replace(shapes, numbers=np.arange(len(shapes.numbers)) + 1)
        return replace(diagnosis, shapes=shapes)

    def scale_of(self, slide: Picture) -> SlideScale:
        zoom = self._zoom(slide)
        return SlideScale(
            zoom, self._pixel_size(slide) or self.spec.usual_pixel_size, self.spec.diameter / zoom
        )

    def to_record(self) -> Record:
        record = super().to_record()
        settings = {key: value for key, value in record["settings"].items() if key not in self._not_kept}
        return record | {"settings": settings, "detector": self.detector and self.detector.to_record()}

    @classmethod
    def from_record(cls, record: Record, source: object) -> Self:
        with store.complete(source, "model of diagnose"):
            method = record["weights"]["method"]
        if method not in METHODS:
            raise InputError(f"{source}: its method {method!r} is unknown; upgrade regionmetric")
        model = cls(method, check(record["settings"], str(source)))
        model.weights = checked_weights(source, record)
        with store.complete(source, "model of diagnose"):
            model.spec = from_record(CellSpec, record["spec"])
            model.fingerprints = record["fingerprints"]
            detector = record["detector"]
        model.detector = detector_of(detector, source) if detector else None
        return model

    @property
    def _not_kept(self) -> tuple[str, ...]:
        """A model that does not resample needs new images to be like its training images."""
        return _NOT_KEPT if self.spec.resamples else ("cells.detector",)

    @property
    def fitted_weights(self) -> Weights:
        self.check_fitted()
        assert self.weights is not None
        return self.weights

    def _pixel_size(self, picture: Picture | None) -> float | None:
        in_header = math.sqrt(math.prod(picture.pixel_size)) if picture and picture.pixel_size else None
        return pixel_size_of(self.settings, in_header, float(steps_of(picture)[0]))

    def _zoom(self, picture: Picture) -> float:
        return self.spec.zoom(self.settings.cells, self._pixel_size(picture))

    def _examples(
        self, pictures: Sequence[Picture | None], files: Sequence[Path | None], marks: Sequence[LabelledImage]
    ) -> list[LabelledImage]:
        examples = []
        for picture, file, image in zip(pictures, files, marks, strict=True):
            try:
                examples.append(self._example(picture, file, image))
            except InputError as error:
                raise InputError(f"{image.name}: {error}") from error
        return examples

    def _example(self, picture: Picture | None, cells: Path | None, marks: LabelledImage) -> LabelledImage:
        if picture and picture.is_slide:
            windows = self.find_windows(picture) or []
            for place in tiles_to_copy(len(windows)):
                windows[place].context["copies"] = True
            cache = TileCache(lambda place: self._read_tile(picture, windows[place]))
            tiles = [Tile(window.box, partial(cache.read, place)) for place, window in enumerate(windows)]
            return replace(marks, tiles=tiles)
        return self.collect(self.describe(picture, cells, copies=True), marks)

    def _read_tile(self, slide: Picture, tile: SlideWindow) -> TileCells | None:
        (cells,) = self.describe_windows(slide, [tile])
        return None if isinstance(cells, ResultWarning) else TileCells(cells.features, cells.copies)


def _read_cells(path: Path, picture: Picture | None, pixel_size: float | None, diameter: float) -> Cells:
    if picture is None:
        return read_cells(path, pixel_size, diameter=diameter)
    return read_cells(path, pixel_size, Path(picture.source).name, picture, picture.levels[0], diameter)
