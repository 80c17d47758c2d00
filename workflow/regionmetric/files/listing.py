"""Find image files, give them ids, and pair photos with their seeds or truth."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.ledger import LEDGER_NAME, WORK_NAME, Ledger

# HEIC cannot be read; it is listed so that a phone's photos fail by name instead of going missing.
IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp"}
    | {".btf", ".ndpi", ".qptiff", ".scn", ".svs", ".tif", ".tiff"}
)
_STRAY_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
_SUFFIX_START = re.compile(r"[-_. ]+(?=[^\W\d_])")


def list_images(source: Path, exclude: Iterable[Path | None] = ()) -> dict[str, Path]:
    """The images in a folder and its subfolders, or one file, by id and in the order of the ids.

    Hidden files and other kinds of file are passed over, as is everything in `exclude`: the seeds, truth
    or output may lie inside the folder of photos. So are the outputs of earlier runs that lie there.
    """
    if source.is_file():
        return {source.stem: source}
    paths = _walk(source, exclude)
    if not paths:
        raise InputError(f"{source}: the folder holds no images (JPEG, PNG, TIFF, BMP or WebP).")
    images: dict[str, Path] = {}
    for name, path in zip(ids_of(paths, source), paths, strict=True):
        if name in images:
            raise InputError(
                f"{images[name]} and {path} would both have the id {name!r}; rename or move one."
            )
        images[name] = path
    return dict(sorted(images.items()))


def ids_of(paths: Sequence[Path], root: Path | None = None) -> list[str]:
    """Each file's stem or, where stems clash, its path from `root` without the suffix.

    Ids are safe as relative file names. Files that differ only in their suffix get the same id.
    """
    ids = [path.stem for path in paths]
    positions = defaultdict(list)
    for position, stem in enumerate(ids):
        positions[stem].append(position)
    for clashing in positions.values():
        full = [_absolute(paths[position]) for position in clashing] if len(clashing) > 1 else []
        if len({path.parent for path in full}) > 1:
            base = os.path.commonpath([path.parent for path in full] + ([_absolute(root)] if root else []))
            for position, path in zip(clashing, full, strict=True):
                ids[position] = path.relative_to(base).with_suffix("").as_posix()
    return ids


def pair(ids: Iterable[str] | Mapping[str, Path], source: Path) -> dict[str, Path]:
    """The file in `source` that belongs to each id; ids without one are left out.

    A file belongs to an id if it has that name, or that name and a suffix such as `_mask` or `-anno`. One
    file and one id belong together whatever their names. If `ids` maps to the photos' paths, as
    `list_images` does, no photo is paired with itself, so both kinds of file can share a folder.
    """
    wanted = {_key(name): name for name in ids}
    if source.is_file() and len(wanted) == 1:
        return dict.fromkeys(wanted.values(), source)
    paths, root = ([source], source.parent) if source.is_file() else (_walk(source, ()), source)
    ignoring_case = Counter(key.casefold() for key in wanted)
    wanted |= {key.casefold(): name for key, name in wanted.items() if ignoring_case[key.casefold()] == 1}

    def owner(name: str) -> str | None:
        return wanted.get(name, wanted.get(name.casefold()))

    candidates: dict[str, list[tuple[str, bool, Path]]] = defaultdict(list)
    endings: Counter[str] = Counter()
    for path in paths:
        stem = _key(path.stem)
        folder = "".join(_key(part) + "/" for part in path.parts[len(root.parts) : -1])
        cuts = [len(stem), *reversed([found.start() for found in _SUFFIX_START.finditer(stem)])]
        endings.update(stem[cut:] for cut in cuts)
        for cut in cuts:
            by_path = owner(folder + stem[:cut])
            name = by_path or owner(stem[:cut])
            if name is None or (isinstance(ids, Mapping) and _same_file(ids[name], path)):
                continue
            candidates[name].append((stem[cut:], by_path is None, path))
            break
    return {name: _best(name, found, endings) for name, found in sorted(candidates.items())}


def _best(name: str, found: list[tuple[str, bool, Path]], endings: Counter[str]) -> Path:
    """Prefer no suffix, then the commonest suffix, then the same subfolder, then PNG."""
    ranked = sorted(
        ((ending != "", -endings[ending], elsewhere, path.suffix.lower() != ".png"), path)
        for ending, elsewhere, path in found
    )
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise InputError(
            f"{ranked[0][1]} and {ranked[1][1]} both fit the photo {name!r}; "
            "keep each kind of file in a folder of its own."
        )
    return ranked[0][1]


def _walk(folder: Path, exclude: Iterable[Path | None]) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise InputError(f"{folder}: there is no such file or folder.")
    top = folder.resolve()
    excluded = {path.resolve() for path in exclude if path is not None} - {top}
    excluded_names = {path.name for path in excluded}
    seen, paths = {top}, []
    written: set[Path] = set()

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: the folder cannot be listed ({error.strerror}).")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here, kept = Path(parent), []
        for name in sorted(folders):
            real = (here / name).resolve()
            if not (name.startswith(".") or name in _STRAY_FOLDERS or real in excluded or real in seen):
                seen.add(real)
                kept.append(name)
        folders[:] = kept
        if LEDGER_NAME in names:
            folders[:] = [name for name in kept if name != WORK_NAME]
            written.update(here / name for name in Ledger.read(here).files)
        for name in sorted(names):
            if name.startswith(".") or name[name.rfind(".") :].lower() not in IMAGE_SUFFIXES:
                continue
            if name not in excluded_names or (here / name).resolve() not in excluded:
                paths.append(here / name)
    return [path for path in paths if path not in written] if written else paths


def _key(name: str) -> str:
    """macOS stores an accent apart from its letter; other systems join them."""
    return unicodedata.normalize("NFC", name)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link must keep its own name


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.name == second.name and first.samefile(second)
    except OSError:
        return False
