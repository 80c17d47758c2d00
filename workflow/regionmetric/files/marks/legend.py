"""`legend.json` in a seeds folder: the classes' names and colours, which are kept, and each photo's box."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from regionmetric.errors import InputError
from regionmetric.limits import MAX_CLASSES
from regionmetric.text import read_text

LEGEND_NAME = "legend.json"
FORMAT = 3
"""A legend is written in the lowest format that holds it: `keep` needs 2, and a box's classes need 3."""
OBJECT, BACKGROUND = 1, 2
_MAX_BYTES = 50_000_000

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]
"""x0, y0, x1, y1 in pixels: the columns x0 <= x < x1 and the rows y0 <= y < y1."""

_FIRST_COLOURS = ("#ff7a1a", "#1f8fff", "#19c37d", "#e649c5", "#ffd60a", "#8f5bff", "#00d0d6", "#e5303c")


class BoxClasses(NamedTuple):
    """The class of the object in a box, and that of all around it."""

    object: int
    ground: int


@dataclass
class Legend:
    """Names, colours and `keep` by class id; boxes by photo id."""

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, Colour] = field(default_factory=dict)
    boxes: dict[str, Box] = field(default_factory=dict)
    keep: dict[int, bool] = field(default_factory=dict)
    """Whether a class belongs in the cut-out and among the objects, where the user has said so."""
    box_classes: dict[str, BoxClasses] = field(default_factory=dict)
    """By photo id, for the boxes that name them."""

    @property
    def background(self) -> int | None:
        """The first class that is called "background"."""
        return min((key for key, name in self.names.items() if _is_background(name)), default=None)

    @property
    def unticked_ground(self) -> int | None:
        """The only class that is not kept, if none is called "background". It lies around a bare box."""
        left_out = [key for key, is_kept in self.keeping().items() if not is_kept]
        return left_out[0] if len(left_out) == 1 and not self.background else None

    def keeping(self) -> dict[int, bool]:
        """`keep` for all classes: by default all but "background". Empty if none is left out."""
        keep = {
            key: self.keep.get(key, not _is_background(self.names.get(key, "")))
            for key in sorted({*self.names, *self.colours, *self.keep})
        }
        return {} if all(keep.values()) else keep


def _is_background(name: str) -> bool:
    return name.strip().casefold() == "background"


def to_hex(colour: Sequence[int]) -> str:
    """`#rrggbb`."""
    return "#" + bytes(colour).hex()


