"""The whitespace tables of Corel-5K (Duygulu et al. 2002) and SAIAPR TC-12 (Escalante et al. 2010)."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.bags.bag_set import Bag, BagSet
from regionmetric.files.bags.layouts import COREL_FILES, COREL_PREFIXES
from regionmetric.files.tables.decimals import float_or_nan
from regionmetric.limits import MAX_TABLE_BYTES
from regionmetric.text import read_text, refuse


def read_corel(folder: Path) -> BagSet:
    """`words`, and `blobs`, `blob_counts` and `document_words` both plain and with `test_1_` in front.

    The two parts are the folds `train` and `test`. With only one of them, the bags have no folds.
    """
    words = [word.strip() for word in read_text(folder / "words", MAX_TABLE_BYTES).rstrip().split("\n")]
    files = {part: [folder / (head + name) for name in COREL_FILES] for part, head in COREL_PREFIXES.items()}
    absent = [path.name for paths in files.values() for path in paths if not path.is_file()]
    parts = [part for part, paths in files.items() if all(path.is_file() for path in paths)]
    if not parts:
        raise InputError(f"{folder}: these files of the Corel layout are missing: {', '.join(absent)}.")
    if absent:
        warn(f"without {', '.join(absent)}, only the {parts[0]} part of the Corel layout is read")
    bags = [bag for part in parts for bag in _corel_part(part, files[part], words)]
    return BagSet.collect(folder, [bag._replace(fold=None) if absent else bag for bag in bags])


def _corel_part(part: str, paths: list[Path], words: list[str]) -> list[Bag]:
    blobs, _ = _numbers(paths[0])
    counts, count_rows = _numbers(paths[1], whole=True)
    indices, rows = _numbers(paths[2], whole=True)
    refuse(paths[1], [f"row {count_rows[i]}: a count below 1" for i in np.flatnonzero(counts[:, 0] < 1)])
    if counts[:, 0].sum() != len(blobs):
        raise InputError(
            f"{paths[1]} counts {counts[:, 0].sum():,.0f} blobs, {paths[0].name} has {len(blobs):,}."
        )
    if len(indices) != len(counts):
        raise InputError(f"{paths[2]} has {len(indices):,} rows, {paths[1].name} has {len(counts):,}.")
    beyond = np.flatnonzero((indices > len(words)).any(axis=1))
    refuse(paths[2], [f"row {rows[i]}: a word beyond the {len(words)} of `words`" for i in beyond])
    pieces = np.split(blobs, np.cumsum(counts[:-1, 0]).astype(int))
    # Rows are padded with -99 or 0.
    return [
        Bag(f"{part}{i + 1}", piece, [words[int(n) - 1] for n in indices[i] if n > 0], rows[i], None, part)
        for i, piece in enumerate(pieces)
    ]


def read_saiapr(folder: Path) -> BagSet:
    """`features.txt` has rows of image, region, features and label id; `wlist.txt` names the ids."""
    names = {}
    for number, line in enumerate(read_text(folder / "wlist.txt", MAX_TABLE_BYTES).split("\n"), 1):
        if cells := line.split(maxsplit=1):
            if len(cells) < 2 or not cells[0].isdecimal():
                raise InputError(f"{folder / 'wlist.txt'}: row {number} is not a number and a name.")
            names[float(cells[0])] = cells[1].strip()
    path = folder / "features.txt"
    values, rows = _numbers(path)
    if values.shape[1] < 4:
        raise InputError(f"{path}: a row holds an image, a region, features and a label; these have too few.")
    unknown = [(row, label) for row, label in zip(rows, values[:, -1], strict=True) if label not in names]
    refuse(path, [f"row {row}: the label {label:g} is not in wlist.txt" for row, label in unknown])
    members = defaultdict(list)
    for place in np.argsort(values[:, 1], kind="stable").tolist():
        members[f"{values[place, 0]:.15g}"].append(place)
    # The list gives unlabelled regions the name "n.a.".
    labels = {name: sorted({names[x] for x in values[at, -1]} - {"n.a."}) for name, at in members.items()}
    bags = [Bag(name, values[at, 2:-1], labels[name], rows[at[0]]) for name, at in members.items()]
    return BagSet.collect(path, bags)


def _numbers(path: Path, whole: bool = False) -> tuple[np.ndarray, list[int]]:
    """The (rows, columns) numbers of a table, and the line of each row."""
    text = read_text(path, MAX_TABLE_BYTES)
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if not lines:
        raise InputError(f"{path}: the file is empty.")
    widths = {number: len(line.split()) for number, line in lines.items()}
    width = Counter(widths.values()).most_common(1)[0][0]
    refuse(path, [f"row {row} has {n} values, not {width}" for row, n in widths.items() if n != width])
    values = np.array([list(map(float_or_nan, line.split())) for line in lines.values()])
    rows = list(lines)
    wrong = ~np.isfinite(values) | (whole & (values != values.round()))
    kind = "whole" if whole else "finite"
    faults = [
        f"row {rows[i]}, column {j + 1}: {lines[rows[i]].split()[j][:40]!r} is not a {kind} number"
        for i, j in np.argwhere(wrong)[:30]
    ]
    refuse(path, faults)
    return values, rows
