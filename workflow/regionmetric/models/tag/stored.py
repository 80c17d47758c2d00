"""What a tagger stores, and checking that before it is used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regionmetric.files.records import Record
from regionmetric.files.shapes import check_numbers, check_shapes, within
from regionmetric.learn.ranking import evenly
from regionmetric.learn.stored_shapes import BAGS
from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.ranker import Ranker
from regionmetric.models.tag.records import Catalogue, Thumbnail, Thumbnails

_MOST_THUMBNAILS = 2000


@dataclass(frozen=True)
class TagWeights:
    """All that a tagger has learned."""

    labels: list[str]
    ranker: Ranker
    assigner: Assigner | None
    """It makes the masks, if the model has any."""
    columns: list[str] | None
    """The names of the features of ready-made bags, if their file has any."""
    catalogue: Catalogue
    """What the training bags and their regions are called."""
    thumbnails: Thumbnails | None
    """Those of the training images. None for a model of ready-made bags."""

    @property
    def from_images(self) -> bool:
        return self.thumbnails is not None


def kept_of_training(
    catalogue: Catalogue, thumbnails: Sequence[Thumbnail], shared: bool
) -> tuple[Catalogue, Thumbnails | None]:
    """Unless they are `shared`, the training items get empty thumbnails, and numbers for ids."""
    count = len(catalogue.ids)
    if shared:
        shown = set(evenly(count, _MOST_THUMBNAILS).tolist())
    else:
        shown = set()
        catalogue = replace(catalogue, ids=[f"training item {number + 1}" for number in range(count)])
    kept = [thumbnail if number in shown else Thumbnail() for number, thumbnail in enumerate(thumbnails)]
    return catalogue, Thumbnails.of(kept) if kept else None


def _scaling(width: str) -> dict[str, str]:
    return {"centre": width, "factor": width, "knots": f"2 {width} _"}


def _gaussian(landmarks: str, width: str) -> dict[str, str]:
    return {"centre": width, "factor": width, "landmarks": f"{landmarks} {width}"}


_PLUS = {
    **within("distribution/kernel", _gaussian("some_instances", "features")),
    "distribution/whitening": "some_instances whitened",
    **within("ridge/kernels/0", _gaussian("some_bags", "2*labels")),
    **within("ridge/kernels/1", _gaussian("some_bags", "whitened")),
    **within("ridge/kernels/2", _gaussian("some_bags", "3*features")),
    "ridge/coefficients": "some_bags labels",
    "ridge/intercept": "labels",
    "chances/frequencies": "labels",
    "chances/witnesses/?": "labels features",
    "chances/weights": "7",
}
_SHAPES = {
    "labels": "labels",
    **within("ranker/scaling", _scaling("features")),
    **within("ranker/learner/bags", BAGS),
    "ranker/y": "bags labels",
    "ranker/learner/y": "bags labels",
    "ranker/learner/groups": "bags",
    "ranker/learner/metrics/weights": "labels features",
    "ranker/learner/metrics/objective": "_",
    **within("ranker/learner/plus", _PLUS),
    "catalogue/ids": "bags",
    "catalogue/numbers": "instances",
    "catalogue/starts": "bags+1 -> instances",
    "thumbnails/picture/content": "picture_bytes",
    "thumbnails/picture/starts": "bags+1 -> picture_bytes",
    "thumbnails/regions/content": "region_bytes",
    "thumbnails/regions/starts": "bags+1 -> region_bytes",
    **within("assigner/scaling", _scaling("piece_features")),
    "assigner/projection": "_ deep_components",
    "assigner/network": "labels 2*piece_features+deep_components",
}


def check_arrays(source: object, record: Record) -> None:
    """Refuse a model whose arrays do not fit each other, or are not finite."""
    check_numbers(source, record)
    check_shapes(source, record, within("weights", _SHAPES))
