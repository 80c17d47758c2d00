"""The segment demo: photos that scikit-image ships, and strokes generated for them."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from regionmetric.locations import RESOURCES

_PHOTOS = ("astronaut.png", "coffee.png", "rocket.jpg")


def write_demo(folder: Path) -> dict[str, Any]:
    """Copy the photos and their strokes to `folder`, and return the settings of the demo."""
    photos = folder / "photos"
    strokes = folder / "strokes"
    photos.mkdir(exist_ok=True)
    strokes.mkdir(exist_ok=True)
    for name in _PHOTOS:
        (photos / name).write_bytes(files("skimage").joinpath("data", name).read_bytes())
    for path in (RESOURCES / "strokes").iterdir():
        (strokes / path.name).write_bytes(path.read_bytes())
    return {"input": str(photos), "seeds": str(strokes), "methods": ["nime-plus", "nime-ck"]}
