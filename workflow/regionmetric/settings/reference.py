"""The schema and the key reference. `python -m regionmetric.settings.reference` writes both."""

import json
from typing import Any

from regionmetric.locations import ROOT
from regionmetric.settings.load import dump, fields
from regionmetric.settings.run import Settings

SCHEMA = ROOT / "workflow" / "schemas" / "config.schema.json"
REFERENCE = ROOT / "config" / "README.md"
_KEYS_HEADING = "## Keys\n"
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to", "exclusiveMaximum": "below"}
_KINDS = {"integer": "whole number", "string": "text", "boolean": "true or false"}
_KINDS |= {"array": "list", "object": "keys and lists"}


def _properties() -> dict[str, Any]:
    """The schema of each setting, by dotted key."""
    whole = Settings.model_json_schema()

    def find(key: str) -> Any:
        section, dot, name = key.partition(".")
        found = whole["properties"][section]
        return whole["$defs"][found["$ref"].rpartition("/")[2]]["properties"][name] if dot else found

    return {key: find(key) for key, _ in fields()}


def schema() -> str:
    """The JSON schema of a config, with nested or dotted keys."""
    whole = Settings.model_json_schema()
    whole["properties"] |= _properties()
    whole["patternProperties"] = {"^sweep\\.": {"type": "array"}}
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **whole}, indent=2) + "\n"


def reference() -> str:
    """config/README.md, with its tables of keys made anew."""
    text = REFERENCE.read_text(encoding="utf-8").partition(_KEYS_HEADING)[0] + _KEYS_HEADING
    defaults, heading = dump(Settings()), None
    for key, entry in _properties().items():
        section = key.rpartition(".")[0]
        if section != heading:
            about = Settings.model_fields[section].annotation.__doc__ if section else ""
            text += f"\n### {section}\n\n{about}\n" if section else ""
            text += "\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n"
            heading = section
        default = "" if defaults.get(key) in (None, []) else f"`{json.dumps(defaults[key]).strip(chr(34))}`"
        meaning = " ".join(entry["description"].split()).replace("|", "\\|")
        text += f"| `{key}` | {default} | {_values(entry)} | {meaning} |\n"
    return text


def _values(entry: dict[str, Any]) -> str:
    if "anyOf" in entry:
        return " or ".join(_values(option) for option in entry["anyOf"] if option.get("type") != "null")
    if "enum" in entry or "const" in entry:
        return ", ".join(f"`{value}`" for value in entry.get("enum") or [entry["const"]])
    bounds = [f"{word} {entry[key]:g}" for key, word in _BOUNDS.items() if entry.get(key, 2**31) < 2**31]
    kind = "path" if entry.get("format") == "path" else _KINDS.get(entry["type"], entry["type"])
    return " ".join([kind, *bounds])


if __name__ == "__main__":
    SCHEMA.write_text(schema(), encoding="utf-8")
    REFERENCE.write_text(reference(), encoding="utf-8")
