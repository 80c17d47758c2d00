"""The classes of a clicks folder. The tables hold their names; ids and colours are only the page's."""

from collections.abc import Iterable
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import tidy_labels
from regionmetric.files.marks.legend import Legend, default_colour, from_hex, read_legend, write_legend
from regionmetric.limits import MAX_CLASSES
from regionmetric.paint.messages import ClassChange
from regionmetric.paint.removed import read_removed, write_removed
from regionmetric.text import counting_order, word_key

_HIDDEN = ".classes"
_FIRST_NAMES = ("positive", "negative")


class ClickClasses:
    """Names that differ only in case are one class, as they are to the classifier."""

    def __init__(self, clicks: Path) -> None:
        self._folder = clicks / _HIDDEN
        self._written = read_legend(self._folder)
        self._clicks = clicks
        removed = read_removed(clicks)
        self._names = removed.names | self._written.names
        self._colours = removed.colours | self._written.colours
        # These keep their ids, so that Undo can bring their clicks back.
        self._removed = removed.names.keys() - self._written.names.keys()

    def legend(self) -> Legend:
        return self._legend_of(self._names.keys() - self._removed)

    def _legend_of(self, keys: Iterable[int]) -> Legend:
        names = {key: self._names[key] for key in sorted(keys)}
        return Legend(names, {key: self._colours.get(key) or default_colour(key) for key in names})

    def id_of(self, label: str) -> int:
        """The id of the class with this name, which is added if it is new."""
        key = self._find(label) or self._add(label)
        self._removed.discard(key)
        return key

    def name_of(self, key: int) -> str:
        """The label to save for a click of this class."""
        if key not in self._names:
            raise InputError("The class of a click is no longer known. Reload the page.")
        return self._names[key]

    def include(self, labels: Iterable[str]) -> None:
        """Add the classes of a table in their natural order, unless they are too many."""
        new = sorted((label for label in set(labels) if not self._find(label)), key=counting_order)
        if len(self._names) + len(new) > MAX_CLASSES:
            raise InputError(f"There can be at most {MAX_CLASSES} classes.")
        for label in new:
            self.id_of(label)

    def fill_up(self) -> None:
        """Make sure that there are two classes to choose from."""
        for name in _FIRST_NAMES:
            if len(self._names) < 2:
                self.id_of(name)

    def change(self, change: ClassChange) -> int:
        """Returns the class's id. A new class gets its id here, so that two tabs cannot choose the same."""
        name = " ".join(change.name.split()) if change.name else None
        colour = from_hex(change.colour) if change.colour else None
        if name is not None:
            self._check_name(name, change.id)
        if change.id is None:
            numbered = (f"class {number}" for number in range(len(self._names) + 1, 3 * MAX_CLASSES))
            key = self.id_of(name or next(other for other in numbered if not self._find(other)))
        else:
            key = change.id
            self._names[key] = name or self.name_of(key)
        if colour:
            self._colours[key] = colour
        return key

    def remove(self, key: int) -> None:
        self._removed.add(key)

    def write(self) -> None:
        """Keep the ids, the colours and the classes without clicks for the next time."""
        write_removed(self._clicks, self._legend_of(self._removed & self._names.keys()))
        if (legend := self.legend()) != self._written:
            write_legend(self._folder, legend)
            self._written = legend

    def _check_name(self, name: str, key: int | None) -> None:
        if tidy_labels([name]) != [name] or not name.isprintable():
            raise InputError(f"A table cannot hold {name!r} as the name of a class. Choose another.")
        namesake = self._find(name)
        if namesake in self._removed:
            del self._names[namesake]
        elif namesake not in (None, key):
            raise InputError(f"There is a class {name!r} already. Choose another name.")

    def _find(self, label: str) -> int | None:
        return next((key for key, name in self._names.items() if word_key(name) == word_key(label)), None)

    def _add(self, name: str) -> int:
        free = [
            key for key in range(1, MAX_CLASSES + 1) if key not in self._names and key not in self._removed
        ]
        if not free:
            raise InputError(f"There can be at most {MAX_CLASSES} classes.")
        self._names[free[0]] = name
        return free[0]
