"""Generated wells for the demo and the tests: nuclei, of which some have a marker that a drug brings on."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

_SIDE = 192
_STEP = 24
_SHARES = {"control": 0.2, "drug": 0.6}


def generate(share: float, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The (2, h, w) channels, the label image, the (n, 2) centres, and which nuclei are positive."""
    rng = np.random.default_rng(seed)
    grid = np.mgrid[_STEP // 2 : _SIDE : _STEP, _STEP // 2 : _SIDE : _STEP].reshape(2, -1).T
    centres = (grid + rng.uniform(-4, 4, grid.shape))[rng.random(len(grid)) < 0.8]
    positive = rng.random(len(centres)) < share
    y, x = np.mgrid[:_SIDE, :_SIDE]
    labels = np.zeros((_SIDE, _SIDE), np.uint16)
    light = np.full((2, _SIDE, _SIDE), 100.0)
    for number, (centre, is_positive) in enumerate(zip(centres, positive, strict=True), 1):
        width, height = rng.uniform(5, 7.5, 2)
        inside = np.hypot((x - centre[0]) / width, (y - centre[1]) / height) < 1
        labels[inside] = number
        light[0, inside] = rng.uniform(700, 1100)
        light[1, inside] = rng.uniform(600, 1200) if is_positive else rng.uniform(130, 300)
    return rng.poisson(light).astype(np.uint16), labels, centres, positive


def write_demo(folder: Path) -> dict[str, Any]:
    """Write four wells of each of two conditions, their nuclei and some clicks; return their settings."""
    for name in ("images", "nuclei", "clicks"):
        (folder / name).mkdir(exist_ok=True)
    lines = ["image,treatment"]
    for number in range(8):
        treatment = list(_SHARES)[number % 2]
        name = f"generated-{number}"
        channels, labels, centres, positive = generate(_SHARES[treatment], number)
        metadata = {"axes": "CYX", "Labels": ["dna", "marker"]}
        tifffile.imwrite(folder / "images" / f"{name}.tif", channels, imagej=True, metadata=metadata)
        tifffile.imwrite(folder / "nuclei" / f"{name}.tif", labels)
        lines.append(f"images/{name}.tif,{treatment}")
        if number < 4:
            clicks = [
                f"{x:.0f},{y:.0f},{label}"
                for label, chosen in (("positive", positive), ("negative", ~positive))
                for x, y in centres[chosen][:4]
            ]
            (folder / "clicks" / f"{name}.csv").write_text("\n".join(["x,y,label", *clicks]) + "\n")
    (folder / "sheet.csv").write_text("\n".join(lines) + "\n")
    return {
        "input": str(folder / "sheet.csv"),
        "objects": str(folder / "nuclei"),
        "clicks": str(folder / "clicks"),
    }
