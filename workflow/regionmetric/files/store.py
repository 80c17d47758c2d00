"""Records in HDF5 files: arrays and JSON, never pickles.

Each array is a dataset at the path of its keys. Everything else is in the dataset `record.json`, with the
place and checksum of each array.
"""

import io
import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5py
import numpy as np

from regionmetric.errors import InputError, machine_trouble
from regionmetric.files.atomic import write_atomically
from regionmetric.files.records import Record, T, from_record, keys_of, to_record
from regionmetric.limits import MAX_PACKING

FORMAT_VERSION = 3
_Place = tuple[str | int, ...]


def to_bytes(record: Any, kind: str) -> bytes:
    """The HDF5 file of a typed value. It is built in memory because HDF5 does not survive a full disk."""
    found: list[tuple[_Place, np.ndarray | bytes]] = []
    values = _take_arrays(to_record(record), (), found)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        arrays = [_write_array(file, place, value) for place, value in found]
        text = json.dumps({"values": values, "arrays": arrays}).encode()
        file["record.json"] = np.bytes_(text)
        file.attrs["format"] = np.bytes_(f"regionmetric {kind}")
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["checksum"] = zlib.crc32(text)
    return buffer.getvalue()


def write(path: Path, record: Any, kind: str, scratch: Path | None = None) -> None:
    """Store a record atomically. `kind` says what it is: "model", "results" or a stage's name."""
    write_atomically(path, to_bytes(record, kind), scratch)


def read(path: Path, kind: str, keys: Collection[str] | None = None) -> Record:
    """Load a record, or only some `keys`, of which `a/b` is the entry b of the dict a.

    Foreign, damaged and newer files are refused by name.
    """
    return read_with_version(path, kind, keys)[0]


def read_with_version(path: Path, kind: str, keys: Collection[str] | None = None) -> tuple[Record, int]:
    """The record as it was stored, and the version of its format."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with h5py.File(path, "r", locking=False) as file:
            _check_format(file, path, kind)
            return _read_record(file, keys), int(file.attrs["format_version"])
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, IndexError, OverflowError) as error:
        if machine_trouble(error):
            raise
        raise InputError(f"{path}: damaged, or not a regionmetric {kind} file ({error})") from error


def load(path: Path, kind: str, type_: type[T], only: Collection[str] | None = None) -> T:
    """The same as a typed value. Only the fields of `type_` are read, or `only` some of them."""
    record = read(path, kind, only or keys_of(type_).values())
    with complete(path, kind):
        return from_record(type_, record, only and [key.partition("/")[0] for key in only])


@contextmanager
def complete(source: object, what: str) -> Iterator[None]:
    """Name the `source` of a record that turns out not to have the shape of its type."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{source}: not a complete {what} ({error!r})") from error


def _check_format(file: h5py.File, path: Path, kind: str) -> None:
    name = file.attrs.get("format")
    if not isinstance(name, bytes) or not name.startswith(b"regionmetric "):
        raise InputError(f"{path}: an HDF5 file that regionmetric did not write, not a {kind} file")
    if name != f"regionmetric {kind}".encode():
        raise InputError(f"{path}: a {name.decode()} file, where a {kind} file is needed")
    version = int(file.attrs["format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: format {version} is newer than format {FORMAT_VERSION}, the last that this "
            "regionmetric reads; upgrade regionmetric"
        )


def _take_arrays(value: Any, place: _Place, found: list[tuple[_Place, np.ndarray | bytes]]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray | bytes):
        found.append((place, value))
        return None
    if isinstance(value, Mapping):
        return {key: _take_arrays(item, (*place, key), found) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_take_arrays(item, (*place, index), found) for index, item in enumerate(value)]
    return value


def _write_array(file: h5py.File, place: _Place, value: np.ndarray | bytes) -> Record:
    # An id from a file name that is not UTF-8 holds surrogates.
    name = "/".join(quote(str(key), " ", errors="surrogatepass").replace(".", "%2E") or "%" for key in place)
    if isinstance(value, bytes):
        form, array = "bytes", np.frombuffer(value, np.uint8)
    elif value.dtype.kind in "UOT":
        text = value.astype(object).astype(str)
        encoded = np.char.encode(text, "utf-8", "backslashreplace") if value.size else value.astype("S1")
        form, array = "text", encoded.astype(h5py.string_dtype("utf-8", encoded.itemsize))
    else:
        form, array = "array", value
    # Label images and text shrink many times over; floats hardly at all.
    packed = form != "bytes" and array.dtype.kind != "f" and array.size > 4096
    file.create_dataset(name, data=array, **({"compression": 1} if packed else {}))
    return {"place": place, "dataset": name, "form": form, "shape": array.shape, "checksum": _checksum(array)}


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def _read_record(file: h5py.File, keys: Collection[str] | None) -> Record:
    text = bytes(_content(file["record.json"])[()])
    if zlib.crc32(text) != file.attrs["checksum"]:
        raise ValueError("wrong checksum of record.json")
    content = json.loads(text)
    values, record = content["values"], {}
    wanted = [[key] for key in values] if keys is None else [key.split("/") for key in keys]
    for top, *below in wanted:
        if top in values:
            record[top] = {below[0]: values[top][below[0]]} if below else values[top]
    for entry in content["arrays"]:
        if entry["place"][:1] in wanted or entry["place"][:2] in wanted:
            parent = record
            for key in entry["place"][:-1]:
                parent = parent[key]
            parent[entry["place"][-1]] = _read_array(file[entry["dataset"]], entry)
    return record


def _content(dataset: h5py.Dataset) -> np.ndarray:
    """HDF5 would fill in whatever a dataset declares and does not hold."""
    if dataset.nbytes > MAX_PACKING * dataset.id.get_storage_size():
        raise ValueError(f"{dataset.name} declares the shape {dataset.shape}, and holds far less")
    return dataset[...]


def _read_array(dataset: h5py.Dataset, entry: Record) -> np.ndarray | bytes:
    if list(dataset.shape) != entry["shape"] or _checksum(array := _content(dataset)) != entry["checksum"]:
        raise ValueError(f"wrong checksum of {entry['dataset']}")
    if entry["form"] == "bytes":
        return bytes(array)
    if entry["form"] == "text":
        return np.char.decode(array, "utf-8") if array.size else array.astype(str)
    return array
