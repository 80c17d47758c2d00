"""Weka's relational ARFF: an id, a relational attribute that holds the instances, and the labels.

Mulan's XML names the label attributes. Without it, all attributes but the id and the bag are labels. A
single label attribute is a class: each of its values is then a label.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.bags.bag_set import Bag, BagSet
from regionmetric.files.tables.decimals import float_or_nan
from regionmetric.limits import MAX_TABLE_BYTES
from regionmetric.text import listed, read_text, refuse

_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"""({_QUOTED}|[^\s,%"'][^\s,%]*)|%[^\n]*|(\n)|(["'])""", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}
_TRUTH = {"1": True, "1.0": True, "true": True, "yes": True}
_TRUTH |= {"0": False, "0.0": False, "-1": False, "false": False, "no": False, "?": False}


@dataclass
class _Header:
    attributes: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    bag: int | None = None
    """The place of the relational attribute."""


def read_arff(path: Path, xml: Path | None) -> BagSet:
    text = read_text(path, MAX_TABLE_BYTES)
    data = re.search(r"^[ \t]*@data\b", text, re.IGNORECASE | re.MULTILINE)
    if data is None:
        raise InputError(f"{path}: not an ARFF file: it has no line @data.")
    header = _read_header(path, text[: data.start()])
    if header.bag is None or not header.features:
        raise InputError(f"{path}: no relational attribute with features holds the bags' instances.")
    others = [name for place, name in enumerate(header.attributes) if place != header.bag]
    names = _label_names(xml) if xml else others[header.bag > 0 :]
    # Bags to predict may come without any of the labels.
    names = names if len(others) > 1 or set(names) & set(others) else []
    known = set(others)
    if absent := [repr(name) for name in names if name not in known]:
        raise InputError(f"{path}: these labels of {xml and xml.name} are not attributes: {listed(absent)}.")
    named = header.bag > 0 and header.attributes[0] not in names
    bags, faults = list[Bag](), list[str]()
    for line, values in _rows(path, text, data.end()):
        # A weight in braces may end a row.
        if len(values) == len(header.attributes) + 1 and re.fullmatch(r"\{.*\}", values[-1]):
            values.pop()
        try:
            if len(values) != len(header.attributes):
                sparse = " (sparse rows are not read)" if values[0].startswith("{") else ""
                raise ValueError(f"{len(values)} values for {len(header.attributes)} attributes{sparse}")
            cells = dict(zip(header.attributes, values, strict=True))
            instances = _instances(values[header.bag], header.features)
            name = values[0] if named else str(len(bags) + 1)
            bags.append(Bag(name, instances, _labels(cells, names), line))
        except ValueError as error:
            faults.append(f"row {line}: {error}")
    refuse(path, faults)
    return BagSet.collect(path, bags, header.features)


def _read_header(path: Path, text: str) -> _Header:
    header = _Header()
    inside = False
    declared: set[tuple[bool, str]] = set()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.lower().startswith("@end"):
            inside = False
        elif found := _ATTRIBUTE.match(line):
            name, names = _unquoted(found[1]), header.features if inside else header.attributes
            if (inside, name) in declared:
                raise InputError(f"{path}: row {number}: the attribute {name!r} is declared twice.")
            declared.add((inside, name))
            if found[2].lower().startswith("relational"):
                if header.bag is not None:
                    raise InputError(
                        f"{path}: row {number}: a second relational attribute; only one is read."
                    )
                header.bag, inside = len(names), True
            names.append(name)
        elif line and not line.lower().startswith(("%", "@relation")):
            raise InputError(f"{path}: row {number} is not an ARFF declaration: {line[:60]!r}.")
    if inside:
        raise InputError(f"{path}: the relational attribute is never closed with @end.")
    return header


def _label_names(xml: Path) -> list[str]:
    try:
        elements = ElementTree.parse(xml).iter()
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise InputError(f"{xml}: not readable as XML ({error}).") from None
    names = [element.get("name", "") for element in elements if element.tag.rpartition("}")[2] == "label"]
    if not names:
        raise InputError(f'{xml}: it names no labels, as in <label name="sea"/>.')
    return names


def _rows(path: Path, text: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and values. A quoted value may run over several lines."""
    line = first = text.count("\n", 0, start) + 1
    values: list[str] = []
    for token in _TOKEN.finditer(text + "\n", start):
        if token[3]:
            raise InputError(f"{path}: row {first}: a quote is never closed.")
        line += token[0].count("\n")
        if token[1]:
            values.append(_unquoted(token[1]))
        elif token[2]:
            if values:
                yield first, values
            first, values = line, []


def _unquoted(token: str) -> str:
    if token[0] not in "\"'":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _instances(text: str, features: list[str]) -> np.ndarray:
    rows = [cells for line in text.split("\n") if (cells := line.replace(",", " ").split())]
    values = np.empty((len(rows), len(features)))
    for number, cells in enumerate(rows):
        if len(cells) != len(features):
            raise ValueError(f"instance {number + 1} has {len(cells)} values for {len(features)} features")
        values[number] = list(map(float_or_nan, cells))
        if len(wrong := np.flatnonzero(~np.isfinite(values[number]))):
            name, cell = features[wrong[0]], cells[wrong[0]]
            raise ValueError(f"instance {number + 1}, feature {name!r}: {cell[:40]!r} is not a finite number")
    return values


def _labels(cells: dict[str, str], names: list[str]) -> list[str]:
    if len(names) == 1:
        return [] if cells[names[0]] in ("?", "") else [cells[names[0]]]
    for name in names:
        if cells[name].lower() not in _TRUTH:
            raise ValueError(f"the label {name!r} is {cells[name][:40]!r}, not 0 or 1")
    return [name for name in names if _TRUTH[cells[name].lower()]]
