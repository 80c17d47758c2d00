"""Add, change and remove the classes of a seeds folder."""

from typing import Any

from regionmetric.errors import InputError
from regionmetric.files.marks.legend import Legend, default_colour, from_hex, to_hex, write_legend
from regionmetric.limits import MAX_CLASSES
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.messages import ClassChange
from regionmetric.paint.removed import read_removed, set_aside


def list_classes(legend: Legend) -> list[dict[str, Any]]:
    """Each class's id, name and colour."""
    return [
        {"id": key, "name": legend.names.get(key, f"class {key}"), "colour": to_hex(colour)}
        for key, colour in legend.colours.items()
    ]


def change_class(folder: SeedFolder, change: ClassChange) -> int:
    """Returns the class's id. A new class gets its id here, so that two tabs cannot choose the same."""
    with folder.lock:
        if change.name or change.keep is not None:
            # A box without classes takes its ground from the names and ticks, which are about to change.
            folder.settle_boxes()
        legend = folder.legend()
        free = [key for key in range(1, MAX_CLASSES + 1) if key not in legend.colours]
        if not (change.id or free):
            raise InputError(f"There can be at most {MAX_CLASSES} classes.")
        last = max(legend.colours | read_removed(folder.folder).colours)
        key = change.id or next((key for key in free if key > last), free[0])
        known = legend.colours.get(key) or default_colour(key)
        legend.colours[key] = from_hex(change.colour) if change.colour else known
        if legend.colours[key] != known and any(key in ids.values() for ids in folder.colour_ids().values()):
            raise InputError("This class keeps its colour: it is how the stroke files name the class.")
        if change.name:
            _rename(legend, key, change.name)
        if change.keep is not None:
            keep = (legend.keeping() or dict.fromkeys(legend.colours, not change.keep)) | {key: change.keep}
            if len(set(keep.values())) == 1:
                # With two classes there is one other choice, so a click on either swaps them.
                if len(keep) > 2:
                    raise InputError("At least one class must be kept, and one left out.")
                keep = {other: (other == key) == change.keep for other in keep}
            legend.keep = keep
        write_legend(folder.folder, legend)
        return key


def _rename(legend: Legend, key: int, name: str) -> None:
    """Ticks that followed from the old names are written down, so that they stay."""
    ticks = legend.keeping()
    legend.names[key] = name
    if legend.keeping() != ticks:
        legend.keep = ticks or dict.fromkeys(legend.colours, True)


def remove_class(folder: SeedFolder, key: int) -> None:
    """Its strokes and boxes are erased from every photo, after their files are copied to the originals."""
    with folder.lock:
        if len(folder.legend().colours.keys() - {key}) < 2:
            raise InputError("At least two classes are needed. Rename this one, or add another first.")
        for name in folder.users(key):
            picture = folder.picture(name)
            saved = folder.load(name, picture)
            box, classes = saved.box, saved.box_classes
            if classes and key in classes:
                box = box if key == classes.ground else None
                classes = None
            folder.save(name, picture, saved.labels * (saved.labels != key), box, None, box_classes=classes)
        legend = folder.legend()
        set_aside(folder.folder, key, legend)
        write_legend(folder.folder, legend)
