"""Find image files, give them ids, and pair photos with their seeds or truth."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from regionmetric.errors import InputError, warn
from regionmetric.files.ledger import LEDGER_NAME, WORK_NAME, Ledger
from regionmetric.files.pictures.scenes import Titles, are_items, picked, scene_id, scenes_in
from regionmetric.files.pictures.sets import (
    Links,
    Scene,
    channel_files,
    is_thumbnail,
    is_zarr,
    ome_files,
    source_of,
    zarr_files,
)
from regionmetric.files.pictures.slide_parts import without_slide_parts
from regionmetric.files.pictures.suffixes import COMMON_SUFFIXES, IMAGE_SUFFIXES, UNREAD, suffix_of
from regionmetric.settings.photos import PhotoSettings
from regionmetric.text import listed

_STRAY_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
_SUFFIX_START = re.compile(r"[-_. ]+(?=[^\W\d_])")


def list_pictures(
    source: Path,
    settings: PhotoSettings,
    links: Links | None = None,
    exclude: Iterable[Path | None] = (),
    titles: Titles | None = None,
    namesakes: bool = False,
) -> dict[str, tuple[Path, ...]]:
    """What `list_files` gives, but with a `Scene` for each image of a file that has several."""
    by_file = list_files(source, settings, links, exclude, namesakes)
    by_id: dict[str, tuple[Path, ...]] = {}
    for key, files in by_file.items():
        scenes = scenes_in(files, settings, titles)
        if not are_items(scenes, settings):
            _add(by_id, key, picked(files, scenes, settings))
            continue
        ids = [scene_id(key, scene.name) for scene in scenes]
        if any(name in by_file or name in by_id for name in ids):
            ids = [scene_id(key + source_of(files).suffix, scene.name) for scene in scenes]
        for name, scene in zip(ids, scenes, strict=True):
            _add(by_id, name, scene)
    return dict(sorted(by_id.items()))


def _add(by_id: dict[str, tuple[Path, ...]], key: str, files: tuple[Path, ...]) -> None:
    if key in by_id:
        raise InputError(
            f"{by_id[key][0]} and {files[0]} would both have the id {key!r}; rename or move one."
        )
    by_id[key] = files


def list_files(
    source: Path,
    settings: PhotoSettings,
    links: Links | None = None,
    exclude: Iterable[Path | None] = (),
    namesakes: bool = False,
) -> dict[str, tuple[Path, ...]]:
    """All the files of each picture in a folder and its subfolders, or of one, in the order of their ids.

    Hidden files and other kinds of file are passed over, as is everything in `exclude`: the seeds, truth
    or output may lie inside the folder of photos. So are the outputs of earlier runs that lie there.
    A partner that is missing is listed all the same, so that its picture alone fails, and names it.
    `links` is asked about TIFF files only. Pictures whose names differ only in their suffix are refused,
    unless `namesakes` are allowed: then their ids keep the suffix.
    """
    paths = _images(source, exclude)
    present = set(paths).__contains__ if paths != [source] else Path.is_file
    pictures: dict[tuple[Path, ...], Path] = {}
    taken: set[Path] = set()
    for path in paths:
        if path not in taken:
            name, files = _picture(path, settings, links or _links, present)
            pictures.setdefault(files, name)
            if files[1:] and path in files:
                # The file with a set's metadata may hold another image.
                taken.update(files[:-1])
    parts = settings.channel_files
    if parts and paths != [source] and not any(channel_files(path, parts, present) for path in paths):
        raise InputError(
            f"{source}: no file name has any of photos.channel_files ({listed(parts)}); case matters. "
            f"The first is {paths[0].name}."
        )
    counts = Counter(name.with_suffix("") for name in pictures.values()) if taken else Counter()
    names = [
        files[0] if counts and counts[name.with_suffix("")] > 1 and not is_zarr(name) else name
        for files, name in pictures.items()
    ]
    ids = ids_of(names, source)
    if namesakes:
        ids = _with_suffixes(ids, names)
    by_id: dict[str, tuple[Path, ...]] = {}
    for key, files in zip(ids, pictures, strict=True):
        _add(by_id, key, files)
    return dict(sorted(by_id.items()))


def _with_suffixes(ids: list[str], paths: list[Path]) -> list[str]:
    """The ids, with the file's suffix added to each that several files share."""
    counts = Counter(ids)
    longer = [key + path.suffix if counts[key] > 1 else key for key, path in zip(ids, paths, strict=True)]
    if changed := sorted(set(longer) - set(ids)):
        warn(f"{listed(changed)}: these differ only in their suffix, and each counts as a picture.")
    return longer


