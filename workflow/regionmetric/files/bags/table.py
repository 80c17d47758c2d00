"""Tables with one instance a row: our bag table, and the classic headerless one of `label, bag, features`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.bags.bag_set import Bag, BagSet
from regionmetric.files.tables.delimited import Table, read_table, without_totals
from regionmetric.files.tables.groups import group_columns, read_groups
from regionmetric.files.tables.sheets import read_folds, read_labels
from regionmetric.text import listed, refuse, usual_spellings

_LABELS = ("labels", "label")
_NEEDS = (
    "the columns 'image' and 'labels' (a sheet of images), or 'bag', 'labels' and features (a bag table), "
    "or no header and the columns label, bag, features"
)


def read_bag_table(path: Path, columns: Sequence[str] | None = None, need_labels: bool = True) -> BagSet:
    """The features are `columns`, or else all columns of numbers but `bag`, `labels`, `fold` and groups.

    A bag's rows may stand anywhere. Its labels, group and fold may be given on one of them and left blank on
    the others.
    """
    table = without_totals(read_table(path, "bag", *([_LABELS] if need_labels else [])), "bag")
    members, faults = _members(table, table.text("bag")), list[str]()
    grouping = _bag_groups(table, members, faults)
    own = {*grouping, table.find("bag"), table.find(*_LABELS), table.find("group"), table.find("fold")}
    names = list(columns or (name for name in table.columns if name not in own))
    if columns is None and len(table):
        wordy = np.isnan(table.numbers_or_nan(names)).all(axis=0)
        if remarks := [name for name, unusable in zip(names, wordy, strict=True) if unusable]:
            warn(f"{path}: these columns hold no numbers, and are left out: {listed([*map(repr, remarks)])}")
        names = [name for name in names if name not in remarks]
    if not names:
        raise InputError(f"{path}: the table has no feature columns beside {', '.join(table.columns)}.")
    values = table.numbers(names)
    labels = read_labels(table, _LABELS, several=True)
    folds = read_folds(table)
    bags = []
    for (name, rows), group in zip(members.items(), read_groups(path, grouping, len(members)), strict=True):
        own_labels = _agreed(table, rows, labels, f"labels of bag {name!r}", faults)
        fold = _agreed(table, rows, folds, f"folds of bag {name!r}", faults)
        bags.append(Bag(name, values[rows], own_labels or (), table.row_numbers[rows[0]], group, fold))
    refuse(path, faults)
    return BagSet.collect(path, bags, names)


def read_mil_table(path: Path) -> BagSet:
    """Each value of the first column is a label. A bag whose instances have 1 and 0 (or -1) has 1."""
    table = read_table(path, header=False)
    names = list(table.columns[2:])
    while names and not any(table.text(names[-1])):
        names.pop()  # a separator at the end of each row
    if not names or not len(table) or np.isnan(table.numbers_or_nan(names)[0]).all():
        found = listed([repr(cell[:40]) for cell in table.rows[0]], 12) if len(table) else "nothing"
        raise InputError(f"{path}: the table needs {_NEEDS}. Its first row has {found}.")
    values, (numbers, bag_numbers) = table.numbers(names), table.numbers_or_nan(["1", "2"]).T
    # numpy and MATLAB write bag 7 as 7.0 or 7.000e+00.
    ids = [
        cell if cell.isdigit() or n % 1 or abs(n) > 1e15 else str(int(n))
        for cell, n in zip(table.text("2"), bag_numbers.tolist(), strict=True)
    ]
    words = read_labels(table, ["1"], several=True)
    labels = [word if np.isnan(n) else (f"{n + 0:.15g}",) for word, n in zip(words, numbers, strict=True)]
    binary = set(labels) <= {(), ("-1",), ("0",), ("1",)}
    bags = []
    for name, rows in _members(table, ids).items():
        found_labels = {label for row in rows for label in labels[row]}
        kept = ["1"] if binary and "1" in found_labels else sorted(found_labels)
        bags.append(Bag(name, values[rows], kept, table.row_numbers[rows[0]]))
    return BagSet.collect(path, bags)


def _bag_groups(table: Table, members: dict[str, list[int]], faults: list[str]) -> dict[str, list[str]]:
    """Each bag's value in the columns that group bags. Any but `group` is a feature if it varies in a bag."""
    columns = {}
    for column in group_columns(table):
        usual = usual_spellings(table.text(column))
        cells = [usual[cell] for cell in table.text(column)]
        differences: list[str] = []
        values = [
            _agreed(table, rows, cells, f"groups of bag {name!r}", differences) or ""
            for name, rows in members.items()
        ]
        if column == table.find("group"):
            faults += differences
        if not differences:
            columns[column] = values
    return columns


def _members(table: Table, ids: list[str]) -> dict[str, list[int]]:
    members = defaultdict(list)
    for place, name in enumerate(ids):
        members[name].append(place)
    refuse(table.path, [f"row {table.row_numbers[place]}: no bag is named" for place in members.get("", [])])
    return members


def _agreed(table: Table, rows: list[int], cells: Sequence[Any], what: str, faults: list[str]) -> Any:
    first_rows = {cells[row]: table.row_numbers[row] for row in reversed(rows) if cells[row]}
    if len(first_rows) > 1:
        faults.append(f"rows {listed(sorted(first_rows.values()))}: the {what} differ")
    return next(iter(first_rows), None)
