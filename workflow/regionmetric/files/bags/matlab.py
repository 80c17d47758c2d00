"""MATLAB files: a cell array with one matrix a bag, and a matrix of targets.

The variables are found by their shapes, and among several by their usual names. `train_bags` and `test_bags`
(or `_data`), with their `_target`s, give a train and a test fold. `class_names`, if there, names the labels.
"""

import pickle
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError, SetupError, warn
from regionmetric.files.bags.bag_set import Bag, BagSet
from regionmetric.limits import MAX_PACKING
from regionmetric.text import listed

_BAGS = ("bags", "data", "bag", "x")
_TARGETS = ("targets", "target", "labels", "label", "y")
_NAMES = ("class_names", "class_name", "label_names", "label_name")
_FEW_VALUES = 10_000_000  # a sparse matrix may have this many, however small its file
_LOADER = """
import math, pickle, sys
from scipy import io, sparse
for name, shape, _ in io.whosmat(sys.argv[1], appendmat=False):
    if math.prod(shape) > int(sys.argv[2]):
        sys.exit(f"{name} declares the shape {shape}, far more than the file holds")
found = io.loadmat(sys.argv[1], appendmat=False).items()
pickle.dump({k: v.toarray() if sparse.issparse(v) else v for k, v in found if k[0] != "_"}, sys.stdout.buffer)
"""


def read_matlab(path: Path, instances: str = "auto", width: int | None = None) -> BagSet:
    """`instances` is "rows", "columns" or "auto"; the `width` of a model's features helps "auto"."""
    variables = _load(path)
    parts: dict[str | None, dict[str, np.ndarray]] = {
        fold: {key[len(fold) :].strip("_"): value for key, value in variables.items() if key.startswith(fold)}
        for fold in ("train", "test")
    }
    if not all(any(map(_holds_bags, part.values())) for part in parts.values()):
        parts = {None: variables}
    found: list[tuple[np.ndarray, list[str], str | None]] = []
    targets: np.ndarray | None
    for fold, part in parts.items():
        cells = _pick(path, "bags", {key: value for key, value in part.items() if _holds_bags(value)}, _BAGS)
        if cells is None:
            raise InputError(f"{path}: no cell array of numeric matrices among {listed(list(variables))}.")
        if cells.shape[0] > 1 and cells.shape[1] == 2:
            bags, targets = list(cells[:, 0]), _stacked(path, cells[:, 1])
        else:
            bags = list(cells.ravel())
            fitting = {name: value for name, value in part.items() if _is_matrix(value, len(bags))}
            targets = _pick(path, "targets", fitting, _TARGETS)
        labels = [[]] * len(bags) if targets is None else _labels(path, targets, len(bags), variables)
        found += [(bag, own, fold) for bag, own in zip(bags, labels, strict=True)]
    turned = _are_columns(path, [bag.shape for bag, _, _ in found if bag.size], instances, width)
    numbered = [
        Bag(str(number), (bag.T if turned else bag).astype(float), labels, number, None, fold)
        for number, (bag, labels, fold) in enumerate(found, 1)
    ]
    return BagSet.collect(path, numbered)


def _load(path: Path) -> dict[str, np.ndarray]:
    """The file's arrays. scipy's reader crashes on some damaged files, so it runs in a process of its own."""
    most_values = max(MAX_PACKING * path.stat().st_size, _FEW_VALUES)
    command = [sys.executable, "-P", "-c", _LOADER, str(path), str(most_values)]
    child = subprocess.run(command, capture_output=True, check=False)
    if child.returncode:
        cause = (child.stderr.decode(errors="replace").strip() or "the reader crashed").splitlines()[-1]
        if child.returncode == -signal.SIGKILL or "Stale file handle" in cause:
            raise SetupError(f"{path}: the reader ran out of memory, or lost the file ({cause}).")
        if "v7.3" in cause:
            raise InputError(f"{path}: MATLAB's format 7.3 is not read. Save it with save(..., '-v7').")
        raise InputError(f"{path}: damaged, or not a MATLAB file ({cause}).")
    loaded = pickle.loads(child.stdout)
    return {name.lower(): value for name, value in loaded.items() if isinstance(value, np.ndarray)}


def _is_matrix(value: Any, side: int | None = None) -> bool:
    numeric = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf"
    return numeric and (side is None or side in value.shape)


def _holds_bags(value: np.ndarray) -> bool:
    listing = value.dtype == object and value.ndim == 2 and (min(value.shape) == 1 or value.shape[1] == 2)
    return listing and value.size > 0 and all(map(_is_matrix, value.flat))


def _pick(path: Path, what: str, fitting: dict[str, np.ndarray], usual: tuple[str, ...]) -> np.ndarray | None:
    names = [name for name in usual if name in fitting][:1] or list(fitting)
    if len(names) > 1:
        raise InputError(
            f"{path}: any of {listed(names)} could be the {what}; name the right one {usual[0]!r}."
        )
    return fitting[names[0]] if names else None


def _stacked(path: Path, cells: np.ndarray) -> np.ndarray:
    if len({cell.size for cell in cells}) > 1:
        raise InputError(f"{path}: the labels in the second column of cells differ in length.")
    return np.stack([cell.ravel() for cell in cells])


def _labels(path: Path, targets: np.ndarray, count: int, variables: dict[str, np.ndarray]) -> list[list[str]]:
    if targets.shape == (count, count) and count > 1 and (targets != targets.T).any():
        raise InputError(f"{path}: the targets are {count} x {count}, so either side could be the bags.")
    targets = (targets if len(targets) == count else targets.T).astype(float)
    if targets.shape[1] == 1 and count > 1:
        return [[f"{value + 0:.15g}"] if np.isfinite(value) else [] for value in targets[:, 0]]
    if len(wrong := np.argwhere(~np.isin(targets, (-1, 0, 1)))):
        bag, label = wrong[0]
        raise InputError(
            f"{path}: bag {bag + 1}, target {label + 1} is {targets[bag, label]}, not 1, 0 or -1."
        )
    given = next((variables[name] for name in _NAMES if name in variables), np.empty(0))
    names = ["".join(map(str, np.ravel(cell))).strip() for cell in given.flat]
    if len(set(names) - {""}) != len(names) or len(names) != targets.shape[1]:
        names = [str(number + 1) for number in range(targets.shape[1])]
    return [[names[label] for label in np.flatnonzero(row > 0)] for row in targets]


def _are_columns(path: Path, shapes: list[tuple[int, ...]], instances: str, width: int | None) -> bool:
    if instances != "auto" or not shapes:
        return instances == "columns"
    heights, widths = ({shape[side] for shape in shapes} for side in (0, 1))
    if len(heights) > 1 or len(widths) > 1:
        return len(heights) < len(widths)
    if width in shapes[0] and heights != widths:
        return width in heights
    warn(
        f"{path}: every bag is {shapes[0][0]} x {shapes[0][1]}, and its rows are taken as the instances. "
        "Set tag.matlab_instances to rows or columns."
    )
    return False