def picture_files(path: Path, settings: PhotoSettings, links: Links | None = None) -> tuple[Path, ...]:
    """All the files of the picture that one path, as in a sheet, belongs to."""
    return _picture(path, settings, links or _links, Path.is_file)[1]


def _picture(
    path: Path, settings: PhotoSettings, links: Links, exists: Callable[[Path], bool]
) -> tuple[Path, tuple[Path, ...]]:
    """A path with the picture's name as its stem, and the picture's files."""
    if is_zarr(path):
        return path, zarr_files(path)
    if suffix_of(path.name) == ".mrxs":
        return path, (path, *sorted(file for file in path.with_suffix("").glob("*") if file.is_file()))
    stem, files = ome_files(path, links)
    if files[1:]:
        return files[0].with_name(stem + files[0].suffix), files
    if found := channel_files(path, settings.channel_files or (), exists):
        return path.with_name(found[0] + path.suffix), found[1]
    return path, files


def _links(path: Path) -> object:
    from regionmetric.files.pictures.decode import linked_files

    try:
        return linked_files(path)
    except InputError:
        return None


def _images(source: Path, exclude: Iterable[Path | None]) -> list[Path]:
    if source.is_file() or is_zarr(source):
        return [source]
    paths = [path for path in _walk(source, exclude) if not is_thumbnail(path.name)]
    if not paths:
        raise InputError(f"{source}: the folder holds no images (JPEG, PNG, TIFF, BMP or WebP).")
    return _without_originals(without_slide_parts(paths))


def _without_originals(paths: list[Path]) -> list[Path]:
    """Of `x.cr2` and `x.jpg`, or `x.czi` and `x.ome.tif`, the export is the picture."""
    ranks = [_rarity(path) for path in paths]
    if not any(ranks):
        return paths
    keys = [(path.parent, path.stem.removesuffix(".ome")) for path in paths]
    best = dict(sorted(zip(keys, ranks, strict=True), key=lambda item: -item[1]))
    originals = {path for path, key, rank in zip(paths, keys, ranks, strict=True) if rank > best[key]}
    if originals:
        names = listed(sorted(path.name for path in originals))
        warn(f"{names}: passed over for the picture of the same name in a commoner format.")
    return [path for path in paths if path not in originals]


def _rarity(path: Path) -> int:
    suffix = suffix_of(path.name)
    return 0 if suffix in COMMON_SUFFIXES else 2 if suffix in UNREAD else 1


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame9 before frame10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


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


