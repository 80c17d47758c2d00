"""Content hashes of files, remembered for as long as a file's status is unchanged."""

import os
import time

from regionmetric.files.digests import file_digest

# A file changed twice within one tick of the file system's clock keeps its status.
_SETTLED_NS = 2_000_000_000


def status(path: str, since: int | None = None) -> tuple[str, int]:
    """Text that changes when a file or folder does, also under an old mtime, and the size.

    The text is empty if it cannot vouch for what was read at the time `since` (default: now).
    """
    try:
        found = os.stat(path)  # noqa: PTH116 - text paths, for speed over many files
    except OSError:
        return "absent", 0
    settled = (since or time.time_ns()) - found.st_ctime_ns > _SETTLED_NS
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}" * settled, found.st_size


class Hashes:
    """Digests by path. `seen` has the status and digest of each, for a later `remembered`."""

    def __init__(self, remembered: dict[str, list[str]] | None = None) -> None:
        self.remembered = remembered or {}
        self.seen: dict[str, list[str]] = {}

    def __call__(self, path: str) -> tuple[str, int]:
        """The digest and size of a file."""
        now, size = status(path)
        entry = self.seen.get(path) or self.remembered.get(path)
        if entry is None or not now or entry[0] != now:
            entry = [now, file_digest(path)]
        self.seen[path] = entry
        return entry[1], size
