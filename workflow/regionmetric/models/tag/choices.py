"""What a tagger decides before it reads a pixel. Planning imports this, so it needs no scientific library."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from regionmetric.errors import InputError, warn
from regionmetric.limits import MAX_BAG_NEIGHBOURS, MAX_CLASSES, MAX_TAGS
from regionmetric.models.tag.methods import METHODS
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.channel_names import commonest_channels
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.run import Settings
from regionmetric.text import counting_order, listed

REGION_SETTINGS = ("features", "photos", "bags.regions", "superpixels.compactness", "superpixels.algorithm")
"""The settings by which a picture becomes a bag of regions, apart from those of a network."""
KEPT_SETTINGS = (*REGION_SETTINGS, "deep.dinov2", "bags", "tag.matlab_instances", "tag.fixed_count")
_MOST_MASK_EXAMPLES = 1000


class Header(Protocol):
    """A picture, or what planning knows of one."""

    @property
    def channels(self) -> tuple[str, ...]: ...
    @property
    def planes(self) -> int: ...
    @property
    def dtype(self) -> Any: ...


def choose_spec(
    headers: Sequence[Header], white_levels: Iterable[float | None], settings: Settings
) -> InputSpec:
    """Colours of 8 bits describe a photo. Measured values, or many channels, are also taken as they are."""
    channels = commonest_channels(header.channels for header in headers)
    types = Counter(str(header.dtype) for header in headers if header.channels)
    measured = channels[:1] != ("red",) and not {"uint8", "bool"} & types.keys()
    many_channels = len(channels) > 3 and channels != ("red", "green", "blue", "alpha")
    return InputSpec(
        channels=channels or None,
        white=settings.photos.white or max(filter(None, white_levels), default=None),
        value_type=types.most_common(1)[0][0] if types and (measured or many_channels) else None,
    )


def header_warnings(header: Header, spec: InputSpec) -> tuple[ResultWarning, ...]:
    """What speaks against the tags of a picture, whatever its pixels are."""
    warnings = []
    if header.planes > 1:
        detail = "a stack is seen as its maximum projection; photos.page takes one plane"
        warnings.append(ResultWarning("projection", detail))
    if spec.value_type and header.channels and str(header.dtype) != spec.value_type:
        detail = f"values are compared as they are, but these are not {spec.value_type}"
        warnings.append(ResultWarning("values", detail))
    return tuple(warnings)


def choose_labels(
    training: Iterable[Sequence[str]], held_out: Iterable[Sequence[str]], most: int | None, source: object
) -> list[str]:
    """The labels to learn, sorted: the `most` frequent of the `training` items, then any of the others."""
    counts = Counter(label for tags in training for label in tags)
    names = {*counts, *(label for tags in held_out for label in tags)}
    labels = sorted(names, key=lambda label: (-counts[label], label))[:most]
    if len(labels) < 2:
        raise InputError(f"{source}: the only label is {labels[0]!r}; ranking needs at least two")
    if len(labels) > MAX_TAGS:
        raise InputError(
            f"{source}: there are {len(labels):,} labels, and the limit is {MAX_TAGS:,}. "
            "Keep the most frequent with tag.labels"
        )
    if joined := [repr(label) for label in labels if "," in label or ";" in label]:
        warn(f"each of {listed(joined, 4)} is read as one label; several are joined by |")
    return sorted(labels, key=counting_order)


def choose_scaling(method: str, settings: Settings) -> str:
    """How the features are scaled for a method."""
    if settings.bags.scaling != "auto":
        return settings.bags.scaling
    return "rank" if "ranks" in METHODS[method].builds_on else "z-score"


def choose_mask_examples(tags: Sequence[Sequence[str]], labels: Sequence[str]) -> list[int]:
    """The positions of the images from which masks are learned; none if a mask cannot hold the labels.

    Of a large collection, some images of each label are taken in turn, so that the rare ones are there.
    """
    if len(labels) > MAX_CLASSES:
        warn(f"there are no masks, as they hold at most {MAX_CLASSES} tags. Keep fewer with tag.labels")
        return []
    images_with = defaultdict(list)
    for image, image_tags in enumerate(tags):
        for tag in image_tags:
            images_with[tag].append(image)
    turns = sorted(turn for label in labels for turn in enumerate(images_with[label]))
    return sorted(list(dict.fromkeys(image for _, image in turns))[:_MOST_MASK_EXAMPLES])


def check_search_size(instances: int, labels: int, depth: int, source: object) -> None:
    """Refuse a search whose lists of neighbours would not fit in memory."""
    if instances * labels * depth > MAX_BAG_NEIGHBOURS:
        raise InputError(
            f"{source}: {instances:,} instances x {labels:,} labels x {depth} neighbours "
            f"exceed the limit of {MAX_BAG_NEIGHBOURS:,}. Lower tag.labels, bags.k1 or bags.regions"
        )