def pair(
    ids: Iterable[str] | Mapping[str, Path | Sequence[Path]],
    source: Path,
    suffixes: Collection[str] = (),
    exclude: Iterable[Path | None] = (),
    fits: Callable[[Path], bool] = lambda path: True,
) -> dict[str, Path]:
    """The file in `source` that belongs to each id; ids without one are left out.

    A file belongs to an id if it has that name, or that name and a suffix such as `_mask` or `-anno`. One
    file and one id belong together whatever their names. If `ids` maps to the photos' paths, as
    the listings do, no photo is paired with itself, so both kinds of file can share a folder; and a file
    may be named after any one of a picture's files. An id's `.ome` may be left out. Files with these
    `suffixes` count beside images, and of a folder only those that `fits` accepts.
    """
    wanted = {_key(name): name for name in ids}
    if source.is_file() and len(wanted) == 1:
        return dict.fromkeys(wanted.values(), source)
    paths, root = (
        ([source], source.parent) if source.is_file() else (_walk(source, exclude, suffixes), source)
    )
    files = ids.items() if isinstance(ids, Mapping) else ()
    own = {name: [found] if isinstance(found, Path) else found for name, found in files}
    wanted = _other_names(wanted.values(), own) | wanted
    of_other_scenes = {
        _key(scene_id(name, other)).casefold()
        for name, its_files in own.items()
        if isinstance(its_files, Scene)
        for other in its_files.passed_over
    }
    ignoring_case = Counter(key.casefold() for key in wanted)
    wanted |= {key.casefold(): name for key, name in wanted.items() if ignoring_case[key.casefold()] == 1}

    def owner(name: str) -> str | None:
        return wanted.get(name, wanted.get(name.casefold()))

    candidates: dict[str, list[tuple[str, bool, Path]]] = defaultdict(list)
    endings: Counter[str] = Counter()
    for path in paths:
        if is_zarr(path) or is_thumbnail(path.name) or not fits(path):
            continue
        stem = _key(path.stem)
        if path.name.casefold() == "roiset.zip" and not owner(stem):
            stem = _key(_owner_of_roi_set(path, wanted.values(), own)) + "_RoiSet"
        folder = "".join(_key(part) + "/" for part in path.parts[len(root.parts) : -1])
        cuts = [len(stem), *reversed([found.start() for found in _SUFFIX_START.finditer(stem)])]
        endings.update(stem[cut:] for cut in cuts)
        for cut in cuts:
            by_path = owner(folder + stem[:cut])
            name = by_path or owner(stem[:cut])
            if name is None and {stem[:cut].casefold(), (folder + stem[:cut]).casefold()} & of_other_scenes:
                break
            if name is None or any(_same_file(file, path) for file in own.get(name, ())):
                continue
            candidates[name].append((stem[cut:], by_path is None, path))
            break
    return {name: _best(name, found, endings) for name, found in sorted(candidates.items())}


def _owner_of_roi_set(path: Path, ids: Iterable[str], files: Mapping[str, Sequence[Path]]) -> str:
    """The id for Fiji's `RoiSet.zip`: the only picture, the only one beside it, or else its folder's name."""
    names = set(ids)
    folder = _absolute(path).parent
    if len(names) > 1:
        names = {name for name, paths in files.items() if _absolute(paths[0]).parent == folder}
    return names.pop() if len(names) == 1 else folder.name


def _other_names(ids: Iterable[str], files: Mapping[str, Sequence[Path]]) -> dict[str, str]:
    """The id that each further name stands for, where it fits only one."""
    owners = defaultdict(set)
    for name in ids:
        own = files.get(name, ())
        stems = [file.stem for file in own if own[1:] and suffix_of(file.name) in COMMON_SUFFIXES]
        for stem in (name, *stems):
            owners[_key(stem)].add(name)
            owners[_key(stem.removesuffix(".ome"))].add(name)
    return {key: names.pop() for key, names in owners.items() if len(names) == 1}


def _best(name: str, found: list[tuple[str, bool, Path]], endings: Counter[str]) -> Path:
    """Prefer, in turn: a common format, no suffix, the commonest suffix, the same subfolder, PNG."""
    ranked = sorted(
        ((_rarity(path), ending != "", -endings[ending], elsewhere, path.suffix.lower() != ".png"), path)
        for ending, elsewhere, path in found
    )
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise InputError(
            f"{ranked[0][1]} and {ranked[1][1]} both fit the photo {name!r}; "
            "keep each kind of file in a folder of its own."
        )
    return ranked[0][1]


def _walk(folder: Path, exclude: Iterable[Path | None], suffixes: Collection[str] = ()) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise InputError(f"{folder}: there is no such file or folder.")
    top = folder.resolve()
    excluded = {path.resolve() for path in exclude if path is not None} - {top}
    excluded_names = {path.name for path in excluded}
    seen, paths, wanted = {top}, [], IMAGE_SUFFIXES.union(suffixes)
    written: set[Path] = set()

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: the folder cannot be listed ({error.strerror}).")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here, kept = Path(parent), []
        for name in sorted(folders):
            real = (here / name).resolve()
            if not (name.startswith(".") or name in _STRAY_FOLDERS or real in excluded or real in seen):
                seen.add(real)
                if suffix_of(name) == ".zarr":
                    paths.append(here / name)
                else:
                    kept.append(name)
        folders[:] = kept
        if LEDGER_NAME in names:
            folders[:] = [name for name in kept if name != WORK_NAME]
            written.update(here / name for name in Ledger.read(here).files)
        for name in sorted(names):
            if name.startswith(".") or suffix_of(name) not in wanted:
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
