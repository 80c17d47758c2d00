"""The layout of the cache in an output folder. Any file in it may be missing or damaged."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regionmetric.files.atomic import write_atomically
from regionmetric.files.ledger import WORK_NAME


@dataclass(frozen=True)
class Work:
    """The folder `work` of the output folder `out`. It may be a link to another disk."""

    out: Path

    @property
    def root(self) -> Path:
        return self.out / WORK_NAME

    @property
    def scratch(self) -> Path:
        """Files being written. Each run empties it."""
        return self.root / "tmp"

    @property
    def finished(self) -> Path:
        """The output of the rule `finish`. It lies with the results, so that one clock dates them all."""
        return self.out / "logs" / "finished.txt"

    def manifest(self, batch: str) -> Path:
        """What the job of a batch, named as `stage/name`, has to do."""
        return self.root / f"{batch}.json"

    def index(self, batch: str) -> Path:
        """The output of that job: the list of its records."""
        return self.root / f"{batch}.tsv"

    def log(self, batch: str) -> Path:
        return self.out / "logs" / f"{batch}.log"

    def record(self, stage: str, key: str) -> Path:
        return self.root.joinpath(stage, "records", key[0], f"{key}.h5")

    def attachment(self, stage: str, key: str, output: str) -> Path:
        """An output that is too large for its unit's record."""
        return self.record(stage, key).with_suffix(f".{zlib.crc32(os.fsencode(output)):08x}")

    def retry_mark(self, stage: str, key: str) -> Path:
        """While this empty file exists, the unit's record serves only the run that made it."""
        return self.record(stage, key).with_suffix(".retry")

    def checkpoint(self, stage: str, key: str) -> Path:
        """The state from which an unfinished unit carries on."""
        return self.record(stage, key).with_suffix(".checkpoint")

    def progress(self, stage: str, key: str) -> Path:
        """How far a running unit is: its steps done, their total, and the seconds left."""
        return self.record(stage, key).with_suffix(".progress")

    def stored(self, stage: str) -> set[str]:
        """The keys of the records of a stage that a new run can use."""
        folders = (self.root / stage / "records").glob("?")
        names = {name for folder in folders for name in os.listdir(folder)}  # noqa: PTH208 - much faster
        return {name[:-3] for name in names if name.endswith(".h5") and f"{name[:-3]}.retry" not in names}

    def write(self, path: Path, data: bytes) -> None:
        """Write a file of the cache, unless it holds `data` already."""
        if content_of(path) != data:
            write_atomically(path, data, self.scratch)


def work_of(index: Path) -> Work:
    """The cache that a job's output `index` belongs to."""
    return Work(Path(read_sealed(index.with_suffix(".json"))["out"]))


def content_of(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def sealed(content: Any) -> bytes:
    """JSON with a checksum in front."""
    return _seal(json.dumps(content).encode())


def read_sealed(path: Path) -> Any:
    """What `sealed` was given; None if the file is missing or damaged."""
    data = content_of(path) or b""
    body = data[13:-1]
    return json.loads(body) if data == _seal(body) else None


def _seal(body: bytes) -> bytes:
    return b'["%08x", %b]' % (zlib.crc32(body), body)
