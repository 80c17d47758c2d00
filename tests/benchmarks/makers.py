"""Real makers' files against their SOURCES.tsv: `python -m tests.benchmarks.makers`.

A mismatch exits with 1.
"""

import csv
import math
import re
import sys
from collections import Counter

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.listing import list_pictures
from regionmetric.files.pictures.photos import open_picture
from regionmetric.picture.picture import COLOURS
from regionmetric.settings.photos import PhotoSettings
from tests.benchmarks.timing import data_folder

NUMBER = r"\d+(?:\.\d+)?"


def stated_shapes(text):
    """Each image's (times, depth, height, width, channels), from text such as `4 tiles of Z3 C2 64x64`."""
    if tiles := re.match(r"(\d+) tiles of (.*)", text):
        return stated_shapes(tiles[2]) * int(tiles[1])
    if images := re.match(r"(\d+) images: (.*)", text):
        return [stated_shapes(part)[0] for part in images[2].split(";")[: int(images[1])]]
    sizes = {axis: int(size) for axis, size in re.findall(r"\b([TZCYX])(\d+)\b", text)}
    if plane := re.search(r"(\d+)x(\d+)", text):
        sizes |= {"Y": int(plane[1]), "X": int(plane[2])}
    if "Y" not in sizes:
        sizes["Y"] = sizes.pop("Z")
    if colour := re.search(r"(?:(\d+) x )?RGB", text):
        sizes["C"] = 3 * int(colour[1] or 1)
    return [tuple(sizes.get(axis, 1) for axis in "TZYXC")]


def stated_channels(text, count):
    """The table's brackets explain a name, and are no part of it."""
    if text == "unnamed":
        return tuple(f"channel{number}" for number in range(count))
    names = [re.sub(r" \(.*\)$", "", name) for name in text.split("|")]
    if count == 3 * len(names):
        return tuple(f"{name} {colour}" for name in names for colour in COLOURS)
    return tuple(names)


def stated_steps(text, number):
    """The steps of one image by axis, from `0.325, z 0.5; 0.5 s` or `image 2: x 0.27, y 0.28`."""
    if text == "none":
        return {"x": None, "y": None}
    if text.startswith("image"):
        text = dict(re.findall(r"image (\d+): ([^;]*)", text)).get(str(number), "")
    steps = {}
    for axis, value, seconds in re.findall(rf"(?:([xyz]) )?({NUMBER})( s)?", text):
        steps |= dict.fromkeys("t" if seconds else axis or "xy", float(value))
    return steps


def comparisons(path, row):
    """Yield (what, read, stated) for each fact in the file's row."""
    pictures = [open_picture(files) for files in list_pictures(path, PhotoSettings()).values()]
    shapes = stated_shapes(row["shape"])
    yield "images", len(pictures), len(shapes)
    kind, bits = re.search(r"\b([uf])(8|16|32)\b", row["shape"]).groups()
    for number, shape in enumerate(shapes):
        picture = open_picture(path, series=number)
        yield "shape", (picture.times, picture.depth, *picture.shape, len(picture.channels)), shape
        yield "last plane", picture.read(picture.planes - 1).shape, shape[2:]
        yield "type", picture.dtype, np.dtype(f"{kind}{int(bits) // 8}")
        yield "channels", picture.channels, stated_channels(row["channels"], shape[-1])
        if levels := re.search(r"(\d+) levels", row["shape"]):
            yield "levels", len(picture.levels), int(levels[1])
        y, x = picture.pixel_size or (None, None)
        read = {"x": x, "y": y, "z": picture.z_step, "t": picture.time_step}
        for axis, step in stated_steps(row["pixel_um"], number).items():
            yield f"step along {axis}", read[axis], step


def agree(read, stated):
    if isinstance(stated, float):
        return read is not None and math.isclose(read, stated, rel_tol=1e-4)
    return read == stated


def main():
    folder = data_folder() / "instruments" / "makers"
    with (folder / "SOURCES.tsv").open(encoding="utf-8") as stream:
        rows = {row["file"]: row for row in csv.DictReader(stream, delimiter="\t")}
    names = sorted({*rows, *(path.name for path in folder.iterdir())} - {"SOURCES.tsv"})
    counts = Counter()
    for name in names:
        try:
            facts = list(comparisons(folder / name, rows[name])) if name in rows else [("rows", 0, 1)]
            faults = [
                f"{what}: {read}, not {stated}" for what, read, stated in facts if not agree(read, stated)
            ]
        except InputError as error:
            faults = [str(error)]
        counts["wrong" if faults else "right"] += 1
        print(f"{name}: {'; '.join(faults) or 'right'}")
    print(f"{counts['right']} of {len(names)} files are right")
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
