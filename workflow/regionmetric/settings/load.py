"""From YAML files and `key=value` words to checked settings."""

import difflib
import os
import re
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from regionmetric.errors import InputError
from regionmetric.settings.run import Settings

PATH_KEYS = (
    "input",
    "seeds",
    "trimaps",
    "objects",
    "children",
    "whole_cells",
    "clicks",
    "truth",
    "model",
    "out",
    "tag.test",
    "cells.detector",
)
NETWORK_KEYS = ("deep.dinov2", "deep.sam2")


class _Loader(yaml.SafeLoader):
    """YAML whose values stay as typed, for each setting's own type to read: `007` and `no` can be labels."""

    yaml_implicit_resolvers: dict[Any, list[Any]] = {  # noqa: RUF012 - as the base class declares it
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise ValueError(f"line {key.start_mark.line + 1} sets {key.value!r} a second time")
        return super().construct_mapping(node, deep)


def fields(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting with its dotted key."""
    for name, field in section.model_fields.items():
        key = prefix + (field.alias or name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from fields(field.annotation, f"{key}.")
        else:
            yield key, field


def flatten(config: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Nested or dotted keys, in any mixture, as dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in config.items():
        key = f"{prefix}{name}"
        found = flatten(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
        if twice := found.keys() & flat.keys():
            raise InputError(f"{min(twice)} is set twice, as a dotted key and within its section")
        flat |= found
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys as sections. The keys under `sweep` stay dotted."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        section, dot, name = key.partition(".")
        if dot:
            nested.setdefault(section, {})[name] = value
        else:
            nested[key] = value
    return nested


def dump(settings: Settings) -> dict[str, Any]:
    """All settings as JSON values under dotted keys."""
    return flatten(settings.model_dump(mode="json", by_alias=True))


def read_config(path: Path) -> dict[str, Any]:
    """The dotted keys of a YAML file."""
    try:
        content = yaml.load(path.read_bytes(), _Loader)
        if isinstance(content, dict):
            return flatten(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    raise InputError(f"{path}: a config holds lines of `key: value`, and this file has none")


def read_assignment(word: str) -> dict[str, Any]:
    """The dotted key of `key=value`. The value is YAML, so that lists can be given; text stays as typed."""
    key, equals, text = (part.strip() for part in word.partition("="))
    if not equals:
        raise InputError(f"--set {word}: write it as key=value")
    kind = str(getattr(dict(fields()).get(key), "annotation", ""))
    quoted, listed = (
        text[1:] and text[0] == text[-1] in "'\"",
        text[:1] == "[" and re.search("list|tuple", kind),
    )
    if re.search(r"\b(str|Path)\b", kind) and not (quoted or listed or text in ("", "~", "null")):
        return {key: text}
    try:
        value = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"--set {word}: not a YAML value; write a list as [1, 2]") from error
    return flatten({key: value})


def check(config: Mapping[str, Any], source: str) -> Settings:
    """Settings from dotted keys. All faults are reported together, after the name of their `source`."""
    known = [key for key, _ in fields()]
    sections = {key.partition(".")[0] for key in known if "." in key} | {"sweep"}
    flat = {key: value for key, value in config.items() if not (key in sections and value is None)}
    faults = [_unknown(key, known) for key in flat if key.removeprefix("sweep.") not in known]
    if "sweep" in flat:
        faults.append("sweep lists values by key, as in `sweep.bags.k1: [3, 5]`")
    if not faults:
        try:
            return Settings.model_validate(nest(_tidy(flat, source)))
        except ValidationError as error:
            faults = [_fault(entry) for entry in error.errors()]
    raise InputError("\n".join(f"{source}: {fault}" for fault in faults))


def _tidy(flat: dict[str, Any], source: str) -> dict[str, Any]:
    for key in PATH_KEYS:
        if isinstance(flat.get(key), str | int):
            flat[key] = _path(str(flat[key]), f"{source}: {key}")
    for key in NETWORK_KEYS:
        if isinstance(flat.get(key), str) and (folder := _path(flat[key], f"{source}: {key}")).is_dir():
            flat[key] = str(folder)
    if isinstance(flat.get("methods"), str):
        flat["methods"] = [name for name in flat["methods"].split(",") if name.strip()]
    if isinstance(flat.get("methods"), list):
        flat["methods"] = list(dict.fromkeys(str(name).strip().lower() for name in flat["methods"]))
    return flat


def _path(text: str, source: str) -> Path:
    if "\0" in text or len(text) > 4000 or not text.strip():
        raise InputError(f"{source}: {text[:50]!r} is not a path")
    path = Path(text if os.path.lexists(text) else os.path.expandvars(text))
    if str(path).startswith("$") and not os.path.lexists(path):
        raise InputError(f"{source}: the environment variable {path.parts[0]} is not set")
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111 - links keep their names


def _unknown(key: str, known: list[str]) -> str:
    prefix = "sweep." if key.startswith("sweep.") else ""
    name = key.removeprefix(prefix).lower()
    nearest = [other for other in known if name in other.split(".")]
    nearest += difflib.get_close_matches(name, known, n=1, cutoff=0)
    return f"unknown setting {key!r}; the nearest valid name is {prefix + nearest[0]!r}"


def _fault(entry: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in entry["loc"][:2])
    if entry["type"] == "string_type":
        return f"{key} is {entry['input']!r}, but should be text; put it in quotes"
    if isinstance(entry["input"], dict):
        return f"{key}: {entry['msg']}"
    return f"{key} is {entry['input']!r}: {entry['msg']}"
