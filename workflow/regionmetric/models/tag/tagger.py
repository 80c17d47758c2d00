"""The model that learns tags, and where they are, from images that are labelled as a whole."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files import store
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.files.records import Record, from_record
from regionmetric.learn.bags import Bags, Training, independent_groups
from regionmetric.models.base import Model, as_words
from regionmetric.models.method import check_features, check_method
from regionmetric.models.tag import choices
from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.methods import METHODS
from regionmetric.models.tag.ranker import Ranker
from regionmetric.models.tag.records import Catalogue, PhotoRegions
from regionmetric.models.tag.result import Tags
from regionmetric.models.tag.stored import TagWeights, check_arrays, kept_of_training
from regionmetric.picture.picture import Picture
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.load import check
from regionmetric.settings.run import Settings
from regionmetric.text import listed, usual_spellings


@dataclass(frozen=True)
class ImageLabels:
    """What is known of a training image."""

    name: str
    tags: list[str]
    group: str | None


class Tagger(Model[PhotoRegions, Tags]):
    """Learn tags from images that are labelled as a whole, and predict them with a mask of where each is."""

    job = "tag"
    default_method = "rb2c-plus"
    kept_settings = choices.KEPT_SETTINGS
    fixed_settings = ("bags", "superpixels.compactness", "superpixels.algorithm")
    weights: TagWeights

    def __init__(
        self, method: str | None = None, settings: Settings | Mapping[str, Any] | None = None, **keys: Any
    ) -> None:
        super().__init__(method, settings, **keys)
        check_method(self.job, METHODS, self.method, "Tagger")
        check_features(self.job, self.settings.features, "Tagger")

    @property
    def labels(self) -> list[str]:
        """All the tags that the model knows. In a mask, the value n is `labels[n - 1]`."""
        self.check_fitted()
        return self.weights.labels

    def fit(
        self,
        images: Sequence[PictureLike],
        tags: Sequence[Collection[str] | str],
        groups: Sequence[Any] | None = None,
    ) -> Self:
        """Learn from pictures, arrays or files. Each has a list of `tags`, or one text in which | joins them.

        Images of one of the optional `groups`, such as a patient, are never compared during tuning.
        """
        if isinstance(images, str | Path):
            raise InputError(f"images is a list of pictures, arrays or files, not the one path {images}")
        if len(tags) != len(images):
            raise InputError(f"there are {len(images)} images, but tags for {len(tags)}")
        groups = as_words(groups, "groups", len(images))
        tag_lists = _tag_lists(tags)
        tagged = [number for number, image_tags in enumerate(tag_lists) if image_tags]
        if not tagged:
            raise InputError("no image has a tag")
        if untagged := [number for number, image_tags in enumerate(tag_lists) if not image_tags]:
            warn(f"images without a tag are not learned from: numbers {listed(untagged)}")
        pictures = [as_picture(image, self.settings.photos) for image in images]
        marks = [
            ImageLabels(Path(picture.source).stem, image_tags, group or None)
            for picture, image_tags, group in zip(pictures, tag_lists, groups, strict=True)
        ]
        # Files are taken in the order of their names, as the command takes them. Arrays keep theirs.
        tagged.sort(key=lambda number: marks[number].name)
        return super().fit([pictures[number] for number in tagged], [marks[number] for number in tagged])

    def choose_spec(self, pictures: Sequence[Picture]) -> InputSpec:
        return choices.choose_spec(pictures, (picture.white_level for picture in pictures), self.settings)

    def describe(self, picture: Picture) -> PhotoRegions:
        from regionmetric.models.tag.describe import describe

        return describe(picture, self.spec, self.settings)

    def collect(self, features: PhotoRegions, marks: ImageLabels) -> tuple[PhotoRegions, ImageLabels]:
        return features, marks

    def fit_examples(self, examples: Iterable[tuple[PhotoRegions, ImageLabels]]) -> Self:
        settings = self.settings
        examples = list(examples)
        labels = choices.choose_labels([marks.tags for _, marks in examples], [], settings.tag.labels, "tags")
        photos, images = zip(*(pair for pair in examples if np.isin(pair[1].tags, labels).any()), strict=True)
        y = np.array([np.isin(labels, image.tags) for image in images])
        bags = Bags.pack(photo.instances for photo in photos)
        if "search" in METHODS[self.method].builds_on:
            choices.check_search_size(len(bags.instances), len(labels), settings.bags.k1, "images")
        training = Training(bags, y, independent_groups(bags, [image.group for image in images]))
        ranker = Ranker.fit(self.method, training, choices.choose_scaling(self.method, settings), settings)
        assigner = None
        if chosen := choices.choose_mask_examples([image.tags for image in images], labels):
            assigner = Assigner.fit([photos[number].mosaic for number in chosen], y[chosen], settings.seed)
        catalogue, thumbnails = kept_of_training(
            Catalogue.of([image.name for image in images], bags),
            [photo.thumbnail for photo in photos],
            bool(settings.tag.share_photos),
        )
        self.weights = TagWeights(labels, ranker, assigner, None, catalogue, thumbnails)
        return self

    def predict(self, image: PictureLike) -> Tags:
        """The tags of a picture, an array or a file.

        A model that learned from ready-made bags takes one bag: an (instances, features) array or table.
        """
        self.check_fitted()
        if not self.weights.from_images:
            return self._tags_of(self._checked_bag(image))
        from regionmetric.models.tag.describe import seen_plane

        picture = as_picture(image, self.settings.photos)
        result = self.predict_features(self.describe(picture))
        return replace(result, picture=seen_plane(picture, self.spec, self.settings))

    def predict_features(self, features: PhotoRegions) -> Tags:
        result = replace(self._tags_of(features.instances), warnings=features.warnings)
        if self.weights.assigner is None:
            return result
        columns = [self.labels.index(tag) for tag in result.tags]
        return replace(result, mask=self.weights.assigner.mask(features.mosaic, columns))

    @classmethod
    def from_record(cls, record: Record, source: object) -> Self:
        with store.complete(source, "model of tag"):
            method = record["weights"]["ranker"]["method"]
        if method not in METHODS:
            raise InputError(f"{source}: its method {method!r} is unknown; upgrade regionmetric")
        check_arrays(source, record)
        with store.complete(source, "model of tag"):
            tagger = cls(method, check(record["settings"], str(source)))
            tagger.spec = from_record(InputSpec, record["spec"])
            weights = from_record(TagWeights, record["weights"])
            tagger.weights = replace(weights, ranker=Ranker.from_record(record["weights"]["ranker"]))
        return tagger

    def _tags_of(self, instances: np.ndarray) -> Tags:
        ranker = self.weights.ranker
        ranking = ranker.rank(Bags(instances, np.array([0, len(instances)])))
        scores = ranking.scores[0]
        given = ranker.decide(ranking, self.settings.tag.fixed_count)[0]
        tags = [self.labels[column] for column in np.argsort(-scores, kind="stable") if given[column]]
        return Tags(tags, dict(zip(self.labels, scores.tolist(), strict=True)))

    def _checked_bag(self, bag: Any) -> np.ndarray:
        """Features are matched by name where both the model and the bag, a pandas table, have names."""
        columns = self.weights.columns
        if columns and hasattr(bag, "columns"):
            if missing := [repr(name) for name in columns if name not in bag.columns]:
                raise InputError(f"the bag lacks these features: {listed(missing, 40)}")
            bag = bag[columns]
        try:
            return Bags.pack([bag], narrow=False).instances
        except InputError as error:
            raise InputError(f"this model was trained on ready-made bags, and needs one. {error}") from None


def _tag_lists(tags: Iterable[Any]) -> list[list[str]]:
    """Each image's tags, in their usual spelling."""
    lists = []
    for number, given in enumerate(tags):
        names = given.split("|") if isinstance(given, str) else given
        if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
            raise InputError(f"the tags of image {number} must be names, such as ['cow', 'grass']: {given!r}")
        lists.append(names)
    usual = usual_spellings(name for names in lists for name in names)
    return [sorted({usual[name] for name in names} - {""}) for names in lists]