def from_hex(text: str) -> Colour:
    """The colour written as `#rrggbb`."""
    if not (isinstance(text, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", text)):
        raise InputError(f"the colour {text!r} is not written like '#ff8800'")
    red, green, blue = bytes.fromhex(text[1:])
    return red, green, blue


def default_colour(class_id: int) -> Colour:
    """The colour of a class that has none of its own; black for 0."""
    if class_id <= len(_FIRST_COLOURS):
        return from_hex(_FIRST_COLOURS[class_id - 1]) if class_id else (0, 0, 0)
    return 55 + class_id * 67 % 199, 55 + class_id * 113 % 197, 55 + class_id * 151 % 193


def legend_path(seeds: Path) -> Path:
    """Where the legend of a seeds folder, or of one stroke file, lies."""
    return (seeds.parent if seeds.is_file() else seeds) / LEGEND_NAME


def read_legend(seeds: Path) -> Legend:
    """The legend at `legend_path`; empty if there is none."""
    path = legend_path(seeds)
    if not path.is_file():
        return Legend()
    text = read_text(path, _MAX_BYTES)
    try:
        return parse_legend(json.loads(text))
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: the file is not valid JSON ({error}).") from None


def parse_legend(content: Any) -> Legend:
    """Check a legend's parsed JSON."""
    content = _entry(content, "the legend", {"format", "classes", "boxes"})
    if content.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise InputError(f"format {content['format']!r} is not format 1 to {FORMAT}; update regionmetric")
    legend = Legend()
    for key, entry in _entry(content.get("classes", {}), "'classes'").items():
        if not (re.fullmatch(r"[0-9]{1,3}", key) and 1 <= int(key) <= MAX_CLASSES):
            raise InputError(f"the class id {key!r} is not a number from 1 to {MAX_CLASSES}")
        entry = _entry(entry, f"class {key}", {"name", "colour", "color", "keep"})
        if "keep" in entry:
            if not isinstance(entry["keep"], bool):
                raise InputError(f"'keep' of class {key} is neither true nor false")
            legend.keep[int(key)] = entry["keep"]
        if "name" in entry:
            if not isinstance(entry["name"], str):
                raise InputError(f"the name of class {key} is not text")
            legend.names[int(key)] = entry["name"]
        if (colour := entry.get("colour", entry.get("color"))) is not None:
            legend.colours[int(key)] = from_hex(colour)
    for name, box in _entry(content.get("boxes", {}), "'boxes'").items():
        if isinstance(box, dict):
            entry = _entry(box, f"the box of {name!r}", {"box", "object", "ground"})
            ids = [entry.get(role, 0) for role in BoxClasses._fields]
            if not all(type(key) is int and 1 <= key <= MAX_CLASSES for key in ids) or ids[0] == ids[1]:
                raise InputError(f"the box of {name!r} needs two different class ids, 'object' and 'ground'")
            legend.box_classes[name] = BoxClasses(*ids)
            box = entry.get("box")
        fits = isinstance(box, list) and len(box) == 4
        if not (fits and all(type(side) in (int, float) and abs(side) < 2**31 for side in box)):
            raise InputError(f"the box of {name!r} is not four numbers [x0, y0, x1, y1]")
        if not (box[0] < box[2] and box[1] < box[3]):
            raise InputError(f"the box of {name!r} is empty: [x0, y0, x1, y1] needs x0 < x1 and y0 < y1")
        legend.boxes[name] = (math.floor(box[0]), math.floor(box[1]), math.ceil(box[2]), math.ceil(box[3]))
    return legend


def _entry(value: Any, what: str, keys: set[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} is not a JSON object")
    if keys is not None and (unknown := sorted(value.keys() - keys)):
        raise InputError(f"{what} has the unknown key {unknown[0]!r}; it may have {', '.join(sorted(keys))}")
    return value


def write_legend(folder: Path, legend: Legend) -> None:
    """Save the legend of a seeds folder atomically."""
    from regionmetric.files.atomic import write_atomically

    write_atomically(folder / LEGEND_NAME, legend_bytes(legend))


def legend_bytes(legend: Legend) -> bytes:
    """The content of legend.json."""
    colours = {key: to_hex(colour) for key, colour in legend.colours.items()}
    columns: dict[str, Mapping[int, object]] = {"name": legend.names, "colour": colours, "keep": legend.keep}
    classes = {
        key: {title: column[key] for title, column in columns.items() if key in column}
        for key in sorted({*legend.names, *colours, *legend.keep})
    }
    boxes = {
        name: {"box": box, **legend.box_classes[name]._asdict()} if name in legend.box_classes else box
        for name, box in sorted(legend.boxes.items())
    }
    version = 2 if legend.keep else 1
    if legend.box_classes.keys() & boxes.keys():
        version = FORMAT
    content = {"format": version, "classes": classes, "boxes": boxes}
    return (json.dumps(content, indent=2) + "\n").encode()


def same_brush(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether blur or JPEG could have made one colour of the other: they dim and pale, but keep the hue."""
    if math.dist(first, second) < 48:
        return True
    chroma = [complex(r - (g + b) / 2, (g - b) * math.sqrt(3) / 2) for r, g, b in (first, second)]
    if min(map(abs, chroma)) < 24:
        return max(map(abs, chroma)) < 40
    turn = chroma[0] / chroma[1]
    return abs(math.atan2(turn.imag, turn.real)) < math.radians(15)


def assign_colour_ids(
    found: Mapping[str, Iterable[Sequence[Any]]], legend: Legend
) -> tuple[dict[str, dict[str, int]], dict[int, Colour]]:
    """Give each brush one class id for the whole run.

    `found` has, for each photo id, what `stroke_colours` gave for its stroke file: pairs of a `#rrggbb`
    colour and whether it is exact. Returns each photo's `colour_ids` for `read_strokes`, and the colour of
    each class. The legend's colours keep their ids; the others take the free ids, reddest first.
    """
    brushes = {name: [(from_hex(text), bool(exact)) for text, exact in found[name]] for name in found}
    known = list(legend.colours.values())
    matched: dict[str, dict[Colour, Colour]] = {name: {} for name in brushes}
    # Exact colours come first, and then the most vivid, so that a class is shown as it was painted.
    queue = sorted(
        (not exact, min(colour) - 2 * max(colour), colour, name)
        for name, pairs in brushes.items()
        for colour, exact in pairs
    )
    for inexact, _, colour, name in queue:
        rivals = [other for other, _ in brushes[name] if other != colour]
        options = [
            option
            for option in known
            if (same_brush(colour, option) if inexact else math.dist(colour, option) <= 12)
            and option not in matched[name].values()
            and not any(math.dist(rival, option) < math.dist(colour, option) for rival in rivals)
        ]
        if not options:
            known.append(colour)
            if len(known) > MAX_CLASSES:
                raise InputError(f"The stroke files have more than {MAX_CLASSES} colours between them.")
        matched[name][colour] = min(options, key=lambda option: math.dist(colour, option), default=colour)
    free = (key for key in range(1, MAX_CLASSES + 1) if key not in legend.colours)
    # Rounded, so that JPEG's errors do not reorder the colours.
    new = sorted(known[len(legend.colours) :], key=lambda c: ([-round(3 * v / max(*c, 1)) for v in c], c))
    colours = legend.colours | dict(zip(free, new, strict=False))
    ids = {colour: key for key, colour in sorted(colours.items(), reverse=True)}
    return {name: {to_hex(a): ids[b] for a, b in pairs.items()} for name, pairs in matched.items()}, colours
