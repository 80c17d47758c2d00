"""Name, select, join and match the channels of pictures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.picture.channel_names import are_unnamed
from regionmetric.picture.picture import COLOURS, GREY, Picture, Window, generic_names
from regionmetric.text import listed, word_key

_MOST_LISTED = 60
_GREY_NOISE = 2
_PROBE = 1024


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """A file's channel names, with the gaps filled in and repeats numbered."""
    tidy = ["" if are_unnamed([name]) else " ".join(name.split()) for name in names]
    counts = Counter(map(word_key, tidy))
    return tuple(
        generic if not name else name if counts[word_key(name)] == 1 else f"{name} {number}"
        for number, (name, generic) in enumerate(zip(tidy, generic_names(len(names)), strict=True))
    )


def named(picture: Picture, names: Sequence[str] | None) -> Picture:
    """The picture with the names in `photos.channel_names`."""
    if names and len(names) != len(picture.channels):
        raise InputError(
            f"{picture.source}: photos.channel_names has {len(names)} names, but the file has "
            f"{len(picture.channels)} channels: {_listed(picture.channels)}."
        )
    return replace(picture, channels=tuple(names)) if names else picture


def selected(picture: Picture, wanted: Sequence[int | str] | None) -> Picture:
    """The picture with the channels in `photos.channels`. A number past the last may be a name, as 488 is."""
    keys, numbers = [word_key(name) for name in picture.channels], []
    for one in wanted or ():
        if isinstance(one, int) and one < len(keys):
            numbers.append(one)
        elif word_key(str(one)) in keys:
            numbers.append(keys.index(word_key(str(one))))
        else:
            raise InputError(
                f"{picture.source}: photos.channels asks for channel {one!r}, but the file has the "
                f"channels 0 to {len(keys) - 1}: {_listed(picture.channels)}."
            )
    return picture.select(numbers) if numbers else picture


def joined(pictures: Sequence[Picture], names: Sequence[str]) -> Picture:
    """One picture from one for each channel. Of a channel saved in colour, the brightest sample counts."""
    first = pictures[0]
    for one in pictures:
        if one.channels[1:] and one.channels != COLOURS:
            raise InputError(
                f"{one.source}: photos.channel_files takes one channel from a file, but this has "
                f"{len(one.channels)}: {_listed(one.channels)}."
            )
        if (one.times, one.depth, one.shape) != (first.times, first.depth, first.shape):
            raise InputError(
                f"{one.source}: it has {_extent(one)}, but its partner {first.source} has {_extent(first)}."
            )

    def reader(plane: int, numbers: Sequence[int], window: Window) -> np.ndarray:
        return np.dstack([pictures[number].read(plane, window).max(axis=2) for number in numbers])

    dtype = np.result_type(*(one.dtype for one in pictures))
    return replace(first, channels=tuple(names), dtype=dtype, reader=reader, palette=None)


def match_channels(picture: Picture, trained: Sequence[str]) -> Picture:
    """The picture with the channels that a model was trained on, in their order and under their names.

    Names decide. Where either side has none, the count must agree and the order decides. Grey passes for
    colour, and colour for grey if its three channels are equal.
    """
    trained, own = tuple(trained), picture.channels
    if own == trained:
        return picture
    keys, wanted = ([word_key(name) for name in names] for names in (own, trained))
    unnamed = [are_unnamed(names) for names in (own, trained)]
    if set(wanted) <= set(keys) and trained != generic_names(len(trained)):
        return picture.select([keys.index(key) for key in wanted], trained)
    if len(own) == len(trained) and any(unnamed):
        if own[1:] and not all(unnamed) and COLOURS not in (own, trained):
            warn(f"{picture.source}: its channels {_listed(own)} are taken as {_listed(trained)}.")
        return replace(picture, channels=trained)
    if trained == COLOURS and len(own) == 3 and picture.source.lower().endswith(".lsm"):
        # The file calls itself RGB, and models of formats 1 and 2 learned its channels under those names.
        warn(f"{picture.source}: its channels {_listed(own)} are taken as {_listed(trained)}.")
        return replace(picture, channels=trained)
    if (own, trained) == (GREY, COLOURS):
        return picture.select([0, 0, 0], trained)
    if own == COLOURS and len(trained) == 1 and _is_grey(picture):
        return picture.select([1], trained)
    raise InputError(
        f"{picture.source}: the model was trained on the channels {_listed(trained)}, but this picture has "
        f"{_listed(own)}. If they are the same under other names, set photos.channel_names."
    )


def _is_grey(picture: Picture) -> bool:
    """Judged on the middle of the middle plane."""
    top, left = (max(size - _PROBE, 0) // 2 for size in picture.shape)
    pixels = picture.read(picture.planes // 2, np.s_[top : top + _PROBE, left : left + _PROBE])
    return bool(np.ptp(pixels.astype(float), axis=2).max() <= _GREY_NOISE * (picture.dtype == np.uint8))


def _extent(picture: Picture) -> str:
    planes = f" in {picture.planes} planes" if picture.planes > 1 else ""
    return f"{picture.shape[1]} x {picture.shape[0]} pixels{planes}"


def _listed(names: Sequence[str]) -> str:
    return listed(names, _MOST_LISTED)
