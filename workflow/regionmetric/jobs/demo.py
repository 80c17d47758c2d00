"""The inputs of the built-in examples, made once in the output folder."""

import atexit
import shutil
import tempfile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from regionmetric.engine.code import code_of
from regionmetric.engine.hashes import file_digest
from regionmetric.engine.work import Work, read_sealed, sealed
from regionmetric.errors import InputError


def prepare(job: str, work: Work, keep: bool) -> dict[str, Any]:
    """The dotted settings that run the demo of `job`; its `write_demo(folder)` makes the files.

    Without `keep`, files that the output folder lacks are made elsewhere, and last only as the process does.
    """
    if job == "predict":
        raise InputError("predict has no demo; run the tag or diagnose demo, and predict with its model.h5")
    module, folder = f"regionmetric.jobs.{job}.demo", work.root / "demo" / job

    def stamp() -> list[str]:
        return [code_of(module).fingerprint, str(folder), *map(file_digest, sorted(folder.glob("*")))]

    made = read_sealed(folder.with_suffix(".json"))
    if made and made["stamp"] == stamp():
        return made["settings"]
    if not keep:
        atexit.register(shutil.rmtree, folder := Path(tempfile.mkdtemp()))
    folder.mkdir(parents=True, exist_ok=True)
    settings = resolve_name(f"{module}:write_demo")(folder)
    if keep:
        work.write(folder.with_suffix(".json"), sealed({"stamp": stamp(), "settings": settings}))
    return settings
