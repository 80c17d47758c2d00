"""Which classes are the objects, and which the background, throughout a seeds folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from regionmetric.files.marks.legend import Legend

_MOST_LAYERS = 15


def keep_among(keep: Mapping[int, bool], classes: Iterable[int]) -> dict[int, bool]:
    """`keep` for the classes of one mask; empty if it leaves out all of them or none."""
    own = {key: keep.get(key, True) for key in classes}
    return own if len(set(own.values())) == 2 else {}


def keep_in_boxes(
    legend: Legend, colour_ids: Mapping[str, Mapping[str, int]], ground: Callable[[str], str | None]
) -> dict[int, bool]:
    """As `Legend.keeping`, for photos with a box, whose own strokes are too few to tell.

    Where the legend does not say, the folder's other photos do: the background is the colour that usually
    lines the layers' borders or, without layers, the higher of two ids. `ground` gives `border_colour` for a
    photo of `colour_ids`.
    """
    if chosen := legend.keeping():
        return chosen
    ids = {*legend.names, *legend.colours, *(key for own in colour_ids.values() for key in own.values())}
    if not colour_ids:
        return {key: key == min(ids) for key in sorted(ids)} if len(ids) == 2 else {}
    pairs = sorted((name in legend.boxes, name) for name, own in colour_ids.items() if len(own) == 2)
    asked = islice((name for boxed, name in pairs if boxed == pairs[0][0]), _MOST_LAYERS)
    votes = Counter(colour_ids[name][colour] for name in asked if (colour := ground(name)))
    return {key: key != votes.most_common()[0][0] for key in sorted(ids)} if votes else {}
