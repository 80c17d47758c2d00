"""The part of the settings that one stage reads."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from regionmetric.settings.load import dump, nest
from regionmetric.settings.run import Settings


def pick(settings: Settings, *keys: str) -> dict[str, Any]:
    """The values of dotted `keys`; the name of a section stands for all of its keys."""
    flat = dump(settings)
    unknown = set(keys) - set(flat) - set(Settings.model_fields)
    if unknown:
        raise KeyError(f"no such settings: {sorted(unknown)}")
    return {key: value for key, value in flat.items() if key in keys or key.partition(".")[0] in keys}


def modules_of(picked: Mapping[str, Any]) -> list[str]:
    """The modules that define the sections of the picked keys."""
    sections = {key.partition(".")[0] for key in picked if "." in key}
    return sorted(Settings.model_fields[name].annotation.__module__ for name in sections)


def restore(picked: Mapping[str, Any]) -> Settings:
    """Settings that hold only the picked keys.

    Reading any other raises AttributeError. A stage is rerun only when its picked keys change, so a silent
    default would be a wrong or stale result.
    """
    nested = nest(picked)
    settings = Settings.model_validate(nested)
    _keep(settings, nested)
    return settings


def _keep(section: BaseModel, wanted: Mapping[str, Any]) -> None:
    for name, field in type(section).model_fields.items():
        key, value = field.alias or name, getattr(section, name)
        if isinstance(value, BaseModel):
            _keep(value, wanted.get(key, {}))
        elif key not in wanted:
            del section.__dict__[name]
