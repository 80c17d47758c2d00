"""The segment demo: photos that scikit-image ships, and strokes generated for them."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from regionmetric.locations import RESOURCES

_PHOTOS = ("astronaut.png", "coffee.png", "rocket.jpg")


def write_demo(folder: Path) -> dict[str, Any]:
    """Copy the photos to `folder`, and return the settings of the demo."""
    for name in _PHOTOS:
        (folder / name).write_bytes(files("skimage").joinpath("data", name).read_bytes())
    return {"input": str(folder), "seeds": str(RESOURCES / "strokes"), "methods": ["nime-plus", "nime-ck"]}
