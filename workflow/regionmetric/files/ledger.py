"""The list of the files that regionmetric wrote in an output folder: only those are replaced or removed."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from regionmetric.errors import SetupError
from regionmetric.files.atomic import write_atomically
from regionmetric.text import listed

# Outside `work`, so that deleting the cache does not disown the outputs.
LEDGER_NAME = ".regionmetric.json"
WORK_NAME = "work"


@dataclass
class Ledger:
    """`files` maps a path within the folder to the digests that regionmetric may have left there.

    `units` maps the key of each published unit to its paths, and `complete` is the key of the last
    publishing that ran to its end.
    """

    files: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, list[str]] = field(default_factory=dict)
    complete: str = ""

    @classmethod
    def read(cls, out: Path) -> Self:
        path = out / LEDGER_NAME
        try:
            content: dict[str, Any] = json.loads((path.read_bytes() if path.exists() else b"") or b"{}")
            return cls(**content)
        except (ValueError, TypeError) as error:
            raise SetupError(f"{path}: damaged or from a newer version; choose another folder") from error

    def write(self, out: Path) -> None:
        write_atomically(out / LEDGER_NAME, json.dumps(vars(self)).encode())


def claim(out: Path) -> None:
    """Make a folder an output folder, unless its `work` or `logs` belong to someone else."""
    if not (out / LEDGER_NAME).exists():
        taken = [path for path in (out / WORK_NAME, out / "logs") if path.exists()]
        refuse(path for path in taken if not path.is_dir() or any(path.iterdir()))
        out.mkdir(parents=True, exist_ok=True)
        (out / LEDGER_NAME).touch()


def refuse(paths: Iterable[Path]) -> None:
    """Stop if there are any `paths`: files in the way that are not regionmetric's to replace."""
    names = sorted(map(str, paths))
    if names:
        raise SetupError(
            f"{listed(names, 5)}: in the way, and not written by regionmetric or changed since. "
            "Nothing was overwritten; move that away, or choose another output folder"
        )
