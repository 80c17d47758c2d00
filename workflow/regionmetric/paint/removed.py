"""The classes that were removed from a folder of marks. They keep their ids, so Undo can bring them back."""

from collections.abc import Iterable
from pathlib import Path

from regionmetric.files.marks.legend import Legend, read_legend, write_legend
from regionmetric.paint.files import ORIGINALS


def read_removed(folder: Path) -> Legend:
    """The names, colours and ticks that the removed classes had."""
    return read_legend(_place(folder))


def write_removed(folder: Path, removed: Legend) -> None:
    """Keep them on the disk, because an open tab outlives the server."""
    if removed != read_removed(folder):
        write_legend(_place(folder), removed)


def move_class(key: int, source: Legend, target: Legend) -> None:
    """Take a class out of one legend, and put it into the other."""
    if key in source.names:
        target.names[key] = source.names.pop(key)
    if key in source.colours:
        target.colours[key] = source.colours.pop(key)
    if key in source.keep:
        target.keep[key] = source.keep.pop(key)


def set_aside(folder: Path, key: int, legend: Legend) -> None:
    """Move a class from the folder's `legend` to its removed classes."""
    removed = read_removed(folder)
    move_class(key, legend, removed)
    write_removed(folder, removed)


def bring_back(folder: Path, used: Iterable[int], legend: Legend) -> None:
    """Put the removed classes among the `used` ids back into the folder's `legend`."""
    removed = read_removed(folder)
    if removed.colours:
        for key in set(used) & (removed.colours.keys() - legend.colours.keys()):
            move_class(key, removed, legend)


def _place(folder: Path) -> Path:
    return folder / ORIGINALS / "removed-classes"
