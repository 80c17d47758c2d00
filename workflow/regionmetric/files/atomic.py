"""Writing a file so that it appears whole or not at all."""

import os
import re
import uuid
from pathlib import Path


def write_atomically(path: Path, data: bytes, scratch: Path | None = None) -> None:
    """Write `data` to `path`, through to the disk.

    The temporary file lies beside `path`, hidden, or in `scratch`, which must be on the same file system.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = (scratch or path.parent) / f".{uuid.uuid4().hex}.tmp"
    try:
        with temporary.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_temporaries(folder: Path) -> None:
    """Delete what a killed process was writing."""
    for path in folder.glob(".*.tmp"):
        if re.fullmatch(r"\.[0-9a-f]{32}\.tmp", path.name):
            path.unlink()
