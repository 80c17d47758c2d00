"""The tag demo: generated collages of pictures that scikit-image ships, tagged with what was pasted in.

All collages are cut from the same seven pictures, so the scores say nothing about real photos.
"""

from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

_SOURCES = {
    "brick": "brick.png",
    "cat": "chelsea.png",
    "coins": "coins.png",
    "galaxies": "hubble_deep_field.jpg",
    "grass": "grass.png",
    "retina": "retina.jpg",
    "tissue": "ihc.png",
}
_LABELLED, _NEW = 70, 4
_WIDTH, _HEIGHT = 192, 144


def write_demo(folder: Path) -> dict[str, Any]:
    """Write the collages and their sheet to `folder`, and return the settings of the demo."""
    data = Path(str(files("skimage"))) / "data"
    sources = {tag: Image.open(data / name).convert("RGB") for tag, name in _SOURCES.items()}
    rng, lines = np.random.default_rng(0), ["image,labels"]
    for number in range(_LABELLED + _NEW):
        ground, pasted = rng.choice(list(sources), 2, replace=False)
        collage, mask = _crop(sources[ground], rng), Image.new("L", (_WIDTH, _HEIGHT))
        x, y, radius = rng.uniform(45, _WIDTH - 45), rng.uniform(45, _HEIGHT - 45), rng.uniform(35, 60)
        ImageDraw.Draw(mask).ellipse((x - radius, y - radius, x + radius, y + radius), fill=255)
        collage.paste(_crop(sources[pasted], rng), mask=mask)
        name = f"collage-{number + 1:02}.png"
        collage.save(folder / name)
        lines.append(f"{name},{ground}|{pasted}" if number < _LABELLED else f"{name},")
    (folder / "sheet.csv").write_text("\n".join(lines) + "\n")
    return {"input": str(folder / "sheet.csv"), "methods": ["rb2c-plus", "cm-rb2c", "rb2c", "pooled"]}


def _crop(source: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A piece from the middle of a picture, whose corners may be blank."""
    left = round(rng.uniform(0.2, 0.8) * (source.width - _WIDTH))
    top = round(rng.uniform(0.2, 0.8) * (source.height - _HEIGHT))
    return source.crop((left, top, left + _WIDTH, top + _HEIGHT))
