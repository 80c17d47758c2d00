"""Fingerprints of the code that a unit runs: the files that its modules can reach, and their libraries.

Three things count by what a unit takes from them, so that an edit reaches only the units that it concerns:
`limits.py` by the values that are imported, `settings/run.py` by the settings that a step names, and each
`__init__.py`, which holds no logic, by the line of its table that a step uses.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from regionmetric import limits
from regionmetric.files.digests import digest, file_digest
from regionmetric.locations import PACKAGE

# By the name of each library that a stage can import: its distribution, and those that work for it.
LIBRARIES = {
    "PIL": ("pillow",),
    "cv2": ("opencv-python-headless", "opencv-python", "opencv-contrib-python"),
    "h5py": ("h5py",),
    "imagecodecs": ("imagecodecs",),
    "jinja2": ("jinja2",),
    "liffile": ("liffile",),
    "llvmlite": ("llvmlite",),
    "matplotlib": ("matplotlib", "pillow"),
    "nd2": ("nd2",),
    "numba": ("numba", "llvmlite"),
    "numpy": ("numpy",),
    "openpyxl": ("openpyxl",),
    "openslide": ("openslide-python", "openslide-bin", "pillow"),
    "pydantic": ("pydantic",),
    "pydantic_core": ("pydantic-core",),
    "pylibCZIrw": ("pylibCZIrw",),
    "roifile": ("roifile",),
    "scipy": ("scipy",),
    "shapely": ("shapely",),
    "skimage": ("scikit-image", "scipy"),
    "sklearn": ("scikit-learn", "scipy"),
    "threadpoolctl": ("threadpoolctl",),
    "tifffile": ("tifffile", "imagecodecs"),
    "torch": ("torch",),
    "transformers": ("transformers", "torch"),
    "yaml": ("pyyaml",),
    "zarr": ("zarr", "numcodecs"),
}
# A dotted name anywhere in the text, so that lazy imports count too.
_MENTION = re.compile(r"\bregionmetric((?:\.\w+)*)(?: import (\([^)]*\)|.*))?")
_IMPORT = re.compile(r"^\s*(?:from|import) (\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    fingerprint: str
    sources: dict[str, str]
    """The digest of each file behind it, by path within the package."""


@cache
def code_of(*modules: str) -> Code:
    """A module's templates are the .html and .css files of the same name."""
    reached = {PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py") for module in modules}
    waiting, facts = list(reached), set()
    while waiting:
        _, mentioned, taken = _scan(waiting.pop())
        facts |= taken
        waiting += mentioned - reached
        reached |= mentioned
    sources = {str(path.relative_to(PACKAGE)): _scan(path)[0] for path in sorted(reached)}
    watched = sources | {"limits.py": _scan(PACKAGE / "limits.py")[0]}
    return Code(digest(repr([sources, sorted(facts)])), watched)


def whole_package() -> str:
    """A digest of all the source, and of the libraries' versions."""
    paths = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".html", ".css"))
    return digest(repr([versions(), *map(file_digest, paths)]))


@cache
def versions() -> dict[str, str]:
    """The installed versions of the libraries that shape results."""
    names = sorted({name for distributions in LIBRARIES.values() for name in distributions})
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in names}
    return {name: distribution.version for name, distribution in installed.items() if distribution}


@cache
def _scan(path: Path) -> tuple[str, set[Path], set[str]]:
    """A file's digest, the files that it mentions, and the limits and libraries that it takes."""
    text = path.read_bytes().decode()
    if path.suffix != ".py":
        return digest(text), set(), set()
    files = {other for suffix in (".html", ".css") if (other := path.with_suffix(suffix)).exists()}
    libraries = (name for imported in _IMPORT.findall(text) for name in LIBRARIES.get(imported, ()))
    facts = {f"{name} {versions().get(name)}" for name in libraries}
    for dotted, imported in _MENTION.findall(text):
        names = re.findall(r"\w+", imported)
        if dotted == ".limits" and names:
            facts |= {f"{name} {getattr(limits, name, None)!r}" for name in names}
        elif dotted != ".settings.run":
            files.update(*(_file(f"{dotted}.{name}") for name in ("", *names)))
    return digest(text), files, facts


@cache
def _file(dotted: str) -> Iterable[Path]:
    """The file of the module that a dotted name starts with, if there is one."""
    parts = dotted.strip(".").split(".")
    paths = (PACKAGE / f"{'/'.join(parts[:length])}.py" for length in range(1, len(parts) + 1))
    return [path for path in paths if path.is_file()]
