"""Typed values as records, and back: the one converter for models, cached results and stage arguments.

A record is made of arrays, bytes, numbers, text, None, and lists and text-keyed dicts of those. A dataclass
or named tuple becomes a dict of its fields, so **adding or renaming a field of a model changes the stored
format**, and needs a step in `files/migrate`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

Record = dict[str, Any]
T = TypeVar("T")
_PLAIN = {str, int, float, bool, NoneType, bytes}


def to_record(value: Any, other: Callable[[Any, str], Any] | None = None, name: str = "") -> Any:
    """`other(value, name of its field)` converts what is neither plain nor made of fields, such as a path.

    A field called `paths` goes by the name of its owner.
    """
    if type(value) in _PLAIN:
        return value
    if names := keys_of(type(value)):
        return {
            key: to_record(getattr(value, field), other, name if key == "paths" else key)
            for field, key in names.items()
        }
    if isinstance(value, list | tuple):
        return [item if type(item) in _PLAIN else to_record(item, other, name) for item in value]
    if isinstance(value, dict):
        return {str(key): to_record(item, other, name) for key, item in value.items()}
    return other(value, name) if other else value


def from_record(kind: type[T], record: Record, only: Collection[str] | None = None) -> T:
    """The `kind` that `record` holds, perhaps with `only` some fields. Further keys are passed over.

    A record of another shape raises KeyError, TypeError or ValueError. So may the kind's own `validate()`.
    """
    return convert(kind, record) if only is None else _build(kind, record, {}, only)


def convert(hint: Any, data: Any, readers: Mapping[type, Callable[[Any], Any]] | None = None) -> Any:
    """`data` as the type `hint`. `readers` undo what the `other` of `to_record` did, by type."""
    kind, parts, readers = get_origin(hint) or hint, get_args(hint), readers or {}
    if kind in (Union, UnionType):
        choices = [part for part in parts if part is not NoneType]
        return convert(choices[0], data, readers) if data is not None and len(choices) == 1 else data
    if hint is Any or not isinstance(kind, type):
        return data
    if data is None:
        raise TypeError(f"a {kind.__name__} is missing")
    if kind in readers:
        return readers[kind](data)
    if keys_of(kind):
        return _build(kind, data, readers, None)
    if kind is tuple and parts:
        each = parts[:1] * len(data) if parts[-1] is ... else parts
        return tuple(convert(part, item, readers) for part, item in zip(each, data, strict=True))
    if kind in (list, Sequence) and parts and parts[0] not in _PLAIN:
        return [convert(parts[0], item, readers) for item in data]
    if kind in (dict, Mapping) and parts:
        return {parts[0](key): convert(parts[1], item, readers) for key, item in data.items()}
    return data


def _keys_of(kind: Any) -> dict[str, str]:
    """The key of each field; `lambda_` is stored as `lambda`."""
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", ())
    return {name: name.removesuffix("_") for name in names}


keys_of: Callable[[Any], dict[str, str]] = cache(_keys_of)
_hints = cache(get_type_hints)


def _build(kind: Any, data: Record, readers: Mapping[type, Any], only: Collection[str] | None) -> Any:
    hints = _hints(kind)
    wanted = {name: key for name, key in keys_of(kind).items() if name in (only or [name])}
    values = {name: convert(hints[name], data[key], readers) for name, key in wanted.items() if key in data}
    if not is_dataclass(kind):
        return kind(**values)
    for field in fields(kind):
        if field.name in wanted and field.name not in values:
            if field.default is MISSING and field.default_factory is MISSING:
                raise KeyError(field.name)
            make = field.default_factory
            values[field.name] = field.default if make is MISSING else make()
    # Without __init__, which would not take what a classifier sets when it is fitted.
    built: Any = object.__new__(kind)  # type: ignore[arg-type]
    vars(built).update(values)
    if only is None and hasattr(built, "validate"):
        built.validate()
    return built
