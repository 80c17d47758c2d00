"""The names of channels. Planning imports this, so it needs no scientific library."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from regionmetric.text import word_key


def commonest_channels(pictures: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """The channels on which to train across pictures: the commonest, or colours if grey is mixed in."""
    counts, colours = Counter(filter(None, pictures)), ("red", "green", "blue")
    commonest = max(sorted(counts), key=counts.__getitem__, default=())
    return colours if commonest == ("grey",) and colours in counts else commonest


def common_names(pictures: Sequence[tuple[str, ...]], trained: Sequence[str] = ()) -> list[tuple[str, ...]]:
    """Each picture's channel names, with one spelling for each: the model's, or else the commonest.

    `trained` are the channels of the model across the pictures, if there is one. It takes channels without
    names by their order, so these get the names of its own channels, or of the other pictures'.
    """
    spellings: dict[str, str] = {}
    counts = Counter(name for names in pictures for name in names)
    for name in [*trained, *sorted(counts, key=lambda name: (-counts[name], name))]:
        spellings.setdefault(word_key(name), name)
    named = [names for names in pictures if len(names) == len(trained) and not are_unnamed(names)]
    by_order = commonest_channels(named) if are_unnamed(trained) else tuple(trained)
    renamed = (
        by_order if are_unnamed(names) and len(names) == len(by_order) else names for names in pictures
    )
    return [tuple(spellings[word_key(name)] for name in names) for names in renamed]


def are_unnamed(channels: Sequence[str]) -> bool:
    """Whether these are the names that stand in where a file gives none."""
    return all(re.fullmatch(r"grey|channel\d+", name) for name in channels)
