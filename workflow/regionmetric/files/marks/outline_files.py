"""The kinds of file that hold outlines. Planning imports this."""

from typing import NamedTuple

ROI_SUFFIXES = (".zip", ".roi")
OUTLINE_SUFFIXES = (".geojson", ".json", *ROI_SUFFIXES)


class Stack(NamedTuple):
    """The extent of the picture that ROIs were drawn on, which gives their positions a meaning."""

    times: int
    depth: int
    channels: int


ONE_PLANE = Stack(1, 1, 1)
