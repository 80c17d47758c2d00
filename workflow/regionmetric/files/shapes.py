"""Checking that the arrays of a stored model fit each other, and that its numbers are finite.

A table of shapes gives the axes of the values at some paths, in which `?` stands for any one character:

    {"channels": "c", "exposure/black": "c", "weights": "2*c+1 classes", "bags/starts": "bags+1 -> rows"}

A name takes the size that it first meets, so a formula comes after the names in it; `name+1` may come first.
`_` is any size, and `a|b` either. A list has its length as its shape, a whole number itself, and a perceptron
its outputs and inputs. After `<` stands what the values are positions in, and after `->` the total that they
rise to from 0. Paths that a model lacks are passed over.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.records import Record

Shapes = Mapping[str, str]


def check_numbers(source: object, record: Record, may_be_infinite: Collection[str] = ()) -> None:
    """Refuse NaN anywhere in a model, and infinity except at the paths where it has a meaning."""
    for path, value in _values(record):
        if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind in "fc"):
            if np.isnan(value).any():
                raise InputError(f"{source}: damaged; {path} holds NaN")
            if path not in may_be_infinite and np.isinf(value).any():
                raise InputError(f"{source}: damaged; {path} holds infinity")


def check_shapes(source: object, record: Record, shapes: Shapes) -> None:
    """Refuse a model in which a value has another shape than the table and the other values give it."""
    values = {path: value for path, value in _values(record) if value is not None}
    sizes: dict[str, int] = {}
    for pattern, rule in shapes.items():
        paths = [path for path in values if fnmatchcase(path, pattern)] if "?" in pattern else [pattern]
        for path in filter(values.__contains__, paths):
            try:
                _check(values[path], rule, sizes)
            except ValueError as fault:
                raise InputError(f"{source}: damaged; {path} {fault}") from None


def within(folder: str, shapes: Shapes) -> dict[str, str]:
    """The table for a part that is stored at the path `folder`."""
    return {f"{folder}/{path}": rule for path, rule in shapes.items()}


def _values(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in a record with its path, but for the texts in a list."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not (isinstance(item, str) and isinstance(value, list)):
                yield from _values(item, f"{path}/{key}" if path else str(key))


def _check(value: Any, rule: str, sizes: dict[str, int]) -> None:
    rule, _, total = rule.partition(" -> ")
    rule, _, bound = rule.partition(" < ")
    shape = _shape_of(value)
    axes = rule.split()
    if len(shape) != len(axes):
        raise ValueError(f"has the shape {shape}, where the number of axes must be {len(axes)}")
    if not all(_fits(size, axis, sizes) for size, axis in zip(shape, axes, strict=True)):
        raise ValueError(f"has the shape {shape}, which does not fit the rest of the model")
    if not (total or bound):
        return
    positions = np.asarray(value)
    if positions.size and positions.dtype.kind not in "iu":
        raise ValueError("holds positions that are not whole numbers")
    if bound and not ((positions >= 0) & (positions < sizes.get(bound, math.inf))).all():
        raise ValueError("holds positions that lie outside the model")
    if total:
        rises = len(positions) and positions[0] == 0 and (positions[1:] >= positions[:-1]).all()
        if not (rises and _fits(int(positions[-1]), total, sizes)):
            raise ValueError("does not divide the rows that it belongs to")


def _shape_of(value: Any) -> tuple[int, ...]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.shape
    if isinstance(value, list | bytes):
        return (len(value),)
    if isinstance(value, int):
        return (value,)
    if isinstance(value, dict) and value.keys() >= {"weights", "biases"}:
        return _perceptron_shape([*map(np.shape, value["weights"])], [*map(np.shape, value["biases"])])
    raise ValueError("is not an array of numbers")


def _perceptron_shape(weights: list[tuple[int, ...]], biases: list[tuple[int, ...]]) -> tuple[int, int]:
    """Its outputs and inputs, from the shapes of its layers."""
    if weights and all(len(shape) == 2 for shape in weights):
        outputs = [shape[:1] for shape in weights]
        if biases == outputs and [shape[1:] for shape in weights[1:]] == outputs[:-1]:
            return weights[-1][0], weights[0][1]
    raise ValueError(f"has weights in the shapes {weights} and biases in {biases}, which do not fit")


def _fits(size: int, axis: str, sizes: dict[str, int]) -> bool:
    if axis == "_":
        return True
    name = axis.removesuffix("+1")
    if name.isidentifier():
        sizes.setdefault(name, size - axis.endswith("+1"))
    try:
        return any(size == _evaluated(formula, sizes) for formula in axis.split("|"))
    except KeyError:
        # The model lacks the value that gives one of the names. Loading it tells whether it may.
        return True


def _evaluated(formula: str, sizes: dict[str, int]) -> int:
    terms = (term.split("*") for term in formula.split("+"))
    return sum(math.prod(int(word) if word.isdecimal() else sizes[word] for word in term) for term in terms)
