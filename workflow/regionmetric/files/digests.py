"""Digests of text and of files."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from regionmetric.errors import machine_trouble
from regionmetric.files.pictures.sets import Scene
from regionmetric.settings.run import Settings


def digest(data: bytes | str) -> str:
    """128 bits of SHA-256, in hexadecimal."""
    raw = data.encode(errors="surrogateescape") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:32]


def file_digest(path: Path | str) -> str:
    """The digest of a file's content; for a file that is absent or forbidden, the reason."""
    try:
        with open(path, "rb") as stream:  # noqa: PTH123 - text paths, for speed over many files
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    except OSError as error:
        if machine_trouble(error):
            raise
        return f"unreadable: {error.strerror}"


def fingerprint_of_files(files: Sequence[Path], digest_at: Callable[[Path], str], settings: Settings) -> str:
    """The fingerprint of a large picture, from the digests of its files."""
    series = files.place if isinstance(files, Scene) else settings.photos.series
    return digest(f"{[digest_at(file) for file in files]} {series} {settings.photos.page}")


def digest_of(content: bytes) -> str:
    """A short digest, by which the paint pages tell whether something has changed."""
    return hashlib.sha256(content).hexdigest()[:16]
