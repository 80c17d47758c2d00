"""Reading the features of a large GeoJSON file one by one. Parsed whole, it takes ten times its size."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regionmetric.errors import InputError
from regionmetric.limits import MAX_GEOJSON_BYTES
from regionmetric.text import read_text

_CHUNK = 1 << 22  # characters
_LIST = re.compile(r'\s*(\{[^\[]*?"features"\s*:\s*)?\[')
_GAP = re.compile(r"[\s,]*")


def json_items(path: Path) -> Iterator[Any]:
    """The items of the file's list, or of its list `features`; or else its whole content as one item.

    Text that is not JSON raises ValueError. Python reads the bare NaN that QuPath writes.
    """
    if not (path.is_file() and _CHUNK < path.stat().st_size <= MAX_GEOJSON_BYTES):
        yield json.loads(read_text(path, MAX_GEOJSON_BYTES))
        return
    try:
        yield from _streamed(path)
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from error


def _streamed(path: Path) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(_CHUNK)
        if not (start := _LIST.match(text)):
            yield json.loads(text + file.read())
            return
        place = start.end()
        while True:
            place = _GAP.match(text, place).end()  # type: ignore[union-attr]
            if text.startswith("]", place):
                return
            try:
                item, place = decoder.raw_decode(text, place)
            except json.JSONDecodeError as error:
                if not (more := file.read(max(_CHUNK, len(text) - place))):
                    raise ValueError(error.msg) from None
                text = text[place:] + more
                place = 0
            else:
                yield item
